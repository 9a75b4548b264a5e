"""An exam's results as objects for the archive, in the study that its images came from."""

import datetime
import io
from collections.abc import Collection, Iterator, Sequence
from enum import Enum
from functools import partial

from pydicom import Dataset, FileMetaDataset, dcmread, uid

from thyroview.export.annotated import AnnotatedSeries
from thyroview.export.dicom.objects import dicom_objects
from thyroview.export.dicom.sources import MAKER, Source, adopted, source_of
from thyroview.export.formats import Format
from thyroview.export.report import Report
from thyroview.export.report_pdf import report_pdf
from thyroview.imaging.dicom.file import DicomFile
from thyroview.imaging.location import blamed
from thyroview.imaging.series import Series
from thyroview.pacs.nodes import PacsError
from thyroview.pacs.transfers import Outgoing

_REPORT_SERIES_NUMBER = 910


class Part(Enum):
    """What can be sent, in the order of sending: images before whatever refers to them."""

    IMAGES = "Original images"
    SC = "Marked images"
    SEG = "Segmentation"
    SR = "Structured report"
    PDF = "Report"


_FORMATS = {Part.SC: Format.SC, Part.SEG: Format.SEG, Part.SR: Format.SR}


def pack(studies: Sequence[AnnotatedSeries], report: Report, parts: Collection[Part]) -> list[Outgoing]:
    """Build the chosen parts of one exam. `studies` are its open series, of which there is at least one."""
    first = next((annotated for annotated in studies if annotated.marked), studies[0])
    source = source_of(first, next(iter(first.marked or first.stored), 0))
    if not (source.header.PatientID and source.header.PatientName):
        raise PacsError("This exam lacks a patient's name or ID, so an archive could not file it.")
    items = [item for each in studies for item in _originals(each.series)] if Part.IMAGES in parts else []
    made: dict[str, Outgoing] = {}
    for part, kind in _FORMATS.items():
        for annotated in studies if part in parts else ():
            for dataset in dicom_objects(annotated, kind, annotated.telling):
                is_source = part is not Part.SC and dataset.SOPClassUID == uid.SecondaryCaptureImageStorage
                made[dataset.SOPInstanceUID] = Outgoing.of(
                    dataset, (Part.IMAGES if is_source else part).value
                )
    items += made.values()
    if Part.PDF in parts:
        items.append(Outgoing.of(encapsulated_report(report, source), Part.PDF.value))
    if not items:
        raise PacsError("This exam has nothing of the chosen kinds to send.")
    return items


def encapsulated_report(report: Report, source: Source) -> Dataset:
    """Wrap the PDF report as an object of its source's patient and study."""
    now, pdf, dataset = datetime.datetime.now(), report_pdf(report), Dataset()
    dataset.SOPClassUID = uid.EncapsulatedPDFStorage
    dataset.SOPInstanceUID, dataset.SeriesInstanceUID = uid.generate_uid(None), uid.generate_uid(None)
    dataset.Modality, dataset.Manufacturer, dataset.ConversionType = "DOC", MAKER, "WSD"
    dataset.SeriesNumber, dataset.InstanceNumber = _REPORT_SERIES_NUMBER, 1
    dataset.SeriesDescription = "Thyroid report (research software)"
    dataset.DocumentTitle, dataset.ConceptNameCodeSequence = report.title, []
    dataset.ContentDate, dataset.ContentTime = f"{now:%Y%m%d}", f"{now:%H%M%S}"
    dataset.AcquisitionDateTime, dataset.BurnedInAnnotation = None, "YES"
    dataset.MIMETypeOfEncapsulatedDocument = "application/pdf"
    dataset.EncapsulatedDocument, dataset.EncapsulatedDocumentLength = pdf + bytes(len(pdf) % 2), len(pdf)
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.file_meta.MediaStorageSOPClassUID = dataset.SOPClassUID
    dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
    return adopted(dataset, source)


def _originals(series: Series) -> Iterator[Outgoing]:
    for file in dict.fromkeys(ref.source for ref in series.refs):
        if isinstance(file, DicomFile):
            if file.notes or not (file.sop_class and file.instance_uid):
                raise PacsError("An original image is cut short or lacks its UIDs, and cannot be sent.")
            yield Outgoing(Part.IMAGES.value, file.sop_class, file.layout.syntax, partial(_read, file))


def _read(file: DicomFile) -> Dataset:
    with blamed(file.location):
        dataset = dcmread(io.BytesIO(file.location.read()), force=True)
        dataset.file_meta.TransferSyntaxUID = uid.UID(file.layout.syntax)
        return dataset
