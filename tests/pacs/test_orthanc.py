"""Every service against a real archive."""

import datetime
import ipaddress
import logging
import socket
import ssl
from dataclasses import replace

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from pydicom import uid

import thyroview
from tests.imaging.build import ct, image, jpeg, jpeg_cine, noise, save_all
from tests.pacs import orthanc as server
from tests.pacs.faulty import web_archive
from tests.pacs.orthanc import LOOPBACK, WAYS
from thyroview.imaging.study import Study
from thyroview.pacs import dicomweb
from thyroview.pacs.connecting import client_for
from thyroview.pacs.credentials import keep_secret
from thyroview.pacs.matches import Query
from thyroview.pacs.nodes import Login, Node, PacsError, Protocol
from thyroview.pacs.transfers import Outgoing

PROTOCOLS = ("C-GET", "DICOMweb")


def exam():
    cine = jpeg_cine([jpeg(noise(32, 32, 3, seed=n)) for n in range(3)], (32, 32, 3), SeriesNumber=1)
    slices = [ct(z, SeriesInstanceUID="2.25.102", SeriesNumber=2) for z in range(3)]
    return [cine, image(noise(16, 16), syntax=uid.ImplicitVRLittleEndian, SeriesNumber=1), *slices]


def visit(number, **attributes):
    uids = {"StudyInstanceUID": f"2.25.{number}", "SeriesInstanceUID": f"2.25.{number}.1"}
    return image(noise(4, 4), **{"PatientID": f"SIM-{number}"} | uids | attributes)


def frame_keys(folder):
    return sorted(frame.key for series in thyroview.load(folder) for frame in series)


@pytest.mark.parametrize("way", WAYS)
def test_a_study_goes_there_and_comes_back_as_the_same_images(orthanc, tmp_path, way):
    pacs, datasets, heard = client_for(orthanc.node(way)), exam(), []
    assert "answers" in pacs.test() and "not" not in pacs.test()
    assert not pacs.send([Outgoing.of(dataset) for dataset in datasets]).unsent
    assert {held.SOPInstanceUID for held in orthanc.held()} == {sent.SOPInstanceUID for sent in datasets}

    (study,) = pacs.find_studies(Query(patient_id="SIM-1")).found
    assert (study.patient.name, study.study.date, study.instances) == (
        "SIMULATED^Test",
        datetime.date(2024, 1, 31),
        5,
    )
    retrieval = pacs.retrieve(study, tmp_path / "all", progress=lambda *counts: heard.append(counts))
    assert not retrieval.problem and heard[-1] == (5, 5)
    assert frame_keys(tmp_path / "all") == frame_keys(save_all(datasets, tmp_path / "local"))

    series = pacs.find_series(study).found
    assert [(one.modality, one.instances) for one in series] == [("US", 2), ("CT", 3)]
    assert len(pacs.retrieve(study, tmp_path / "ct", series[1]).files) == 3
    socket.create_server((LOOPBACK, orthanc.listen_port)).close()


@pytest.mark.parametrize("way", PROTOCOLS)
def test_queries_match_what_was_typed_and_log_none_of_it(orthanc, way, caplog):
    caplog.set_level(logging.DEBUG)
    orthanc.add(
        visit(1, PatientName="SIMULATED^Ünal", SpecificCharacterSet="ISO_IR 192", AccessionNumber="A&1=2"),
        visit(2, StudyDate="20250601"),
        visit(21, StudyDate="20230601", Modality="CT"),
    )
    caplog.clear()

    def ids(**terms):
        matches = client_for(orthanc.node(way)).find_studies(Query(**terms))
        assert not matches.problem
        return [match.patient.id for match in matches.found]

    assert ids() == ids(name="simul") == ["SIM-2", "SIM-1", "SIM-21"]
    assert ids(name="SIMULATED, Ün") == ids(accession_number="A&1=2") == ["SIM-1"]
    assert ids(patient_id="SIM-2") == ids(since=datetime.date(2025, 1, 1)) == ["SIM-2"]
    assert ids(modality="CT") == ids(until=datetime.date(2023, 12, 31)) == ["SIM-21"]
    assert ids(patient_id="SIM-*") == ids(patient_id="SIM-1,SIM-2") == ids(name="nobody") == []
    assert "SIM" not in caplog.text


def test_pages_are_followed_to_the_end(orthanc, monkeypatch):
    monkeypatch.setattr(dicomweb, "PAGE_SIZE", 3)
    orthanc.add(*map(visit, range(1, 8)))
    matches = client_for(orthanc.node("DICOMweb")).find_studies(Query())
    assert len(matches.found) == 7 and not matches.problem


@pytest.mark.parametrize("wrong", [{"called_ae": "ELSEWHERE"}, {"calling_ae": "STRANGER"}])
def test_a_refused_association_names_the_titles(orthanc, wrong):
    pacs = client_for(orthanc.node("C-GET", **wrong))
    with pytest.raises(PacsError, match=r"refused the association .*(ELSEWHERE|STRANGER).*AE title"):
        pacs.test()
    delivery = pacs.send([Outgoing.of(visit(1))])
    assert "confirmed 0 of 1" in str(delivery) and "refused the association" in delivery.remarks[0]


@pytest.mark.parametrize("way", WAYS)
def test_a_study_that_has_gone_is_an_error_and_not_an_empty_success(orthanc, tmp_path, way):
    orthanc.add(visit(1))
    pacs = client_for(orthanc.node(way))
    (study,) = pacs.find_studies(Query()).found
    with pytest.raises(PacsError, match="Nothing arrived"):
        pacs.retrieve(replace(study, study=Study("2.25.999"), instances=None), tmp_path)


