"""Turns commands into menu entries, keys and toolbar buttons, and keeps them enabled and ticked."""

from collections.abc import Callable

from PySide6.QtCore import QObject, QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QToolBar

from thyroview.errors import ThyroViewError
from thyroview.ui.theme import icon
from thyroview.ui.widgets import tooltip
from thyroview.ui.workspace import Command, Level, Menu, Needs, Workspace

_TOOLBAR_HEIGHT = 60
LAST_GROUP = "last"
"""The group that stays at the bottom of its menu, whatever is added later."""


def guarded(workspace: Workspace, action: Callable[[], object]) -> None:
    """Run `action`; a failure that was worded for the user becomes a notice."""
    try:
        action()
    except (ThyroViewError, OSError) as error:
        workspace.notify(str(error), Level.ERROR)


def title_of(command: Command) -> str:
    return command.text.replace("&", "").rstrip("…")


def keys_of(command: Command) -> str:
    """Name the command's keys as this platform does."""
    names = (QKeySequence(key).toString(QKeySequence.SequenceFormat.NativeText) for key in command.keys)
    return ", ".join(dict.fromkeys(name.replace("Return", "Enter") for name in names))


class Commands(QObject):
    """Every command of the window."""

    def __init__(self, window: QMainWindow, workspace: Workspace) -> None:
        super().__init__(window)
        self._window = window
        self._workspace = workspace
        self.actions: dict[Command, QAction] = {}
        self._menus = {(menu, ""): window.menuBar().addMenu(menu.value) for menu in Menu}
        self.toolbar = QToolBar("Tools", window, movable=False)
        self.toolbar.setIconSize(QSize(22, 22))
        self.toolbar.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        self._toolbar_group: object = None
        window.addToolBar(self.toolbar)
        workspace.command_added.connect(self.add)
        for signal in (workspace.active_changed, workspace.selection_changed):
            signal.connect(self.refresh)

    def add(self, command: Command) -> None:
        action = QAction(command.text, self._window)
        action.setShortcuts([QKeySequence(key) for key in command.keys])
        # A held Enter or Delete must not run on through the next proposals or marks.
        action.setAutoRepeat(command.repeats)
        action.setCheckable(command.checked is not None)
        action.triggered.connect(lambda: self._run(command))
        if command.icon:
            action.setIcon(icon(command.icon))
        self.actions[command] = action
        self._place(self.menu(command.menu, command.submenu, command.group), action, command.group)
        if command.toolbar:
            self._add_button(command, action)
        self._refresh(command, action)

    def menu(self, menu: Menu, submenu: str = "", group: str = "") -> QMenu:
        """Return a menu, or its submenu, which is made in `group` if it is new."""
        if (menu, submenu) not in self._menus:
            parent = self._menus[menu, ""]
            self._menus[menu, submenu] = QMenu(submenu, parent)
            self._place(parent, self._menus[menu, submenu].menuAction(), group)
        return self._menus[menu, submenu]

    def label_buttons(self, labelled: bool) -> None:
        """Show the toolbar's buttons with their names, or as bare icons where room is short."""
        styles = Qt.ToolButtonStyle
        self.toolbar.setToolButtonStyle(
            styles.ToolButtonTextUnderIcon if labelled else styles.ToolButtonIconOnly
        )
        # Its height is kept from the start, so that the first image does not move when the buttons come.
        self.toolbar.setMinimumHeight(_TOOLBAR_HEIGHT if labelled else 0)

    def refresh(self) -> None:
        for command, action in self.actions.items():
            self._refresh(command, action)

    def _refresh(self, command: Command, action: QAction) -> None:
        met = {
            Needs.NOTHING: True,
            Needs.FRAME: self._workspace.series is not None and self._workspace.frame is not None,
            Needs.SERIES: self._workspace.series is not None,
            Needs.NODULE: self._workspace.nodule_id is not None,
        }
        action.setEnabled(met[command.needs])
        if command.checked is not None:
            action.setChecked(command.checked())

    def _run(self, command: Command) -> None:
        guarded(self._workspace, command.run)
        self.refresh()

    def _place(self, menu: QMenu, action: QAction, group: str) -> None:
        """Put `action` at the end of its group; a separator that carries the group's name heads each."""
        entries = menu.actions()
        heads = [entry for entry in entries if entry.isSeparator()]
        names = [head.data() for head in heads]
        if group in names:
            before = heads[names.index(group) + 1 :][:1]
        else:
            before = [head for head in heads if head.data() == LAST_GROUP]
            (menu.insertSeparator(before[0]) if before else menu.addSeparator()).setData(group)
        if before:
            menu.insertAction(before[0], action)
        else:
            menu.addAction(action)

    def _add_button(self, command: Command, action: QAction) -> None:
        if self._toolbar_group not in (None, command.menu):
            self.toolbar.addSeparator()
        self._toolbar_group = command.menu
        action.setIconText(command.toolbar)
        name = f"{title_of(command)}  ({keys_of(command)})" if command.keys else title_of(command)
        action.setToolTip(tooltip("\n".join(filter(None, (name, command.hint)))))
        self.toolbar.addAction(action)
