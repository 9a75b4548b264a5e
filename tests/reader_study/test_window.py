import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtWidgets import QDialog, QWidget

from tests.analysis.builders import write_plugin
from tests.reader_study.builders import class_folders, written_study
from tests.ui.driver import click, texts
from thyroview.reader_study.sitting import readings
from thyroview.render.scene import Heatmap
from thyroview.ui.reader_study.lobby import Lobby
from thyroview.ui.reader_study.setup import SetupDialog
from thyroview.ui.workspace import Workspace

ONE, TWO, ENTER = Qt.Key.Key_1, Qt.Key.Key_2, Qt.Key.Key_Return


@pytest.fixture
def study(tmp_path):
    return written_study(tmp_path / "study", [0, 1, 1], pictures=True)


@pytest.fixture
def lobby(qapp, study):
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    widgets, viewer = set(qapp.allWidgets()), QWidget()
    viewer.show()
    made = Lobby(Workspace(viewer, None))
    made.load(study.folder)
    made.open()
    yield made
    viewer.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert set(qapp.allWidgets()) <= widgets


def sign_in(qtbot, lobby):
    qtbot.keyClicks(lobby.reader.lineEdit(), "A")
    lobby.group.setCurrentText("Junior")
    qtbot.mouseClick(lobby.start, Qt.MouseButton.LeftButton)
    lobby.reading.activateWindow()
    qtbot.waitUntil(lobby.reading.isActiveWindow)
    return lobby.reading


def press(qtbot, window, *keys):
    for key in keys:
        qtbot.keyClick(window, key)


def helped(window):
    heat = any(isinstance(item, Heatmap) for item in window.canvas.scene().items)
    assert heat == ("score 0.90" in texts(window))
    return heat


def test_help_comes_only_after_the_unaided_answer_is_saved(qtbot, lobby, study):
    window = sign_in(qtbot, lobby)
    assert not lobby.parent().isVisible()
    press(qtbot, window, ENTER, ONE, TWO)
    assert not helped(window)
    press(qtbot, window, ENTER, ENTER)
    assert helped(window)
    (reading,) = readings(study).values()
    assert [reply.positive for reply in reading.replies] == [True]
    press(qtbot, window, ONE, ENTER)
    assert not helped(window)
    assert window.canvas.frame.pixels[0, 0] == 10 * (reading.order[1] + 1)
    window.close()


def test_a_reader_leaves_in_mid_case_finishes_later_and_sees_the_results(qtbot, lobby, study):
    press(qtbot, sign_in(qtbot, lobby), TWO, ENTER, Qt.Key.Key_Escape)
    assert lobby.parent().isVisible()
    assert not lobby.results.isEnabled()
    window = sign_in(qtbot, lobby)
    assert helped(window)
    press(qtbot, window, *[TWO, ENTER] * 6)
    assert "All 3 cases are read" in texts(window)
    click(window, "Leave")
    click(lobby, "Results")
    assert "66.67" in texts(lobby.findChild(QDialog))


def test_a_damaged_case_says_so_and_takes_no_answer(qtbot, lobby, study):
    for path in (study.folder / "cases").iterdir():
        path.write_text("{")
    window = sign_in(qtbot, lobby)
    press(qtbot, window, ONE, ENTER)
    assert "is damaged" in texts(window)
    assert not window.sitting.reading.replies
    window.close()


def test_a_study_is_prepared_from_the_window(qtbot, lobby, home, tmp_path):
    write_plugin(home, card={})
    click(lobby, "New study")
    dialog = lobby.findChild(SetupDialog)
    qtbot.waitUntil(lambda: dialog.model.count() > 0, timeout=30_000)
    dialog.model.setCurrentText("Test model (benign or malignant)")
    dialog.data.setText(str(class_folders(tmp_path / "cases")))
    dialog.out.setText(str(tmp_path / "new"))
    click(dialog, "Prepare")
    qtbot.waitUntil(dialog.start.isEnabled, timeout=60_000)
    assert lobby.about.text().startswith("new: 5 cases"), dialog.log.toPlainText()
    click(dialog, "Done")


def test_a_new_reader_does_not_inherit_the_group_of_a_shorter_name(qtbot, lobby):
    sign_in(qtbot, lobby).close()
    qtbot.keyClicks(lobby.reader.lineEdit(), "A")
    assert lobby.group.currentText() == "Junior"
    qtbot.keyClicks(lobby.reader.lineEdit(), "B")
    assert lobby.group.isEnabled() and not lobby.group.currentText()


def test_the_viewers_own_windows_hide_with_it(qtbot, lobby):
    opinions = QDialog(lobby.parent())
    opinions.show()
    window = sign_in(qtbot, lobby)
    assert not opinions.isVisible()
    window.close()
    assert opinions.isVisible()