@pytest.mark.parametrize("way", WAYS)
def test_an_object_lost_from_the_archives_disk_makes_a_partial_transfer(orthanc, tmp_path, way):
    orthanc.add(*[ct(z) for z in range(4)])
    pacs = client_for(orthanc.node(way))
    (study,) = pacs.find_studies(Query()).found
    orthanc.call("DELETE", f"/instances/{orthanc.call('GET', '/instances').json()[0]}")
    assert str(pacs.retrieve(study, tmp_path)).startswith("Incomplete: 3 of 4 objects arrived.")


def test_a_move_to_a_port_that_the_archive_does_not_know_says_what_it_must_be_told(orthanc, tmp_path):
    orthanc.add(visit(1))
    (port,) = server.free_ports(1)
    pacs = client_for(orthanc.node("C-MOVE", listen_port=port))
    (study,) = pacs.find_studies(Query()).found
    with pytest.raises(PacsError, match=f"must know THYROVIEW at this workstation's port {port}"):
        pacs.retrieve(study, tmp_path)
    with socket.create_server((LOOPBACK, port)), pytest.raises(PacsError, match="cannot be opened"):
        pacs.retrieve(study, tmp_path)


def certificate(folder, name):
    """Write a self-signed certificate for loopback, and a file that holds its key as well."""
    key, now = rsa.generate_private_key(65537, 2048), datetime.datetime.now(datetime.UTC)
    subject, day = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)]), datetime.timedelta(1)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(LOOPBACK))])
    pem = serialization.Encoding.PEM
    public = builder.add_extension(names, False).sign(key, hashes.SHA256()).public_bytes(pem)
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / f"{name}.crt").write_bytes(public)
    (folder / f"{name}.pem").write_bytes(private + public)
    return str(folder / f"{name}.crt"), str(folder / f"{name}.pem")


@pytest.fixture(scope="module")
def guarded(require, tmp_path_factory):
    """An Orthanc with TLS on DIMSE, a password on DICOMweb, and a limit of two matches."""
    require(server.INSTALLED, server.HOW_TO_INSTALL)
    folder = tmp_path_factory.mktemp("guarded")
    (theirs, their_key), (ours, our_key) = certificate(folder, "archive"), certificate(folder, "workstation")
    settings = {
        "DicomTlsEnabled": True,
        "DicomTlsCertificate": theirs,
        "DicomTlsPrivateKey": their_key,
        "DicomTlsTrustedCertificates": ours,
        "LimitFindResults": 2,
    }
    with server.running(folder, ("reader", "pass word"), **settings) as orthanc:

        def node(way, secret="pass word", **changes):
            login = {"login": Login.PASSWORD, "user": "reader"} if way == "DICOMweb" else {"tls": True}
            made = orthanc.node(way, **{"ca_file": theirs, "certificate_file": our_key} | login | changes)
            keep_secret(made, secret)
            return made

        orthanc.add(*map(visit, range(1, 6)))
        yield node


@pytest.mark.parametrize("way", WAYS)
def test_everything_works_with_tls_or_a_password(guarded, tmp_path, way):
    pacs = client_for(guarded(way))
    assert ("over TLS" in pacs.test()) == (way != "DICOMweb")
    assert not pacs.send([Outgoing.of(visit(3))]).unsent
    (study,) = pacs.find_studies(Query(patient_id="SIM-3")).found
    assert len(pacs.retrieve(study, tmp_path).files) == study.instances > 1


@pytest.mark.parametrize(
    ("way", "change", "message"),
    [
        ("C-GET", {"ca_file": ""}, "certificate that is not trusted"),
        ("C-GET", {"host": "localhost"}, "certificate that is not trusted.*mismatch"),
        ("C-GET", {"certificate_file": ""}, "our certificate"),
        ("C-GET", {"tls": False}, "TLS setting"),
        ("C-GET", {"ca_file": "missing.pem"}, "certificate or key file cannot be used"),
        ("DICOMweb", {"secret": "wrong"}, "did not accept the login"),
    ],
)
def test_a_wrong_certificate_or_login_is_named(guarded, way, change, message):
    with pytest.raises(PacsError, match=message):
        client_for(guarded(way, **change)).test()


def test_a_limit_that_the_archive_announces_is_reported(guarded):
    matches = client_for(guarded("C-GET")).find_studies(Query())
    assert len(matches.found) == 2 and "its own limit" in matches.problem


def test_a_limit_that_the_archive_keeps_silent_about_is_suspected(require, tmp_path):
    require(server.INSTALLED, server.HOW_TO_INSTALL)
    with server.running(tmp_path, LimitFindResults=25) as orthanc:
        orthanc.add(*map(visit, range(1, 29)))
        matches = client_for(orthanc.node("DICOMweb")).find_studies(Query())
    assert len(matches.found) < 28 and "own limit" in matches.problem


def test_https_checks_both_certificates(tmp_path):
    """Against a stand-in, because Debian 12's Orthanc crashes when it serves HTTPS."""
    (theirs, their_key), (ours, our_key) = (
        certificate(tmp_path, "archive"),
        certificate(tmp_path, "workstation"),
    )
    tls = Node(ca_file=ours, certificate_file=their_key).tls_context(ssl.Purpose.CLIENT_AUTH)
    with web_archive(lambda request: (200, []), tls) as port:
        url = f"https://{LOOPBACK}:{port}"
        node = Node(protocol=Protocol.DICOMWEB, url=url, ca_file=theirs, certificate_file=our_key)
        assert "over TLS" in client_for(node).test()
        with pytest.raises(PacsError, match="certificate that is not trusted"):
            client_for(replace(node, ca_file="")).test()
        with pytest.raises(PacsError, match=r"our certificate|closed the connection"):
            client_for(replace(node, certificate_file="")).test()
