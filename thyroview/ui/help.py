"""The shortcut sheet, made from the commands themselves, and the About box."""

from PySide6.QtCore import qVersion
from PySide6.QtWidgets import QWidget

from thyroview import __version__
from thyroview.render.scene import NOTICE
from thyroview.ui.commands import Commands, keys_of, title_of
from thyroview.ui.preferences import WindowSettings, remembered
from thyroview.ui.theme import icon
from thyroview.ui.widgets import column, label, row, scrolling, show_sheet, table, titled
from thyroview.ui.workspace import Menu, Workspace

_COLUMNS = 3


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
        if keyed:
            groups[menu.name] = [(title_of(command), keys_of(command)) for command in keyed]
    columns: list[list[str]] = [[] for _ in range(_COLUMNS)]
    for name in groups:
        min(columns, key=lambda names: sum(len(groups[each]) + 2 for each in names)).append(name)
    page = QWidget()
    layout = row(spacing=22)
    for names in columns:
        layout.addLayout(
            column(*(titled(n, table((), tuple(groups[n]))) for n in names), None, spacing=14), 1
        )
    page.setLayout(layout)
    show_sheet(workspace.window, "Keys and mouse", scrolling(page), 1040, 860)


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
