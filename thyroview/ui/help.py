"""The shortcut sheet, made from the commands themselves, and the About box."""

import re

from PySide6.QtCore import qVersion
from PySide6.QtWidgets import QWidget

from thyroview import __version__
from thyroview.render.scene import NOTICE
from thyroview.ui.commands import Commands, keys_of, title_of
from thyroview.ui.preferences import WindowSettings, remembered
from thyroview.ui.theme import icon
from thyroview.ui.widgets import column, label, row, scrolling, show_sheet, table, titled
from thyroview.ui.workspace import Command, Menu, Workspace

_COLUMNS = 4


def show_shortcuts(workspace: Workspace, commands: Commands) -> None:
    buttons = remembered(workspace, WindowSettings).buttons
    groups: dict[str, list[tuple[str, str]]] = {
        "MOUSE": [
            ("The active tool", "Left drag"),
            (buttons.middle.caption, "Middle drag"),
            (buttons.right.caption, "Right drag"),
            ("Pan", "Shift+left drag"),
            ("Zoom at the pointer", "Ctrl+wheel"),
            ("Frames", "Wheel"),
        ]
    }
    for menu in Menu:
        keyed = [command for command in commands.actions if command.menu is menu and command.keys]
        for submenu in dict.fromkeys(command.submenu for command in keyed):
            rows = _rows([command for command in keyed if command.submenu == submenu])
            name = submenu.replace("&", "").upper() if submenu and len(rows) > 2 else menu.name
            groups.setdefault(name, []).extend(rows)
    columns: list[list[str]] = [[] for _ in range(_COLUMNS)]
    for name in sorted(groups, key=lambda name: -len(groups[name])):
        min(columns, key=lambda names: sum(len(groups[each]) + 2 for each in names)).append(name)
    page = QWidget()
    layout = row(spacing=22)
    for names in columns:
        layout.addLayout(
            column(*(titled(n, table((), tuple(groups[n]))) for n in names), None, spacing=14), 1
        )
    page.setLayout(layout)
    show_sheet(workspace.window, "Keys and mouse", scrolling(page), 1240, 680)


def _rows(commands: list[Command]) -> list[tuple[str, str]]:
    """Commands that differ only in a number share one row."""
    families: dict[str, list[Command]] = {}
    for command in commands:
        families.setdefault(re.sub(r"\b\d\b", "N", title_of(command)), []).append(command)
    return [
        (title, f"{keys_of(first)} to {keys_of(rest[-1])[-1]}") if rest else (title_of(first), keys_of(first))
        for title, (first, *rest) in families.items()
    ]


def show_about(window: QWidget) -> None:
    logo = label()
    logo.setPixmap(icon("thyroview").pixmap(56))
    page = QWidget()
    page.setLayout(
        column(
            row(logo, label(f"ThyroView {__version__}", "title", wrap=False), None, spacing=14),
            label(f"{NOTICE}. Its models’ answers are proposals for a clinician to review."),
            label(f"MIT licence. Built on Qt {qVersion()}, under the LGPL.", "muted"),
            label("Each model’s card credits the data that it learned from.", "muted"),
            None,
        )
    )
    show_sheet(window, "About ThyroView", page, 420, 240)
