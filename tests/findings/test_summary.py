import datetime
from dataclasses import replace

import pytest

from tests.findings.builders import (
    LAST_YEAR,
    PATIENT,
    PLAIN,
    TODAY,
    ct,
    measured_nodule,
    oval,
    picture,
    set_fields,
    study,
)
from thyroview.errors import ThyroViewError
from thyroview.findings import followup, patients
from thyroview.findings.exam import Axes, Cytology, Exam, NodeStatus, Person, Pole, Side, System, Treatment
from thyroview.findings.marks import Plane
from thyroview.findings.rules.advice import Action
from thyroview.findings.summary import summarize
from thyroview.findings.worksheet import Echogenicity, Shape, Worksheet

DARK = replace(PLAIN, echogenicity=Echogenicity.HYPOECHOIC)


def summary_of(casebook, series):
    return summarize(casebook, casebook.exam(series, series[0]))


def test_three_axes_and_volume_from_two_planes_with_a_typed_override(casebook):
    series = study()
    nodule = measured_nodule(casebook, series, (14, 10, 16), worksheet=DARK)
    (own,) = summary_of(casebook, series).nodules
    assert own.sizes.describe() == "14.0 × 10.0 × 16.0 mm, 1.17 mL"
    assert own.advice_text == "FNA recommended (15 mm or more)."
    set_fields(casebook, nodule, typed=Axes(length=12))
    (own,) = summary_of(casebook, series).nodules
    assert own.sizes.describe() == "14.0 × 10.0 × 12.0 mm, 0.88 mL (typed)"
    assert own.guideline.action is Action.FOLLOW


def test_the_plane_is_never_guessed_and_a_missing_axis_makes_advice_provisional(casebook):
    series = study()
    outline = casebook.add_outline(series, series[0], oval(100, 160))
    (own,) = summary_of(casebook, series).nodules
    assert (own.sizes.axes, own.visit.worksheet) == (Axes(), Worksheet())
    assert own.sizes.describe() == "16.0 × 10.0 mm, plane not set"
    casebook.assign(series, outline.id, outline.nodule_id, Plane.SAGITTAL)
    assert summary_of(casebook, series).nodules[0].visit.worksheet == Worksheet()
    casebook.assign(series, outline.id, outline.nodule_id, Plane.TRANSVERSE)
    assert summary_of(casebook, series).nodules[0].visit.worksheet == Worksheet(shape=Shape.TALLER)
    set_fields(casebook, own.nodule, worksheet=PLAIN)
    (own,) = summary_of(casebook, series).nodules
    assert (own.visit.worksheet.shape, own.sizes.volume_ml) == (Shape.WIDER, None)
    assert "Provisional" in own.advice_text


@pytest.mark.parametrize(
    ("born", "spacing", "words"),
    [
        (datetime.date(2008, 1, 16), 0.1, "for adults, so no size-based advice"),
        (datetime.date(2008, 1, 15), 0.1, "FNA recommended"),
        (None, 0.1, "Age not recorded. For an adult: FNA"),
        (PATIENT.birth_date, None, "No size in millimetres"),
    ],
)
def test_age_and_calibration_limit_the_advice_but_not_the_category(casebook, born, spacing, words):
    series = study(patient=replace(PATIENT, birth_date=born), spacing=spacing)
    measured_nodule(casebook, series, worksheet=DARK)
    (own,) = summary_of(casebook, series).nodules
    assert own.categories[System.ACR].name == "TR4"
    assert words in own.advice_text


def test_the_two_with_most_points_are_biopsied_and_size_breaks_ties(casebook):
    series = study()
    for length, sheet in ((28, PLAIN), (16, DARK), (17, DARK), (15, replace(DARK, shape=Shape.TALLER))):
        measured_nodule(casebook, series, (10, 10, length), worksheet=sheet)
    summary = summary_of(casebook, series)
    assert [each.guideline.action is Action.FNA for each in summary.nodules] == [False, False, True, True]
    assert summary.impression.count("Meets the FNA threshold") == 2


def test_a_suspicious_node_calls_for_its_own_fna(casebook):
    series = study()
    measured_nodule(casebook, series, (3, 3, 3), worksheet=PLAIN)
    set_fields(casebook, casebook.exam(series, series[0]), nodes=NodeStatus.SUSPICIOUS, node_levels="IV")
    assert "suspicious (level IV): FNA of the node" in summary_of(casebook, series).impression


@pytest.mark.parametrize("entry", [{"treatment": Treatment.ABLATION}, {"cytology": Cytology.BENIGN}])
def test_advice_is_held_after_a_procedure_even_an_earlier_one(casebook, entry):
    before, now = study(1, date=LAST_YEAR), study(2)
    prior, nodule = measured_nodule(casebook, before, **entry), measured_nodule(casebook, now, worksheet=DARK)
    followup.match(casebook, nodule.id, prior.id)
    (own,) = summary_of(casebook, now).nodules
    assert "held for review" in own.advice_text
    assert "exam of 2025-01-10" in own.pathology[0]
    set_fields(casebook, nodule, advice="Rescan in two years.", advice_basis=own.guideline.text)
    assert "Rescan in two years." in summary_of(casebook, now).impression


