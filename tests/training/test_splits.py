import cv2
import numpy as np

from thyroview.analysis.card import LabelKind
from thyroview.imaging.frame import Frame
from thyroview.training.data.case import Case, Dataset
from thyroview.training.data.reading import read_dataset
from thyroview.training.data.splits import split_cases

CLASSES = ("benign", "malignant")


def case(number, picture=None, size=96, **fields):
    coarse = np.random.default_rng(number if picture is None else picture).integers(
        0, 256, (24, 24), np.uint8
    )
    return Case(
        str(number), lambda: Frame.from_array(cv2.resize(coarse, (size, size))), CLASSES[number % 2], **fields
    )


def dataset(cases, kind=LabelKind.PATHOLOGY, name="cases"):
    return Dataset(name, "", kind, CLASSES, tuple(cases))


def sides(split):
    return {c.name: side for side, part in enumerate((split.fit, split.tune, split.test)) for c in part}


def test_a_patient_and_a_rescaled_copy_stay_on_one_side():
    cases = [case(n, patient=f"p{n // 3}") for n in range(60)] + [
        case(100 + n, picture=n, size=140) for n in range(60)
    ]
    for seed in range(3):
        side = sides(split_cases([dataset(cases)], seed))
        assert set(side.values()) == {0, 1, 2}
        assert all(side[str(n)] == side[str(n // 3 * 3)] == side[str(100 + n)] for n in range(60))


def test_folds_report_on_every_case_once():
    data = dataset(case(n) for n in range(40))
    reported = [c.name for k in range(5) for c in split_cases([data], fold=(k, 5)).test]
    assert sorted(map(int, reported)) == list(range(40))


def test_grades_are_not_learnt_beside_biopsies_and_change_no_split():
    biopsied = dataset(case(n) for n in range(30))
    graded = dataset((case(n) for n in range(30, 60)), LabelKind.GRADES, "graded")
    both = split_cases([biopsied, graded])
    assert both.label_kind is LabelKind.PATHOLOGY
    assert all((c.label is None) == (int(c.name) >= 30) for c in (*both.fit, *both.tune, *both.test))
    assert sides(both) == sides(split_cases([biopsied])) | sides(split_cases([graded]))


def test_tn5000_reports_on_val_without_its_twins(data):
    tn5000 = read_dataset(data / "tn5000")
    assert [reason.split(":")[0] for reason in tn5000.left_out] == ["002589"]
    split = split_cases([tn5000])
    assert all(c.held_back for c in split.test)
    assert sum("twin" in reason for reason in split.left_out) == 24


def test_ddti_keeps_pictures_whose_outlines_are_cut_off(data):
    ddti = read_dataset(data / "ddti")
    assert (len(ddti.cases), len({c.patient for c in ddti.cases}), len(ddti.left_out)) == (391, 312, 8)
    assert not next(c for c in ddti.cases if c.name == "54_1").regions


def test_copies_of_a_picture_count_as_one_patient():
    split = split_cases([dataset([*map(case, range(20)), case(100, picture=4, size=140)])])
    patients = {c.name: c.patient or c.name for c in (*split.fit, *split.tune, *split.test)}
    assert patients["100"] == patients["4"] and len(set(patients.values())) == 20
