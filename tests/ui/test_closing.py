"""What must not outlast a closed series or a deleted patient."""

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMenu

from tests.ui.driver import scan_file
from thyroview.findings.exam import Exam
from thyroview.ui.record import store_actions


def test_closing_the_last_series_ends_what_can_be_undone(start, no_bundled_plugins, tmp_path):
    user = start()
    user.open(scan_file(tmp_path / "1.dcm"))
    user.trace((60, 50, 140, 110))
    assert user.casebook.undo_title
    user.window.files.show_menu(user.workspace.series, QPoint())
    (menu,) = (each for each in user.window.findChildren(QMenu) if each.isVisible())
    next(action for action in menu.actions() if action.text() == "Close s&eries").trigger()
    menu.close()
    assert not user.workspace.opened and user.casebook.undo_title is None


def test_a_deleted_patient_is_closed_so_that_no_proposal_stores_them_again(
    start, probe, tmp_path, monkeypatch
):
    def choose_the_first(workspace, title, advice, exams, *_):
        exams.rows.setCurrentRow(0)
        return True

    monkeypatch.setattr(store_actions, "_pick", choose_the_first)
    monkeypatch.setattr(store_actions, "confirm", lambda *_: True)
    scan_file(tmp_path / "1.dcm")
    scan_file(tmp_path / "2.dcm", 1)
    user = start()
    user.open(tmp_path)
    user.see("Proposed")
    user.desk.analyst.set_proposing(False)
    user.open(scan_file(tmp_path / "3.dcm", 2, PatientName="SIMULATED^Other"))
    user.choose("Delete a patient")
    assert not user.casebook.store.find(Exam)
    assert [series.patient.display_name for series in user.workspace.opened] == ["SIMULATED, Other"]
