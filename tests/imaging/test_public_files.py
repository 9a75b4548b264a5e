"""Every file of the public DICOM collection against the answers that three other decoders agreed on."""

import json

import numpy as np
import pytest

import thyroview
from thyroview.imaging.loading import Failed, Skipped, scan
from thyroview.imaging.series import Series, SeriesKind


def grid_means(pixels):
    rows, columns = pixels.shape[:2]
    cells = [
        pixels[i * rows // 4 : (i + 1) * rows // 4, j * columns // 4 : (j + 1) * columns // 4]
        for i in range(4)
        for j in range(4)
    ]
    return [cell.mean(axis=(0, 1), dtype=float) for cell in cells if cell.size]


def check_file(path, expected):
    if path.name == "DICOMDIR":
        return
    if expected.get("pixels") is False:
        with pytest.raises(thyroview.LoadError, match=path.name):
            thyroview.load(path)
        return
    (series,) = thyroview.load(path)
    assert (len(series), series.modality) == (expected["frames"], expected["modality"])
    first = next(series[i] for i in range(len(series)) if series.frame_number(i) in (None, 1))
    assert first.pixels.shape == (expected["rows"], expected["cols"], *[3] * expected["colour"])
    assert series[-1].pixels.shape == first.pixels.shape
    if expected.get("cells"):
        error = np.abs(np.ravel(grid_means(first.pixels)) - np.ravel(expected["cells"])).max()
        assert error <= expected["tolerance"]
    for ruler in expected.get("rulers", []):
        assert first.distance_mm(ruler["a"], ruler["b"]) == pytest.approx(ruler["mm"], abs=0.01)
    if expected.get("rulers") == []:
        assert not first.calibration and first.calibration.note
    if "frame_ms" in expected:
        assert np.mean(series.frame_times_ms) == pytest.approx(expected["frame_ms"], abs=0.01)
    if "patient_name" in expected:
        assert series.patient_name == expected["patient_name"]
    assert series.dataset().Rows == expected["rows"]


def test_every_file_gives_the_agreed_values(data, subtests):
    for name, expected in json.loads((data / "dicom/expected.json").read_text(encoding="utf-8")).items():
        with subtests.test(name):
            check_file(data / "dicom" / name, expected)


def test_the_whole_collection_opens_as_one_folder(data):
    events = list(scan([data / "dicom"]))
    assert [event for event in events if isinstance(event, Failed)] == []
    skipped = {
        event.name.replace("\\", "/").rpartition("/")[2] for event in events if isinstance(event, Skipped)
    }
    assert {"rtplan.dcm", "test-SR.dcm", "DICOMDIR", "sources.csv"} <= skipped
    assert len({event.patient_name for event in events if isinstance(event, Series)}) > 20


def test_a_dicomdir_opens_what_its_folder_does(data):
    folder = data / "dicom/pydicom/test_files/dicomdirtests"
    listed = thyroview.load(folder / "DICOMDIR")
    assert [series.key for series in listed] == [series.key for series in thyroview.load(folder)]
    assert sum(map(len, listed)) == 31


def test_a_tilted_uneven_scan_is_one_volume_in_order(data):
    (series,) = thyroview.load(data / "dicom/dcm_qa_ct/GE")
    assert series.kind is SeriesKind.VOLUME and len(series) == 6
    assert (np.diff([frame.plane.origin[2] for frame in series]) > 0).all()
    assert "unevenly" in series.notes[0]


def test_real_neck_scans_are_whole_volumes_in_hounsfield_units(data):
    for folder in sorted(path for path in (data / "ct").iterdir() if path.is_dir()):
        (series,) = thyroview.load(folder)
        assert series.kind is SeriesKind.VOLUME and not series.notes
        assert series[0].has_hounsfield_units and np.percentile(series[0].pixels, 40) < -700
