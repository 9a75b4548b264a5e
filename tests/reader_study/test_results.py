import csv
import itertools
import json
import math

import numpy as np
import pytest

from tests.reader_study.builders import read, written_study
from thyroview.cli import main
from thyroview.reader_study.results import paired_p_value, results
from thyroview.reader_study.sitting import Sitting, readings
from thyroview.reader_study.study import StudyError

TRUTH = [0, 0, 0, 0, 1, 1, 1, 1]


@pytest.fixture
def study(tmp_path):
    return written_study(tmp_path / "study", TRUTH, [0, 0, 0, 1, 1, 1, 1, 1])


def test_the_figures_are_those_that_the_follicular_paper_prints(tmp_path):
    # Its balanced test set: 77 of 88 benign and 72 of 88 malignant images right.
    truth, said = [0] * 88 + [1] * 88, [0] * 77 + [1] * 11 + [1] * 72 + [0] * 16
    study = written_study(tmp_path, truth, said)
    read(study, "A", "Junior", truth, truth)
    model = results(study).model
    assert [round(100 * x, 2) for x in (model.counts.accuracy, model.recall, model.precision, model.f1)] == [
        84.66,
        84.66,
        84.77,
        84.65,
    ]


@pytest.mark.parametrize(("better", "worse"), [(0, 0), (6, 0), (9, 2), (3, 3), (25, 40)])
def test_for_one_reader_the_test_is_mcnemars(better, worse):
    count = better + worse
    binomial = min(2 * sum(math.comb(count, k) for k in range(min(better, worse) + 1)) / 2**count, 1)
    assert paired_p_value([1] * better + [-1] * worse + [0] * 7) == pytest.approx(binomial)


def test_for_a_group_it_equals_trying_every_sign():
    gains = np.array([3, 2, -1, 0, 1, 2, -2, 3, 1])
    sums = np.array(list(itertools.product((1, -1), repeat=len(gains)))) @ gains
    assert paired_p_value(gains) == pytest.approx((np.abs(sums) >= gains.sum()).mean())


def test_readers_who_all_change_the_same_cases_are_no_more_evidence_than_one():
    assert paired_p_value([3, 3, 3, 3]) == paired_p_value([1, 1, 1, 1])


def test_groups_pool_their_readers_and_leave_the_unfinished_out(study):
    read(study, "A", "Junior", [1, 1, 0, 0, 0, 0, 1, 1], TRUTH)
    read(study, "B", " junior", [1] * 8, [0, 0, 0, 1, 1, 1, 1, 0])
    read(study, "C", "Senior", TRUTH, TRUTH)
    Sitting(study, "D", "Senior").answer(True, 1)
    found = results(study)
    junior, senior, everyone = found.groups
    assert (junior.readers, junior.unaided.counts.accuracy, junior.aided.counts.accuracy) == (2, 0.5, 0.875)
    assert (junior.corrected, junior.misled, junior.gain.value) == (7, 1, 0.375)
    assert (junior.unaided.median_seconds, junior.aided.median_seconds) == (5, 2)
    assert (senior.readers, senior.p_value, everyone.readers) == (1, 1, 3)
    assert found.readers[1].unaided.precision == 0.25
    assert [each.reader for each in found.unfinished] == ["D"]


def test_nothing_is_told_before_a_reader_has_finished(study):
    Sitting(study, "A", "Junior").answer(True, 1)
    with pytest.raises(StudyError, match="No reader has finished"):
        results(study)


def test_each_reader_has_an_order_of_their_own_and_resumes_in_it(tmp_path):
    study = written_study(tmp_path, [0, 1] * 15)
    first = Sitting(study, "Zoë K", "Junior")
    first.answer(True, 1.5)
    again = Sitting(study, " zoË  k", "")
    assert (again.case_index, again.aided, again.reading.group) == (first.case_index, True, "Junior")
    assert Sitting(study, "B", "Junior").reading.order != first.reading.order != tuple(range(30))


def test_a_second_window_cannot_write_over_answers(study):
    first, second = Sitting(study, "A", "Junior"), Sitting(study, "A", "Junior")
    first.answer(True, 1)
    with pytest.raises(StudyError, match="another window"):
        second.answer(False, 1)
    assert Sitting(study, "A", "").reading.replies[0].positive


def test_names_that_make_the_same_file_name_stay_apart(study):
    for name in ("a/b", "a:b", "../a"):
        Sitting(study, name, "Junior")
    assert {path.parent.name for path in readings(study)} == {"readers"}
    assert len(readings(study)) == 3


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [('"format": ', '"format": 9', "newer"), ('"id"', '"other"', "another study"), ("{", "", "damaged")],
)
def test_a_reader_file_that_is_not_ours_is_named_and_left_alone(study, old, new, cause):
    Sitting(study, "A", "Junior")
    (path,) = readings(study)
    path.write_text(changed := path.read_text().replace(old, new))
    with pytest.raises(StudyError, match=rf"A\.json.*{cause}"):
        Sitting(study, "A", "Junior")
    assert path.read_text() == changed


def test_reading_needs_no_truth_but_results_do(study):
    (study.folder / "truth.json").unlink()
    read(study, "A", "Junior", TRUTH, TRUTH)
    with pytest.raises(StudyError, match=r"truth\.json"):
        results(study)


def test_the_report_command_keeps_names_as_text(study, tmp_path, capsys):
    read(study, "=<b>$\\x$", "$\\y$", [1] * 8, TRUTH)
    assert main(["study", "report", str(study.folder), "--json", "--out", str(tmp_path / "out")]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["model"]["accuracy"], printed["readers"][0]["p_value"]) == (0.875, 0.125)
    page = (tmp_path / "out" / "reader-study.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert str(tmp_path) not in page
    assert (tmp_path / "out" / "reader-study.png").read_bytes().startswith(b"\x89PNG")
    rows = list(
        csv.DictReader((tmp_path / "out" / "reader-study.csv").read_text(encoding="utf-8-sig").splitlines())
    )
    assert len(rows) == 8
    assert all(row["aided"] == row["truth"] and row["reader"].startswith("'=") for row in rows)
