from collections import Counter

import pytest
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QComboBox

from tests.ui.driver import scan_file, texts
from tests.ui.probe import card_for
from thyroview.analysis.card import write_card
from thyroview.analysis.preferences import AnalysisSettings, Device
from thyroview.settings import load_settings
from thyroview.ui.analysis.model_choice import ModelChoice
from thyroview.ui.app import report_exception
from thyroview.ui.settings_dialog import ModelsPage
from thyroview.ui.theme import icon
from thyroview.ui.viewport.tools import Tool


def test_no_key_is_taken_twice_and_the_sheet_lists_them(start, no_bundled_plugins):
    user = start()
    commands = user.window.commands.actions
    keys = Counter(QKeySequence(key).toString() for command in commands for key in command.keys)
    assert "" not in keys and max(keys.values()) == 1
    assert all(not icon(command.icon).pixmap(22).isNull() for command in commands if command.icon)
    assert all(not action.menu().isEmpty() for action in user.window.menuBar().actions())
    user.press("F1")
    sheet = texts(user.dialog("Keys and mouse"))
    assert all(f">{words}<" in sheet for words in ("Freehand", "F", "Enter", "Ctrl+S", "Ctrl+1 to 6"))


def test_mouse_buttons_device_and_model_are_kept(start, probe, tmp_path):
    write_card(tmp_path / "ours", card_for("probe", "Our own", 0.1))
    user = start()
    user.choose("Settings")
    dialog = user.dialog("Settings")
    device, _, right = dialog.findChildren(QComboBox)
    device.setCurrentText("Always the CPU")
    right.setCurrentText("Window/level")
    dialog.reject()
    user.choose("Plugins and models")
    page = user.dialog("Settings").findChild(ModelsPage)
    page.install(tmp_path)
    assert "not a model folder" in texts(page)
    page.install(tmp_path / "ours")
    user.wait(lambda: [c for c in page.findChildren(ModelChoice) if c.count() == 2])
    page.findChildren(ModelChoice)[-1].setCurrentIndex(1)
    user.quit()

    user = start()
    assert load_settings(AnalysisSettings).device is Device.CPU
    assert user.window.grid.active.board.buttons.right is Tool.WINDOW
    user.open(scan_file(tmp_path / "1.dcm"))
    user.see("Low suspicion never cancels")
    assert "Our own" in user.cards


def test_the_window_fits_a_full_hd_screen_at_200_percent(start, probe, tmp_path):
    user = start()
    user.open(scan_file(tmp_path / f"{'long name ' * 20}.dcm"))
    user.see("Proposed")
    user.press("Return")
    user.see("Features")
    for activity in (user.desk.status.opening, user.desk.status.analysing):
        activity.report("Looking for nodules in the series", 1, 2)
        activity.show()
    user.window.resize(940, 480)
    user.rest()
    assert user.window.size().toTuple() == (940, 480)
    assert user.desk.cards.width() <= user.desk.cards.parent().width()


def test_a_gpu_fallback_and_a_broken_plugin_are_told(start, home, no_bundled_plugins):
    (home / "plugins" / "odd").mkdir(parents=True)
    user = start()
    assert "odd cannot be used" in user.notices
    user.desk.analyst.requests.device_known.emit("CPU", "The GPU gave wrong numbers.")
    assert "GPU not used" in texts(user.desk.status) and "wrong numbers" in user.notices


def test_an_unexpected_error_reaches_the_window_but_its_text_no_log(start, no_bundled_plugins, capsys):
    user, name = start(), "SIMULATED^Test"
    with pytest.raises(KeyError) as raised:
        raise KeyError(name)
    report_exception(user.workspace, raised.type, raised.value, raised.tb)
    assert "KeyError" in user.notices
    assert name not in capsys.readouterr().err
