import json
from dataclasses import replace

import numpy as np
import pytest

from tests.analysis.builders import write_plugin
from tests.findings.builders import finding, oval
from tests.reader_study.builders import class_folders, screen
from thyroview import load
from thyroview.analysis.discovery import find_plugin
from thyroview.analysis.panels import PicturePanel
from thyroview.cli import main
from thyroview.imaging.frame import Frame
from thyroview.reader_study.prepare import Sampling, blind, prepare
from thyroview.reader_study.study import Study
from thyroview.training.data.case import Region
from thyroview.training.data.fingerprints import fingerprint
from thyroview.training.data.reading import read_dataset
from thyroview.training.evaluation.observe import subject_for


@pytest.fixture
def cases(tmp_path):
    return class_folders(tmp_path / "cases")


def run(cases, *more):
    out = cases.parent / "study"
    return main(["study", "prepare", "bright", str(cases), "--out", str(out), *more]), out


def test_a_study_holds_no_name_and_no_writing_from_the_screen(home, cases):
    write_plugin(home, card={})
    status, out = run(cases)
    study = Study.open(out)
    assert (status, study.design.count, sum(study.truth().positive)) == (0, 5, 2)
    for path in filter(lambda path: path.is_file(), out.rglob("*")):
        assert "Surname" not in path.name + path.read_text()
        assert cases.parent.name not in path.read_text()
    scans = [screen(seed, "")[70:, 50:] for seed in range(5)]
    for index in range(5):
        case = study.case(index)
        assert any(np.array_equal(case.pixels[:100, 100], scan[:100, 100]) for scan in scans)
        assert study.truth().model_positive[index] == (case.finding.label == "malignant")


def test_balanced_draws_as_many_of_each_class(home, cases):
    write_plugin(home, card={})
    assert sorted(Study.open(run(cases, "--balanced")[1]).truth().positive) == [False, False, True, True]


def test_one_image_of_each_patient_and_none_that_the_model_has_seen(home, cases, tmp_path):
    dataset = read_dataset(cases)
    patients = ["a", "a", "b", "c", "d"]
    dataset = replace(
        dataset, cases=tuple(replace(c, patient=p) for c, p in zip(dataset.cases, patients, strict=True))
    )
    write_plugin(home, card={"fingerprints": (fingerprint(dataset.cases[2].load()),)})
    study = prepare(
        dataset, subject_for(find_plugin("bright"), None, dataset, {}), tmp_path / "study", Sampling()
    )
    assert study.design.count == 3
    assert (
        "trained on it, or on the same patient: 1; a further image of a patient: 1" in study.design.notes[-1]
    )


def test_a_model_that_declines_everything_leaves_a_message_and_no_folder(home, cases, capsys):
    write_plugin(home, code="def analyze(request, model):\n    return Result(declined='No.')", card={})
    assert run(cases)[0] == 1
    assert "5: declined by the model" in capsys.readouterr().err
    assert [path.name for path in cases.parent.iterdir()] == ["cases"]


def test_an_earlier_study_is_never_written_over(home, cases, capsys):
    write_plugin(home, card={})
    first = Study.open(run(cases)[1])
    assert run(cases)[0] == 1
    assert "not empty" in capsys.readouterr().err
    assert Study.open(first.folder).design.id == first.design.id


def test_the_models_marks_stay_on_the_same_tissue_and_its_own_pictures_are_dropped():
    pixels = screen(0, "malignant")
    heat = np.zeros(pixels.shape, np.float32)
    heat[150, 200] = 1
    answer = finding(contour=oval(40, 30), heatmap=heat, seen=pixels, panels=(PicturePanel("Input", pixels),))
    case = blind(Frame.from_array(pixels), None, answer)
    y, x = np.unravel_index(case.finding.heatmap.argmax(), case.pixels.shape)
    assert np.array_equal(case.pixels[y - 3 : y + 3, x - 3 : x + 3], pixels[147:153, 197:203])
    assert case.finding.contour.mean(axis=0) == pytest.approx((x, y))
    assert (case.finding.seen, case.finding.panels) == (None, ())
    marked = blind(Frame.from_array(pixels), Region(oval(40, 30)), answer)
    assert marked.subject == pytest.approx((x - 30, y - 22.5, x + 30, y + 22.5))
    assert marked.finding.contour is None


def test_a_name_typed_inside_a_real_scan_is_blanked(data):
    expected = json.loads((data / "dicom" / "expected.json").read_text())
    name = "weasis-dicom-tools/ybrFull-RLE.dcm"
    frame = load(data / "dicom" / name)[0][0]
    marker = np.zeros((frame.height, frame.width), np.float32)
    for x0, y0, x1, y1 in np.reshape(expected[name]["banner_inside_region"], (-1, 4)):
        marker[y0 : y1 + 1, x0 : x1 + 1] = frame.grey[y0 : y1 + 1, x0 : x1 + 1] > 200
    assert marker.any()
    # A heatmap is blanked and cut exactly as the picture is, so it shows what became of the letters.
    assert not blind(frame, None, finding(heatmap=marker)).finding.heatmap.any()
