import os
import subprocess
import sys

import cv2
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QApplication, QFileDialog, QPushButton

from tests.imaging import build
from tests.ui.driver import LEFT, click, scan_file, texts
from thyroview.settings import settings_path
from thyroview.ui import platform_check

pytestmark = pytest.mark.usefixtures("no_bundled_plugins")


def test_an_empty_window_says_how_to_open_and_what_it_is(start, tmp_path, monkeypatch):
    user = start()
    assert "Drop files or a folder here" in texts(user.window)
    assert "Research software, not a medical device" in texts(user.window)
    scan_file(tmp_path / "a.dcm")
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    click(user.window, "Open folder")
    user.wait(lambda: "0.1 mm/px" in texts(user.desk.status))
    assert "Drop files" not in texts(user.window)


def test_a_bad_file_is_named_and_the_rest_opens(start, tmp_path):
    good = scan_file(tmp_path / "good.dcm")
    (tmp_path / "cut.dcm").write_bytes(good.read_bytes()[:300])
    (tmp_path / "notes.txt").write_text("no image")
    user = start()
    user.open(tmp_path)
    (notice,) = user.window.notices.shown
    assert "cut.dcm" in notice.text
    assert "Skipped" in notice.details and "notes.txt" in notice.details
    assert len(user.workspace.opened) == 1 and user.workspace.frame.width == 320


def test_a_folder_without_images_says_so(start, tmp_path):
    user = start()
    user.open(tmp_path)
    assert "Nothing to show" in user.notices and not user.window.files.recent


def test_a_drop_opens_as_a_copy_and_is_remembered(start, tmp_path):
    path = scan_file(tmp_path / "a & b.dcm")
    user, dropped = start(), QMimeData()
    dropped.setUrls([QUrl.fromLocalFile(str(path))])
    actions, plain = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction, Qt.KeyboardModifier.ShiftModifier
    QApplication.sendEvent(user.window, QDragEnterEvent(QPointF(9, 99), actions, dropped, LEFT, plain))
    drop = QDropEvent(QPointF(9, 99), actions, dropped, LEFT, plain)
    QApplication.sendEvent(user.window, drop)
    assert drop.dropAction() == Qt.DropAction.CopyAction
    user.wait(lambda: user.window.files.recent == [path])
    user.quit()

    user = start()
    (link,) = (b for b in user.desk.welcome.findChildren(QPushButton) if "a && b" in b.text())
    link.click()
    user.wait(lambda: user.workspace.frame)


def test_the_first_slice_gives_way_to_its_series_and_nothing_is_listed_twice(start, tmp_path):
    build.save_all([build.ct(z) for z in range(6)], tmp_path)
    user = start()
    user.open(tmp_path)
    user.open(tmp_path)
    assert [len(series) for series in user.workspace.opened] == [6]
    assert user.workspace.series is user.workspace.opened[0]


def test_patients_are_listed_apart_and_page_keys_move_between_series(start, tmp_path):
    scan_file(tmp_path / "1.dcm", 0, SeriesDescription="first")
    scan_file(tmp_path / "2.dcm", 1, SeriesDescription="second", PatientName="SIMULATED^Other")
    user = start()
    user.open(tmp_path)
    titles = [entry.title for entry in user.desk.series_list.entries if entry.title]
    assert sorted([titles[:2], titles[2:]]) == [["SIMULATED, Other", "second"], ["SIMULATED, Test", "first"]]
    user.press("PgUp")
    assert user.workspace.series.description == titles[1]
    user.press("PgDown")
    assert user.workspace.series.description == titles[3]
    user.press("Ctrl+W")
    assert [series.description for series in user.workspace.opened] == [titles[1]]


def test_a_plain_picture_can_be_called_ct_and_stays_so_once_marked(start, tmp_path):
    cv2.imwrite(str(path := tmp_path / "slice.png"), build.noise(240, 320))
    user = start()
    user.open(path)
    assert user.workspace.frame.modality == "US"
    user.choose("CT")
    user.wait(lambda: user.workspace.frame and user.workspace.frame.modality == "CT")
    user.trace((60, 50, 140, 110))
    user.see("px")
    user.choose("Close all")
    user.open(path)
    assert user.workspace.series.modality == "CT"


def test_settings_from_a_newer_version_are_left_alone(start, tmp_path):
    path = settings_path("window")
    path.parent.mkdir()
    path.write_text('{"format": 99, "values": {}}')
    user = start()
    assert "newer ThyroView" in user.notices
    user.open(scan_file(tmp_path / "a.dcm"))
    user.quit()
    assert path.read_text() == '{"format": 99, "values": {}}'


def test_the_demo_holds_simulated_ultrasound_and_ct(start):
    user = start()
    click(user.window, "Try the simulated demo")
    user.wait(lambda: not user.window.opener.busy and user.workspace.frame)
    assert {series.modality for series in user.workspace.opened} == {"US", "CT"}
    assert all("SIMULATED" in series.patient_name for series in user.workspace.opened)
    assert user.workspace.series.modality == "US" and not user.notices


def test_a_missing_library_is_answered_with_its_package():
    advice = platform_check.advice("libxcb-cursor.so.0: cannot open shared object file: No such file")
    assert "apt install" in advice and "libxcb-cursor0" in advice and "xcb-util-cursor" in advice


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_the_command_says_so_in_one_line():
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    ended = subprocess.run(
        [sys.executable, "-m", "thyroview"], env=environment, capture_output=True, text=True
    )
    assert ended.returncode == 1 and "no display" in ended.stderr and ended.stderr.count("\n") == 1


def test_the_window_starts_without_the_slow_libraries():
    code = "import sys, thyroview.ui.app, thyroview.ui.desk; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"pydantic", "matplotlib", "SimpleITK", "highdicom", "onnxruntime", "cv2", "keras"}
