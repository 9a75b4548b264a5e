"""Setting up archives, and testing the connection to one."""

from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QSpinBox,
    QWidget,
)

from thyroview.errors import ThyroViewError
from thyroview.pacs.credentials import forget_unused_secret, keep_secret
from thyroview.pacs.nodes import Login, Node, PacsError, PacsSettings, Protocol, RetrieveBy
from thyroview.settings import load_settings, save_settings
from thyroview.ui.pacs.activity import Activity
from thyroview.ui.preferences import remembered
from thyroview.ui.theme import icon
from thyroview.ui.widgets import button, column, row, scrolling, show_sheet
from thyroview.ui.workspace import Workspace

_CHOICES: dict[str, dict[Any, str]] = {
    "protocol": {Protocol.DIMSE: "DICOM (DIMSE)", Protocol.DICOMWEB: "DICOMweb"},
    "retrieve_by": {RetrieveBy.GET: "C-GET", RetrieveBy.MOVE: "C-MOVE (opens a port while retrieving)"},
    "login": {Login.NONE: "None", Login.PASSWORD: "User and password", Login.TOKEN: "Bearer token"},
}
_CAPTIONS = {
    "name": "Name",
    "protocol": "Protocol",
    "host": "Host",
    "port": "Port",
    "called_ae": "Its AE title",
    "calling_ae": "Our AE title",
    "retrieve_by": "Retrieve by",
    "listen_port": "Our port",
    "tls": "Security",
    "url": "Address",
    "login": "Login",
    "user": "User",
    "secret": "Password or token",
    "ca_file": "Trusted certificates",
    "certificate_file": "Our certificate",
    "key_file": "Our private key",
    "timeout_s": "Time-out",
}
_HINTS = {
    "url": "https://…/dicom-web",
    "secret": "Kept in the system’s keyring; blank keeps it",
    "ca_file": "The system’s, or a PEM file",
    "certificate_file": "PEM file, if the archive asks for one",
    "key_file": "PEM file, without a password",
}
_NONE_YET = "No archive is set up, so ThyroView makes no connection. Describe one, and save it."


def set_up(workspace: Workspace) -> None:
    show_sheet(workspace.window, "PACS settings", SettingsPage(workspace), 720, 600)


def is_set_up(workspace: Workspace) -> bool:
    """Tell whether there is an archive, and otherwise open the settings."""
    if not (nodes := remembered(workspace, PacsSettings).nodes):
        set_up(workspace)
    return bool(nodes)


class NodeForm(QWidget):
    """A field for each of a node's settings, showing those that apply."""

    def __init__(self) -> None:
        super().__init__()
        self._form = QFormLayout(self, verticalSpacing=7, horizontalSpacing=14)
        self.fields: dict[str, Any] = {name: self._field(name) for name in _CAPTIONS}
        for name, field in self.fields.items():
            self._form.addRow(_CAPTIONS[name], field)
        self.show_node(Node())

    @property
    def node(self) -> Node:
        values: dict[str, Any] = {}
        for name, field in self.fields.items():
            if name in _CHOICES:
                values[name] = list(_CHOICES[name])[field.currentIndex()]
            elif isinstance(field, QSpinBox):
                values[name] = field.value()
            elif name != "secret":
                values[name] = field.isChecked() if name == "tls" else field.text().strip()
        return Node(**values)

    def show_node(self, node: Node) -> None:
        for name, field in self.fields.items():
            value: Any = getattr(node, name, "")
            if name in _CHOICES:
                field.setCurrentText(_CHOICES[name][value])
            elif isinstance(field, QSpinBox):
                field.setValue(round(value))
            else:
                (field.setChecked if name == "tls" else field.setText)(value)
        self._show_what_applies()

    def _field(self, name: str) -> QWidget:
        if name in _CHOICES:
            choice = QComboBox()
            choice.addItems(list(_CHOICES[name].values()))
            choice.currentIndexChanged.connect(self._show_what_applies)
            return choice
        if name == "tls":
            switch = QCheckBox("Encrypt with TLS")
            switch.toggled.connect(self._show_what_applies)
            return switch
        if name.endswith("port"):
            return QSpinBox(minimum=1, maximum=65535)
        if name == "timeout_s":
            return QSpinBox(minimum=1, maximum=3600, suffix=" s")
        line = QLineEdit(placeholderText=_HINTS.get(name, ""))
        if name == "secret":
            line.setEchoMode(QLineEdit.EchoMode.Password)
        elif name.endswith("_file"):
            browse = line.addAction(icon("open"), QLineEdit.ActionPosition.TrailingPosition)
            browse.triggered.connect(
                lambda: line.setText(QFileDialog.getOpenFileName(self, _CAPTIONS[name])[0] or line.text())
            )
        return line

    def _show_what_applies(self) -> None:
        node = self.node
        web = node.protocol is Protocol.DICOMWEB
        applies = {
            **dict.fromkeys(("host", "port", "called_ae", "calling_ae", "retrieve_by", "tls"), not web),
            **dict.fromkeys(("url", "login"), web),
            **dict.fromkeys(("ca_file", "certificate_file", "key_file"), web or node.tls),
            "listen_port": not web and node.retrieve_by is RetrieveBy.MOVE,
            "user": web and node.login is Login.PASSWORD,
            "secret": web and node.login is not Login.NONE,
        }
        for name, shown in applies.items():
            self._form.setRowVisible(self.fields[name], shown)


