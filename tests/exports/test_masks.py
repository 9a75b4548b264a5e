import gzip
import json

import numpy as np
import pytest
import SimpleITK as sitk

from tests.findings.builders import ct, finding, oval, picture, study
from thyroview.export.annotated import AnnotatedSeries
from thyroview.export.files import ExportError
from thyroview.export.folder import export_to_folder
from thyroview.export.formats import Format
from thyroview.export.importing import add_outlines, read_outlines
from thyroview.findings.marks import Form
from thyroview.geometry import Box, box_points, contour_to_mask


def round_trip(casebook, series, kind, folder):
    """Export, delete every nodule and import; return the files and what the store then holds."""
    before = AnnotatedSeries.from_store(casebook, series)
    paths = export_to_folder([before], kind, folder)
    for structure in before.structures:
        casebook.remove_nodule(structure.nodule.id)
    add_outlines(casebook, series, [outline for path in paths for outline in read_outlines(path, series)])
    after = AnnotatedSeries.from_store(casebook, series)

    def nodules(annotated):
        shape = series[0].pixels.shape
        return sorted(
            [
                (section.index, contour_to_mask(section.border, shape).tobytes())
                for section in structure.sections
            ]
            for structure in annotated.structures
        )

    assert nodules(after) == nodules(before)
    return paths, after


@pytest.mark.parametrize("kind", [Format.LABELME, Format.NIFTI, Format.SEG])
def test_overlapping_nodules_on_stills_come_back(kind, casebook, tmp_path):
    series = study(frames=3)
    first = casebook.add_outline(series, series[1], oval(81, 51))
    casebook.add_outline(series, series[1], oval(61, 61, 240, 170))
    casebook.add_outline(series, series[2], oval(91, 41), nodule_id=first.nodule_id)
    if kind is Format.SEG:  # of frames that are no DICOM, so the images come too
        paths = export_to_folder([AnnotatedSeries.from_store(casebook, series)], kind, tmp_path)
        outlines = [each for path in paths if "-seg-" in path.name for each in read_outlines(path, series)]
        assert [(each.index, each.label == outlines[0].label) for each in outlines] == [
            (1, True),
            (1, False),
            (2, True),
        ]
    else:
        round_trip(casebook, series, kind, tmp_path)


def test_labelme_keeps_points_and_boxes(casebook, tmp_path):
    series = study()
    casebook.add_outline(series, series[0], oval(80, 50))
    casebook.add_outline(series, series[0], box_points(Box(10, 20, 51, 71)), Form.BOX)
    _, after = round_trip(casebook, series, Format.LABELME, tmp_path)
    (curve,), (box,) = (structure.sections for structure in after.structures)
    assert np.allclose(curve.points, oval(80, 50), atol=1e-3)
    assert box.is_box
    casebook.undo()
    assert not AnnotatedSeries.from_store(casebook, series).structures


@pytest.mark.parametrize(
    ("positions", "shear", "files"),
    [([0, 2, 4, 6, 8], 0, 1), ([0, 2, 4, 6, 8], 0.3, 3), ([0, 2, 3, 7, 8], 0, 3)],
)
def test_ct_masks_lie_where_the_slices_do(positions, shear, files, casebook, tmp_path):
    series = ct(positions, shear=shear, spacing=(0.5, 0.8))
    for index in (1, 3):
        casebook.add_outline(series, series[index], oval(21, 15, 30, 60))
    paths, _ = round_trip(casebook, series, Format.NIFTI, tmp_path)
    assert len(paths) == files
    image = sitk.ReadImage(str(paths[0]))
    assert image[image.TransformPhysicalPointToIndex(series.plane(1).to_patient((30, 60)).tolist())] == 1
    assert image.GetSpacing()[:2] == pytest.approx((0.5, 0.8))


def test_a_flipped_and_cropped_binary_mask_gives_its_two_nodules(casebook, tmp_path):
    series, values = ct([0, 2, 4, 6]), np.zeros((4, 96, 96), np.uint8)
    values[1:3, 20:30, 40:55] = values[2:4, 60:70, 20:30] = 255
    image = sitk.GetImageFromArray(values)
    image.SetSpacing((0.5, 0.5, 2))
    sitk.WriteImage(sitk.DICOMOrient(image[10:80, 10:80, 1:], "RAI"), str(tmp_path / "mask.nrrd"))
    assert add_outlines(casebook, series, read_outlines(tmp_path / "mask.nrrd", series)) == 2
    upper, lower = AnnotatedSeries.from_store(casebook, series).structures
    assert [[section.index for section in each.sections] for each in (upper, lower)] == [[1, 2], [2, 3]]
    assert np.array_equal(contour_to_mask(upper.sections[0].points, (96, 96)), values[1] > 0)


def test_an_uncalibrated_proposal_claims_neither_millimetres_nor_review(tmp_path):
    annotated = AnnotatedSeries(picture(), proposals=(finding(contour=oval(80, 50)),))
    (path,) = export_to_folder([annotated], Format.NIFTI, tmp_path)
    header = gzip.decompress(path.read_bytes())[:348]
    assert "unreviewed" in path.name
    assert header[123] == 0
    assert b"UNREVIEWED; uncalibrated" in header


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"{", "not a LabelMe file"),
        (b"[]", "not a LabelMe file"),
        (b'{"shapes": [{"label": "a", "points": [[0, 0], [NaN, 1], [5, 5]]}]}', "not pixels"),
        (b'{"shapes": []}', "no outline"),
        (b'{"shapes": [], "imageWidth": 200, "imageHeight": 150}', "200 × 150"),
    ],
)
def test_a_bad_labelme_file_is_named_with_the_cause(content, cause, tmp_path):
    (tmp_path / "a.json").write_bytes(content)
    with pytest.raises(ExportError, match=rf"a\.json.*{cause}"):
        read_outlines(tmp_path / "a.json", study())


def test_labelme_as_windows_saves_it(tmp_path):
    shapes = [
        {"label": "结节", "points": [[100, 100], [120, 100]], "shape_type": "circle"},
        {"label": "ruler", "points": [[0, 0], [9, 9]], "shape_type": "line"},
    ]
    (tmp_path / "a.JSON").write_text(json.dumps({"shapes": shapes}, ensure_ascii=False), encoding="utf-8-sig")
    (outline,) = read_outlines(tmp_path / "a.JSON", study(), shown=1)
    assert outline.index == 1
    assert np.allclose(np.hypot(*(outline.points - 100).T), 20)


@pytest.mark.parametrize(
    ("values", "cause"),
    [(np.ones((30, 40), np.uint8), "40 × 30"), (np.full((300, 400), 0.5, np.float32), "not a label map")],
)
def test_a_mask_that_does_not_fit_is_refused(values, cause, tmp_path):
    sitk.WriteImage(sitk.GetImageFromArray(values), str(tmp_path / "mask.nii"))
    with pytest.raises(ExportError, match=cause):
        read_outlines(tmp_path / "mask.nii", study())


def test_a_mask_is_read_by_its_content_whatever_its_name(tmp_path):
    values = np.zeros((300, 400), np.uint8)
    values[100:140, 50:120] = 1
    sitk.WriteImage(sitk.GetImageFromArray(values), str(tmp_path / "mask.nii.gz"))
    (outline,) = read_outlines((tmp_path / "mask.nii.gz").rename(tmp_path / "Knoten ä.Nii.gz"), study())
    assert np.array_equal(contour_to_mask(outline.points, values.shape), values)