def test_nothing_is_compared_until_the_clinician_confirms_the_match(casebook):
    before, now = study(1, date=LAST_YEAR), study(2)
    left = measured_nodule(casebook, before, side=Side.LEFT)
    prior = measured_nodule(casebook, before, (6, 5, 6), side=Side.RIGHT, pole=Pole.UPPER, worksheet=PLAIN)
    nodule, other = (
        measured_nodule(casebook, now, (8, 7, 8), worksheet=DARK),
        measured_nodule(casebook, now, side=Side.RIGHT),
    )
    assert [visit.nodule.id for visit in followup.candidates(casebook, other)] == [prior.id]
    assert not summary_of(casebook, now).of(nodule.id).comparisons
    followup.match(casebook, nodule.id, prior.id)
    own = summary_of(casebook, now).of(nodule.id)
    assert (own.nodule.number, own.nodule.location, casebook.nodule(other.id).number) == (
        2,
        "right lobe, upper pole",
        1,
    )
    assert "significant growth (volume +148%)" in own.comparisons[0].describe()
    assert own.advice_text == "Level has risen from TR3: rescan in 1 year."
    assert not summary_of(casebook, before).of(prior.id).comparisons
    for wrong, cause in ((prior, "two nodules of one exam"), (left, "opposite sides")):
        with pytest.raises(ThyroViewError, match=cause):
            followup.match(casebook, other.id, wrong.id)


def test_typed_earlier_sizes_compare_with_the_last_visit_and_the_first(casebook):
    series = study()
    nodule = measured_nodule(casebook, series, (12, 12, 12))
    for year, size in ((2025, 11), (2022, 9), (2024, 10)):
        followup.add_typed_visit(casebook, nodule.id, datetime.date(year, 1, 1), Axes(size, size, size))
    last, first = summary_of(casebook, series).nodules[0].comparisons
    assert (last.growth.significant, first.growth.significant) == (False, True)
    assert "(typed)" in last.describe()
    with pytest.raises(ThyroViewError, match="already has a size"):
        followup.add_typed_visit(casebook, nodule.id, TODAY, Axes(1))
    followup.remove_visit(casebook, first.earlier.nodule.id)
    assert len(casebook.store.find(Exam)) == 3


@pytest.mark.parametrize(
    "differing", [{"name": "SIMULATED^Other"}, {"birth_date": datetime.date(1971, 5, 1)}]
)
def test_a_shared_id_is_never_merged_silently(casebook, differing):
    before, now = study(1, patient=replace(PATIENT, **differing), date=LAST_YEAR), study(2)
    prior, nodule = measured_nodule(casebook, before), measured_nodule(casebook, now)
    assert followup.candidates(casebook, nodule) == []
    with pytest.raises(ThyroViewError, match="different patients"):
        followup.match(casebook, nodule.id, prior.id)
    (namesake,) = patients.namesakes(casebook.store, casebook.exam(now, now[0]))
    patients.merge_patients(casebook, nodule.exam_id, namesake.patient_key)
    assert len(followup.candidates(casebook, nodule)) == 1


def test_letter_case_is_the_same_name_and_no_identity_is_nobodys():
    assert Person("1", "SIMULATED, ONE").key == Person("1 ", "Simulated One").key
    assert Person("", "Anonymous").key is Person("1").key is None


def test_a_plain_picture_joins_a_patient_only_on_request(casebook):
    series, first, second = study(), picture(1), picture(2)
    measured_nodule(casebook, series)
    outlines = [casebook.add_outline(each, each[0], oval(50, 40)) for each in (first, second)]
    set_fields(casebook, casebook.nodule(outlines[0].nodule_id), histology="benign")
    assert len({casebook.exam(each, each[0]).patient_key for each in (series, first, second)}) == 3
    with pytest.raises(ThyroViewError, match="another exam"):
        casebook.assign(second, outlines[1].id, outlines[0].nodule_id, Plane.SAGITTAL)
    patients.join_exam(casebook, first, first[0], casebook.exam(series, series[0]).id)
    assert [(each.nodule.number, each.nodule.histology) for each in summary_of(casebook, first).nodules] == [
        (1, ""),
        (2, "benign"),
    ]
    with pytest.raises(ThyroViewError, match="names its own patient"):
        patients.join_exam(casebook, series, series[0], None)
    casebook.undo()
    assert summary_of(casebook, first).exam.patient == Person()
    assert [exam.patient.id for exam in patients.search_exams(casebook.store, "one sim-")] == ["SIM-1"]


def test_ct_uses_the_axial_diameter_and_no_ti_rads(casebook):
    series = ct([0, 10, 20])
    for index in range(3):
        outline = casebook.add_outline(series, series[index], oval(24, 20, 48, 48))
    (own,) = summary_of(casebook, series).nodules
    assert (own.sizes.largest_mm, own.sizes.axes.length, own.categories) == (pytest.approx(12), 30, {})
    assert "Unanswered" in own.advice_text
    set_fields(casebook, casebook.nodule(outline.nodule_id), invasive=False)
    set_fields(casebook, own.visit.exam, nodes=NodeStatus.NORMAL, clinical_risk=False)
    assert summary_of(casebook, series).nodules[0].advice_text == "No further work-up (below 15 mm)."


def test_typed_earlier_sizes_follow_a_picture_to_its_patient(casebook):
    series, plain = study(), picture()
    target = measured_nodule(casebook, series).exam_id
    nodule = casebook.nodule(casebook.add_outline(plain, plain[0], oval(50, 40)).nodule_id)
    patients.name_patient(casebook, nodule.exam_id, Person(), TODAY)
    followup.add_typed_visit(casebook, nodule.id, LAST_YEAR, Axes(3, 3, 3))
    patients.name_patient(casebook, nodule.exam_id, Person("T-1", "SIMULATED, Typed"), TODAY)
    assert summary_of(casebook, plain).nodules[0].comparisons
    patients.join_exam(casebook, plain, plain[0], target)
    assert summary_of(casebook, plain).nodules[1].comparisons
    assert {exam.patient.id for exam in casebook.store.find(Exam)} == {"SIM-1"}