class SettingsPage(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._nodes = remembered(workspace, PacsSettings).nodes
        self.names, self.form, self.activity = QListWidget(), NodeForm(), Activity()
        self.names.setFixedWidth(170)
        self.names.currentRowChanged.connect(self._show)
        self._remove = button("Remove", self.remove)
        side = column(self.names, row(button("New", lambda: self.names.setCurrentRow(-1)), self._remove))
        actions = row(None, button("Save and test", self.test), button("Save", self.save, "primary"))
        self.setLayout(row(side, column(scrolling(self.form), self.activity, actions), spacing=12, margin=8))
        self._relist(0)

    @property
    def _shown(self) -> Node | None:
        return self._nodes[self.names.currentRow()] if self.names.currentRow() >= 0 else None

    def save(self) -> bool:
        """Store the form's node, and tell whether that worked."""
        node, secret = self.form.node, self.form.fields["secret"].text()
        try:
            node.check()
            self._replace(node)
        except (ThyroViewError, OSError) as error:
            self.activity.say(str(error), "error")
            return False
        if secret and not keep_secret(node, secret):
            self.activity.say(
                "Saved. This system has no keyring, so the login lasts until you quit.", "warning"
            )
        else:
            self.activity.say("Saved.")
        return True

    def test(self) -> None:
        if self.save():
            saved, say = self.activity.message.text(), self.activity.say
            self.activity.run(
                self.form.node, "Connecting…", lambda pacs: pacs.test(), lambda text: say(f"{saved} {text}")
            )

    def remove(self) -> None:
        try:
            self._replace(None)
        except (ThyroViewError, OSError) as error:
            self.activity.say(str(error), "error")

    def _replace(self, node: Node | None) -> None:
        """Put `node` in place of the one shown, keeping what another window has saved meanwhile."""
        settings, old = load_settings(PacsSettings), self._shown
        nodes = [each for each in settings.nodes if not (old and each.name == old.name)]
        if node:
            if not node.name or node.name in (each.name for each in nodes):
                raise PacsError("Give this archive a name of its own.")
            nodes.insert(self.names.currentRow() if old else len(nodes), node)
        save_settings(replace(settings, nodes=tuple(nodes)))
        self._nodes = tuple(nodes)
        if old and old.login is not Login.NONE:
            forget_unused_secret(old, self._nodes)
        self._relist(nodes.index(node) if node else 0)

    def _relist(self, current: int) -> None:
        self.names.setCurrentRow(-1)
        self.names.clear()
        self.names.addItems([node.name for node in self._nodes])
        self.names.setCurrentRow(current)
        self._show()

    def _show(self) -> None:
        self.form.show_node(self._shown or Node())
        self._remove.setEnabled(self._shown is not None)
        self.activity.say("" if self._nodes else _NONE_YET)
