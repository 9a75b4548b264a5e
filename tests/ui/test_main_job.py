"""The whole job on a real image, with the model that ships."""

import shutil

import numpy as np
from PIL import Image
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QFileDialog

import thyroview
from tests.ui.driver import click
from thyroview import geometry
from thyroview.render.builders import finding_colour
from thyroview.training.data.tn5000 import read_tn5000
from thyroview.ui.exports.preview import ScreenshotDialog


def save_from_preview():
    if isinstance(preview := QApplication.activeModalWidget(), ScreenshotDialog):
        click(preview, "&Save")
        preview.close()  # if saving failed, the test must fail and not wait


def test_open_draw_answer_export_and_reopen(start, data, tmp_path, monkeypatch):
    case = next(
        case for case in read_tn5000(data / "tn5000").cases if case.held_back and case.label == "malignant"
    )
    box = case.regions[0].box
    path = shutil.copy(data / "tn5000" / "JPEGImages" / f"{case.name}.jpg", tmp_path / "scan.jpg")
    original = path.read_bytes()
    user = start()
    user.open(path)
    user.see("Proposed")

    user.trace(box)
    user.see("Nodule 1")
    user.rest()
    (outline,) = user.stored.outlines
    (answer,) = (answer for answer in user.stored.answers if answer.outline_id)
    assert geometry.box_iou(geometry.bounding_box(outline.points), box) > 0.9
    (direct,) = thyroview.analyze(thyroview.load(path)[0][0], contour=outline.points).findings
    assert (
        abs(answer.finding.score - direct.score) < 1e-4 and answer.finding.packed_heatmap.values.max() > 0.5
    )
    assert direct.verdict in user.cards and "sensitivity" in user.cards and " px" in user.cards
    user.press("Return")
    user.see("Accepted")

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "shot.png"), ""))
    watching = QTimer(interval=20)
    watching.timeout.connect(save_from_preview)
    watching.start()
    user.press("Ctrl+S")
    watching.stop()
    user.focus()
    shot = np.asarray(Image.open(tmp_path / "shot.png").convert("RGB"), dtype=int)
    x, y = outline.points.round().astype(int).T
    assert (np.abs(shot[y, x] - finding_colour(direct)).max(axis=1) < 60).mean() > 0.6
    user.quit()

    moved = path.rename(tmp_path / "moved.jpg")
    user = start()
    user.open(moved)
    user.see(direct.verdict)
    assert np.array_equal(user.stored.outlines[0].points, outline.points)
    assert [each.id for each in user.stored.answers if each.reportable] == [answer.id]
    assert moved.read_bytes() == original
