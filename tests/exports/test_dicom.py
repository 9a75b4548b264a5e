import shutil
import subprocess

import highdicom as hd
import numpy as np
import pydicom
import pytest
from PIL import Image

from tests.findings.builders import PLAIN, finding, oval, set_fields, speckle
from tests.imaging import build
from thyroview.export.annotated import AnnotatedSeries
from thyroview.export.files import ExportError
from thyroview.export.folder import export_to_folder
from thyroview.export.formats import Format
from thyroview.export.importing import read_outlines
from thyroview.findings.exam import Side
from thyroview.findings.marks import Plane, Ruler
from thyroview.geometry import contour_to_mask
from thyroview.imaging.loading import load

KINDS = Format.SC, Format.SEG, Format.SR
SOURCES_FAULT = 'Illegal root for UID - "999.999'
"""One file's own UIDs are illegal, and objects in its study must repeat them."""


def written(casebook, series, kind, folder):
    return export_to_folder([AnnotatedSeries.from_store(casebook, series)], kind, folder)


def mark_up(casebook, series):
    """Outline a nodule with an accepted answer, draw a ruler, and leave a proposal undecided."""
    frame = series[len(series) // 2]
    width, height = frame.width, frame.height
    outline = casebook.add_outline(series, frame, oval(width / 8, height / 10, width / 2, height / 2))
    set_fields(casebook, casebook.nodule(outline.nodule_id), side=Side.LEFT, worksheet=PLAIN)
    casebook.assign(series, outline.id, outline.nodule_id, Plane.TRANSVERSE)
    casebook.accept(series, casebook.attach(outline, finding(contour=outline.points)).id)
    casebook.put_note(series, frame, Ruler(frame.key, (width / 2, height / 3), (width / 2, height / 2)))
    proposal = finding(contour=oval(width / 12, height / 12, width * 0.7, height / 2))
    casebook.propose(series, "first", [proposal, finding(0.2)], frame)
    return frame, outline


def check(casebook, series, folder, require):
    require(shutil.which("dciodvfy"), "install dicom3tools")
    frame, outline = mark_up(casebook, series)
    source = series.dataset(frame.index)
    for kind in KINDS:
        paths = written(casebook, series, kind, folder)
        for path in paths:
            said = subprocess.run(["dciodvfy", path], capture_output=True, check=False).stderr.decode(
                "latin-1"
            )
            assert [
                line for line in said.splitlines() if "Error" in line and SOURCES_FAULT not in line
            ] == [], path.name
            dataset = pydicom.dcmread(path)
            assert (dataset.PatientName, dataset.PatientID) == (series.patient_name, series.patient.id)
            assert not source or dataset.StudyInstanceUID == source.StudyInstanceUID
        if kind is Format.SEG:
            back = read_outlines(paths[0], series)[0]
            assert back.index == frame.index
            masks = [contour_to_mask(points, frame.pixels.shape) for points in (back.points, outline.points)]
            assert np.array_equal(*masks)


@pytest.mark.parametrize("source", ["still", "cine"])
def test_objects_are_valid_in_the_sources_study_and_seg_comes_back(
    source, request, casebook, tmp_path, require
):
    check(casebook, request.getfixturevalue(source), tmp_path, require)


def test_a_sex_that_the_standard_does_not_list_is_left_empty(casebook, tmp_path, require):
    (series,) = load(build.save(build.image(speckle(1), PatientSex="U"), tmp_path / "source"))
    check(casebook, series, tmp_path, require)
    assert pydicom.dcmread(written(casebook, series, Format.SR, tmp_path)[0]).PatientSex == ""


def test_an_uncalibrated_picture_exports_with_the_image_it_refers_to(casebook, tmp_path, require):
    Image.fromarray(speckle(1, (301, 399))).save(tmp_path / "picture.png")
    (series,) = load(tmp_path / "picture.png")
    check(casebook, series, tmp_path, require)
    report, image = map(pydicom.dcmread, written(casebook, series, Format.SR, tmp_path))
    units = {
        item.value[0].CodeValue for item in report.iterall() if item.keyword == "MeasurementUnitsCodeSequence"
    }
    assert units == {"{pixels}"}
    assert {i.value for i in report.iterall() if i.keyword == "ReferencedSOPInstanceUID"} == {
        image.SOPInstanceUID
    }
    assert np.array_equal(image.pixel_array, series[0].pixels)


@pytest.mark.parametrize(
    "name",
    [
        "ct/lidc-0002",
        "dicom/dcm_qa_ct/GE",
        "dicom/weasis-dicom-tools/ybrFull-RLE.dcm",
        "dicom/pydicom-data/OBXXXX1A_expb.dcm",
        "dicom/pydicom-data/US1_J2KR.dcm",
        "dicom/dcm4che/US-PAL-8-10x-echo",
        "dicom/pydicom/charset_files/chrH32.dcm",
    ],
)
def test_objects_from_real_files_are_valid(name, data, casebook, tmp_path, require):
    check(casebook, load(data / name)[0], tmp_path, require)


def test_another_library_reads_the_report(casebook, cine, tmp_path):
    frame, outline = mark_up(casebook, cine)
    (path,) = written(casebook, cine, Format.SR, tmp_path)
    report = hd.sr.srread(path)
    drawn, proposed = report.content.get_planar_roi_measurement_groups()
    assert np.allclose(drawn.roi.value[:-1], outline.points + 0.5, atol=1e-3)
    assert drawn.roi.ContentSequence[0].referenced_frame_numbers == [frame.index + 1]
    long = drawn.get_measurements()[0]
    assert (long.value, long.unit.value) == (pytest.approx(100 * 35 / 480, abs=0.01), "mm")
    assert proposed.tracking_identifier.startswith("Unreviewed")
    assert report.SeriesDescription.startswith("UNREVIEWED")
    assert any("TR3" in item.value for item in report.iterall() if item.keyword == "TextValue")


def test_another_library_reads_the_segmentation(casebook, cine, tmp_path):
    frame, outline = mark_up(casebook, cine)
    (path,) = written(casebook, cine, Format.SEG, tmp_path)
    masks = hd.seg.segread(path).get_pixels_by_source_frame(cine.dataset().SOPInstanceUID, [frame.index + 1])
    assert np.array_equal(masks[0, ..., 0], contour_to_mask(outline.points, frame.pixels.shape))


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_another_librarys_segmentation_imports(kind, data, tmp_path):
    (series,) = load(data / "ct" / "lidc-0002")
    mask = np.zeros((len(series), 512, 512), np.uint8)
    mask[2:4, 200:220, 240:270] = 1
    nodule = pydicom.sr.codedict.codes.SCT.Nodule
    segments = [hd.seg.SegmentDescription(1, "lesion", nodule, nodule, "MANUAL")]
    sources = [pydicom.dcmread(series.path(index)) for index in range(len(series))]
    seg = hd.seg.Segmentation(
        sources, mask.copy(), kind, segments, hd.UID(), 1, hd.UID(), 1, "a", "b", "c", "d"
    )
    seg.save_as(tmp_path / "seg.dcm")
    outlines = sorted(read_outlines(tmp_path / "seg.dcm", series), key=lambda outline: outline.index)
    assert [outline.index for outline in outlines] == [2, 3]
    assert np.array_equal(contour_to_mask(outlines[0].points, (512, 512)), mask[2])


def test_a_segmentation_of_other_images_or_cut_short_is_refused(casebook, still, cine, tmp_path):
    mark_up(casebook, still)
    (path,) = written(casebook, still, Format.SEG, tmp_path)
    with pytest.raises(ExportError, match="not in this series"):
        read_outlines(path, cine)
    path.write_bytes(path.read_bytes()[:-5000])
    with pytest.raises(ExportError, match="damaged"):
        read_outlines(path, still)
