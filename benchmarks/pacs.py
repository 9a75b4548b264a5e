"""Sending and retrieving a CT series with an Orthanc on loopback, beside bare pynetdicom and dicomweb-client."""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pydicom
from dicomweb_client.web import DICOMwebClient
from pynetdicom import AE, build_role, evt

from benchmarks.harness import Row, median_ms
from benchmarks.loading import write_ct
from tests.pacs import orthanc as server
from thyroview.pacs.connecting import client_for
from thyroview.pacs.dimse import GET
from thyroview.pacs.matches import Query
from thyroview.pacs.nodes import Node
from thyroview.pacs.transfers import Outgoing

SLICES = {"small": 40, "large": 400}


def bare_send(node: Node, datasets: list[pydicom.Dataset]) -> None:
    if node.url:
        for dataset in datasets:
            DICOMwebClient(node.url).store_instances([dataset])
        return
    entity = AE(node.calling_ae)
    entity.add_requested_context(datasets[0].SOPClassUID, datasets[0].file_meta.TransferSyntaxUID)
    association = entity.associate(node.host, node.port, ae_title=node.called_ae)
    for dataset in datasets:
        assert association.send_c_store(dataset).Status == 0
    association.release()


def bare_retrieve(node: Node, first: pydicom.Dataset, folder: Path) -> None:
    folder.mkdir()
    if node.url:
        for dataset in DICOMwebClient(node.url).iter_study(first.StudyInstanceUID):
            dataset.save_as(folder / dataset.SOPInstanceUID)
        return

    def keep(event: evt.Event) -> int:
        (folder / event.request.AffectedSOPInstanceUID).write_bytes(event.encoded_dataset())
        return 0

    entity, study = AE(node.calling_ae), pydicom.Dataset()
    study.QueryRetrieveLevel, study.StudyInstanceUID = "STUDY", first.StudyInstanceUID
    for sop_class in (GET, first.SOPClassUID):
        entity.add_requested_context(sop_class)
    association = entity.associate(
        node.host,
        node.port,
        ae_title=node.called_ae,
        ext_neg=[build_role(first.SOPClassUID, scp_role=True)],
        evt_handlers=[(evt.EVT_C_STORE, keep)],
    )
    assert list(association.send_c_get(study, GET))[-1][0].Status == 0
    association.release()


def rows(orthanc: server.Orthanc, way: str, datasets: list[pydicom.Dataset], folder: Path) -> Iterator[Row]:
    node, once = orthanc.node(way), partial(median_ms, repeats=1, warm_up=0)
    pacs, library = client_for(node), "bare dicomweb-client" if node.url else "bare pynetdicom"
    if way != "C-MOVE":
        protocol = "DICOMweb" if node.url else "DIMSE"
        orthanc.empty()
        baseline = once(lambda: bare_send(node, datasets))
        orthanc.empty()
        ours = once(lambda: pacs.send([Outgoing.of(dataset) for dataset in datasets]))
        yield Row(f"Send {len(datasets)} slices, {protocol}", ours, "ms", baseline, library)
        yield Row(f"Find a study, {protocol}", median_ms(lambda: pacs.find_studies(Query())))
    (study,) = pacs.find_studies(Query()).found
    baseline = once(lambda: bare_retrieve(node, datasets[0], folder))
    shutil.rmtree(folder)
    ours = once(lambda: pacs.retrieve(study, folder))
    assert len(list(folder.iterdir())) == len(datasets)
    shutil.rmtree(folder)
    yield Row(
        f"Retrieve {len(datasets)} slices, {way}",
        ours,
        "ms",
        baseline,
        library + ("" if node.url else ", C-GET"),
    )


def run(size: str) -> Iterator[Row]:
    if not server.INSTALLED:
        raise SystemExit(server.HOW_TO_INSTALL)
    with tempfile.TemporaryDirectory() as name, server.running(Path(name)) as orthanc:
        datasets = [pydicom.dcmread(path) for path in write_ct(Path(name, "ct"), SLICES[size]).iterdir()]
        for way in server.WAYS:
            yield from rows(orthanc, way, datasets, Path(name, "retrieved"))
