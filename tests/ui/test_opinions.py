import numpy as np
import pytest
from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication, QComboBox

from tests.ui.driver import click, scan_file, texts
from tests.ui.probe import Probe, card_for
from thyroview.analysis.card import write_card
from thyroview.analysis.model import Model
from thyroview.analysis.result import Cut
from thyroview.ui.analysis import wording
from thyroview.ui.analysis.model_choice import ModelChoice
from thyroview.ui.analysis.options import NumberSlider
from thyroview.ui.analysis.panels import OutlineView
from thyroview.ui.analysis.plot import ticks, violin_profile


def test_run_all_shows_disagreement_and_stores_only_what_is_added(start, probe, home, tmp_path):
    Probe(home, "second", 0.1, whole_frame=True)
    write_card(home / "models" / "mine", card_for("second", "Our own", 0.8))
    user = start()
    user.open(scan_file(tmp_path / "1.dcm"))
    user.see("Proposed")
    user.press("Return")
    user.press("M")
    dialog = user.dialog("Second opinions")
    first, second = dialog.opinions
    user.rest()
    assert (
        "contradict each other: high suspicion from Probe; low suspicion from Second" in dialog.summary.text()
    )
    assert wording.WHOLE_FRAME in texts(second) and wording.WHOLE_FRAME not in texts(first)
    assert "AUC 0.875" in texts(second) and "The crop that it saw" in texts(second)
    assert "&lt;i&gt;first" in texts(second)
    assert [answer.plugin for answer in user.stored.answers] == ["probe"]

    margin = first.findChild(OutlineView)
    place = QPointF(*margin.view().to_device(first.finding.contour[7]))
    still = (Qt.MouseButton.NoButton, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier)
    QApplication.sendEvent(margin, QMouseEvent(QEvent.Type.MouseMove, place, place, *still))
    assert margin.hovered == 7
    first.grab()

    second.findChild(NumberSlider).slider.setValue(9)
    user.wait(lambda: "score 0.50" in texts(second))
    assert "measured at the default settings" in texts(second)
    click(second, "Reset")
    next(box for box in second.findChildren(QComboBox) if box.currentText() == "keep").setCurrentText("flip")
    user.wait(lambda: "2 models agree" in dialog.summary.text())
    second.findChild(ModelChoice).setCurrentIndex(1)
    user.wait(lambda: "Our own: AUC" in texts(second))

    click(second, "Add to report")
    assert {a.finding.stamp.name for a in user.stored.answers if a.reportable} == {"probe model", "Our own"}
    user.casebook.remove(user.workspace.series, user.stored.outlines[0])
    assert not dialog.isVisible()


def finding(score, unstable=False, **card):
    return Model(card_for("probe", "probe", score).changed(**card)).finding(score, unstable=unstable)


def test_each_band_quotes_its_own_cut():
    assert wording.evidence(finding(0.1)).startswith(
        "Low cut 0.30: sensitivity 96%, specificity 71%. Measured"
    )
    assert "Low cut" not in wording.evidence(finding(0.9))
    assert "Low cut" in wording.evidence(finding(0.5)) and "High cut" in wording.evidence(finding(0.5))
    assert "not been measured" in wording.evidence(finding(0.5, low=Cut(0.0), high=Cut(1.0)))


def test_cautions_fit_the_answer():
    assert "FNA" in wording.cautions(finding(0.1)) and "FNA" not in wording.cautions(finding(0.9))
    assert "flips" in wording.cautions(finding(0.9, unstable=True))
    assert "flips" not in wording.cautions(finding(0.5))
    assert "this site" not in wording.cautions(finding(0.9, site_validated=True))


def test_models_of_other_classes_neither_agree_nor_disagree():
    follicular = finding(0.1, classes=("adenoma", "carcinoma"))
    conflict, sentence = wording.agreement({"A": finding(0.9), "B": follicular})
    assert not conflict and "agree" not in sentence
    assert wording.agreement({"A": finding(0.9), "B": finding(0.5)})[0]


def test_ticks_are_round_and_a_violin_is_widest_at_the_mode():
    assert ticks(-1.6, 1.6) == [-1, 0, 1]
    assert ticks(0.02, 0.97) == pytest.approx([0.2, 0.4, 0.6, 0.8])
    heights, widths = violin_profile(np.random.default_rng(0).normal(3, 1, 2000))
    assert heights[widths.argmax()] == pytest.approx(3, abs=0.3)
