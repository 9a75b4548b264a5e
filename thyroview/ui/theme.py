"""The window's colours, style sheet and icons."""

from functools import cache
from pathlib import Path
from string import Template

from PySide6.QtGui import QColor, QIcon, QPalette
from PySide6.QtWidgets import QApplication

import thyroview_resources

RESOURCES = Path(thyroview_resources.__file__).parent

# Blue and red are kept for suspicion, so the accent is neither.
COLOURS = {
    "base": "#0e1116",
    "panel": "#161a21",
    "raised": "#1f252e",
    "hover": "#2a313c",
    "line": "#313946",
    "text": "#e3e8ef",
    "muted": "#98a3b3",
    "disabled": "#5c6675",
    "accent": "#3fc1b0",
    "accent_dim": "#1b4645",
    "warning": "#f0b849",
    "error": "#ff8f7d",
}


def colour(name: str) -> QColor:
    return QColor(COLOURS[name])


@cache
def icon(name: str) -> QIcon:
    """Return the bundled icon `icons/<name>.svg`."""
    return QIcon(str(RESOURCES / "icons" / f"{name}.svg"))


def apply_theme(app: QApplication) -> None:
    role = QPalette.ColorRole
    palette = QPalette(colour("raised"), colour("panel"))
    for name, roles in {
        "text": (role.WindowText, role.Text, role.ButtonText, role.ToolTipText, role.HighlightedText),
        "base": (role.Base,),
        "raised": (role.AlternateBase, role.ToolTipBase),
        "muted": (role.PlaceholderText,),
        "accent": (role.Link, role.Accent),
        "accent_dim": (role.Highlight,),
    }.items():
        for each in roles:
            palette.setColor(each, colour(name))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, colour("disabled"))
    app.setStyle("Fusion")
    app.setPalette(palette)
    sheet = Template((RESOURCES / "theme.qss").read_text(encoding="utf-8"))
    app.setStyleSheet(sheet.substitute(COLOURS, icons=(RESOURCES / "icons").as_posix()))
