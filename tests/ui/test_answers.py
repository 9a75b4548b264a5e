import pytest
from PySide6.QtWidgets import QLineEdit, QScrollArea

from tests.imaging import build
from tests.ui.driver import click, scan_file, texts
from tests.ui.probe import NODULE_BOX, Probe
from thyroview import geometry
from thyroview.analysis.worker import Worker

ELSEWHERE = (190, 130, 270, 190)


@pytest.fixture
def user(start, probe):
    return start()


def test_a_proposal_waits_for_enter_and_a_rejected_one_stays_away(user, tmp_path):
    first, second = scan_file(tmp_path / "1.dcm"), scan_file(tmp_path / "2.dcm", 1)
    user.open(first)
    user.see("High suspicion")
    for words in ("score 0.90", "sensitivity 82%, specificity 93%", "the probe set", "this site’s cases"):
        assert words in user.cards
    assert "8.0 × 6.0 mm" in user.cards and "Models on CPU" in texts(user.desk.status)
    assert not user.stored.outlines and user.casebook.undo_title is None

    click(user.desk.cards, "Model card")
    card = user.dialog("Model card")
    assert "Made up by the tests" in texts(card)
    card.reject()
    user.focus()

    user.press("Return")
    user.see("Nodule 1")
    assert geometry.bounding_box(user.stored.outlines[0].points) == pytest.approx(NODULE_BOX, abs=0.5)
    user.press("R")
    user.wait(lambda: "already outlined" in user.notices)
    assert [answer.accepted for answer in user.stored.answers] == [True]

    user.open(second)
    user.see("Proposed")
    user.press("Esc")
    user.choose("Close all")
    user.open(second)
    user.rest()
    assert not user.stored.answers


def test_a_drawn_outline_is_scored_unmoved_and_goes_stale_when_changed(user, probe, tmp_path):
    probe.behave("nothing")
    user.open(scan_file(tmp_path / "1.dcm"))
    user.see("does not rule one out")
    assert "normal" not in user.cards.lower()
    user.trace(ELSEWHERE)
    (drawn,) = user.stored.outlines
    user.see("High suspicion")
    assert (user.stored.outlines[0].points == drawn.points).all()
    user.press("Return")
    user.see("Accepted")

    user.casebook.reshape(user.workspace.series, user.workspace.frame, drawn.id, drawn.points + 5)
    user.see("Stale")
    assert "score 0.90" not in user.cards
    click(user.desk.cards, "Score again")
    user.see("score 0.90")
    assert sorted((a.accepted, a.stale) for a in user.stored.answers) == [(False, False), (True, True)]

    user.press("H")
    assert not user.window.grid.overlays_visible
    user.press("Q")
    user.drag([(60, 60)])
    user.wait(lambda: user.stored.proposals)
    assert geometry.bounding_box(user.stored.proposals[0].finding.contour).centre == pytest.approx(
        (60, 60), abs=1
    )


def test_a_late_answer_lands_on_its_own_patient(user, probe, tmp_path):
    user.desk.analyst.set_proposing(False)
    user.open(scan_file(tmp_path / "1.dcm"))
    user.rest()
    asked = user.workspace.frame
    probe.behave("wait")
    user.trace(ELSEWHERE)
    user.open(scan_file(tmp_path / "2.dcm", 1, PatientName="SIMULATED^Other", PatientID="SIM-2"))
    user.wait(lambda: user.workspace.frame and user.workspace.frame.key != asked.key)
    probe.behave("answer")
    user.rest()
    assert not user.stored.answers and "suspicion" not in user.cards and "Nodule 1" not in user.cards
    assert len(user.casebook.on_frame(asked.key).answers) == 1


def test_a_plugin_that_raises_dies_or_hangs_costs_only_its_answer(user, probe, tmp_path):
    requests = user.desk.analyst.requests
    probe.behave("decline")
    user.open(scan_file(tmp_path / "1.dcm"))
    user.see("No answer: This is not a thyroid.")
    probe.behave("raise")
    user.trace(ELSEWHERE)
    user.wait(lambda: "<b>boom</b>" in user.notices)

    def score_with(behaviour):
        probe.behave(behaviour)
        user.see("Score this outline")
        click(user.desk.cards, "Score this outline")

    score_with("die")
    user.wait(lambda: "crashed" in user.notices)
    score_with("wait")
    user.wait(
        lambda: user.desk.status.analysing.isVisible() and user.desk.status.analysing.bar.value() == 250
    )
    click(user.desk.status.analysing, "Cancel")
    user.see("cancelled")

    requests.worker.close()
    requests.worker = Worker(requests._heard.emit, patience_s=0.5)
    score_with("hang")
    user.wait(lambda: "was stopped" in user.notices)
    requests.worker.close()
    requests.worker = None
    score_with("answer")
    user.see("High suspicion")
    assert len(user.stored.outlines) == 1


def test_a_cine_is_swept_and_its_largest_section_offered(user, tmp_path):
    user.open(scan_file(tmp_path / "cine.dcm", frames=6))
    user.see("On frames 2 to 4, largest on 3")
    user.see("Scores from 0.85 to 0.90 over 3 frames")
    user.wait(lambda: user.workspace.frame and user.workspace.frame.index == 2)
    user.press("Return")
    user.see("Nodule 1")
    assert len(user.stored.outlines) == 1


def test_ct_is_searched_only_on_request_and_gives_one_nodule_in_three_planes(start, probe, home, tmp_path):
    Probe(home, "slices", 0.9, ct=True)
    build.save_all([build.ct(z, build.noise(160, 160, seed=z, dtype="uint16")) for z in range(6)], tmp_path)
    user = start()
    user.open(tmp_path)
    user.rest()
    assert user.desk.analyst.requests.worker is None
    user.press("R")
    user.see("On slices 2 to 4")
    user.see("Accept")
    user.press("Return")
    user.see("mL over 3 slices")
    user.press("Alt+3")
    assert user.window.grid.planes_shown and "HU" in user.cards


def test_undo_out_of_sight_is_announced(user, tmp_path):
    user.desk.analyst.set_proposing(False)
    user.open(scan_file(tmp_path / "1.dcm"))
    user.trace(NODULE_BOX)
    user.trace(ELSEWHERE)
    user.press("Ctrl+Z")
    assert len(user.stored.outlines) == 1 and not user.notices
    user.open(scan_file(tmp_path / "2.dcm", 1, PatientID="SIM-2"))
    user.press("Ctrl+Z")
    assert "Undone: Draw outline" in user.notices


def test_keys_typed_in_a_field_decide_nothing(user, tmp_path):
    user.open(scan_file(tmp_path / "1.dcm"))
    user.see("Proposed")
    field = QLineEdit(user.desk.cards)
    field.show()
    for key in ("Return", "Esc"):
        field.setFocus()
        user.press(key)
        assert not field.hasFocus()
    assert len(user.stored.proposals) == 1 and not user.stored.outlines


def test_the_card_that_enter_acts_on_is_brought_into_sight(user, tmp_path):
    user.open(scan_file(tmp_path / "1.dcm"), scan_file(tmp_path / "2.dcm", 1))
    user.see("Proposed")
    user.press("Return")
    user.see("Features")
    scroller = next(
        area for area in user.window.findChildren(QScrollArea) if area.isAncestorOf(user.desk.cards)
    )
    user.wait(lambda: scroller.verticalScrollBar().maximum() > 300)
    scroller.verticalScrollBar().setValue(300)
    user.press("PgDown")
    user.see("Proposed")
    (card,) = user.desk.cards.proposals.values()
    user.wait(lambda: card.visibleRegion().boundingRect() == card.rect())
