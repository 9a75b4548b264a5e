import time

import cv2
import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPointF, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QProgressDialog, QPushButton, QWidget

from tests.findings.builders import oval
from thyroview.export.files import ExportError
from thyroview.findings.marks import Text
from thyroview.render.images import to_rgb
from thyroview.simulation.ultrasound_demo import write_demo_study
from thyroview.ui.exports.waiting import with_progress


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return write_demo_study(tmp_path_factory.mktemp("demo"))


@pytest.fixture
def user(start, no_bundled_plugins, demo):
    driver = start()
    driver.open(demo[0])
    driver.casebook.add_outline(driver.workspace.series, driver.workspace.frame, oval(120, 90, 350, 300))
    return driver


@pytest.fixture
def in_preview(monkeypatch):
    """`in_preview(user, command, work)` does `work(dialog)` in place of waiting for a person."""

    def run(user, command, work):
        def show(dialog):
            dialog.show()
            work(dialog)
            return not dialog.isVisible()

        monkeypatch.setattr("thyroview.ui.exports.actions.run_dialog", show)
        user.choose(command)

    return run


@pytest.fixture
def saving_as(monkeypatch):
    return lambda path, kind="": monkeypatch.setattr(
        QFileDialog, "getSaveFileName", lambda *_: (str(path), kind)
    )


def drag(editor, *corners):
    start, end = (QPointF(*xy).toPoint() for xy in editor.view.to_device(corners).tolist())
    QTest.mousePress(editor, Qt.MouseButton.LeftButton, pos=start)
    QTest.mouseRelease(editor, Qt.MouseButton.LeftButton, pos=end)


def test_the_clipboard_gets_no_banner_and_no_note_unless_asked(user, in_preview):
    frame = user.workspace.frame
    user.casebook.put_note(user.workspace.series, frame, Text(frame.key, (20, 10), "A name"))

    def press_enter(dialog):
        dialog.activateWindow()  # until then, the main window's shortcuts would take the key
        user.wait(dialog.isActiveWindow)
        QTest.keyClick(dialog, Qt.Key.Key_Return)

    in_preview(user, "Copy screenshot", press_enter)
    picture = to_rgb(QApplication.clipboard().image())
    assert not picture[:60].any()
    assert np.array_equal(picture[100:200, 100:600, 0], frame.pixels[100:200, 100:600])
    assert "clipboard" in user.notices
    in_preview(user, "Copy screenshot", lambda dialog: (dialog.notes.click(), dialog.copy.click()))
    assert to_rgb(QApplication.clipboard().image())[:60].any()


def test_the_user_blanks_restores_and_undoes_then_saves_at_the_stated_size(
    user, in_preview, saving_as, tmp_path
):
    def work(dialog):
        drag(dialog.editor, (100, 100), (200, 150))
        drag(dialog.editor, (500, 100), (600, 150))
        dialog.undo.click()
        dialog.restore.click()
        drag(dialog.editor, (400, 5), (600, 40))
        dialog.scale.setCurrentIndex(1)
        dialog.save.click()
        assert dialog.size_label.text() == "{} × {} pixels".format(*Image.open(tmp_path / "a.png").size)

    saving_as(tmp_path / "a.png")
    in_preview(user, "Screenshot", work)
    picture = np.asarray(Image.open(tmp_path / "a.png"))[::2, ::2]
    assert not picture[104:146, 104:196].any()
    assert picture[104:146, 504:596].mean() > 20
    assert picture[9:36, 404:596].all()
    assert not picture[:60, :390].any()


def test_a_suffix_that_is_added_never_replaces_a_file(user, in_preview, saving_as, tmp_path):
    (tmp_path / "a.jpg").write_bytes(b"old")
    saving_as(tmp_path / "a", "JPEG (*.jpg *.jpeg)")
    in_preview(user, "Screenshot", lambda dialog: dialog.save.click())
    assert (tmp_path / "a.jpg").read_bytes() == b"old"
    assert Image.open(tmp_path / "a-2.jpg").format == "JPEG"


def test_the_figure_lays_out_the_viewports_and_marks_the_earlier_exam(user, in_preview, demo):
    today = user.workspace.series
    user.open(demo[4])
    user.workspace.show(today)
    user.workspace.show(next(each for each in user.workspace.opened if each is not today), beside=True)
    user.wait(lambda: all(each.frame for each in user.window.grid.viewports))

    def work(dialog):
        assert [dialog.which.itemText(place) for place in (0, 1)] == ["1: Nodule 1", "2: Earlier exam · US"]
        dialog.copy.click()

    in_preview(user, "Tumour-board figure", work)
    assert QApplication.clipboard().image().size().toTuple() == (1920, 1080)


def test_a_box_drawn_for_a_video_blanks_every_frame(user, in_preview, saving_as, demo, tmp_path):
    user.open(demo[3])
    user.workspace.show(next(each for each in user.workspace.opened if len(each) > 1))
    user.wait(lambda: user.workspace.frame and len(user.workspace.series) > 1)
    saving_as(tmp_path / "a.mp4")
    in_preview(user, "Annotated video", lambda d: (drag(d.editor, (100, 100), (200, 200)), d.save.click()))
    video = cv2.VideoCapture(str(tmp_path / "a.mp4"))
    assert [video.read()[1][116:184, 116:184].max() < 12 for _ in range(24)] == [True] * 24


def test_what_the_menu_exports_it_imports(user, monkeypatch, tmp_path):
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (list(map(str, tmp_path.iterdir())), ""))
    user.choose("DICOM Segmentation")
    assert "with identity" in user.notices
    (drawn,) = user.stored.outlines
    user.casebook.remove_nodule(drawn.nodule_id)
    user.choose("Import outlines")
    assert user.stored.outlines[0].size.area == pytest.approx(drawn.size.area, rel=0.01)


def test_cancel_stops_a_long_export(qtbot):
    qtbot.addWidget(parent := QWidget())

    def endless(progress):
        while True:
            progress(1, 2)
            time.sleep(0.01)

    QTimer.singleShot(0, lambda: parent.findChild(QProgressDialog).findChild(QPushButton).click())
    with pytest.raises(ExportError, match="Cancelled"):
        with_progress(parent, "Exporting", endless)
