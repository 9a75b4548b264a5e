"""Adds the PACS to the menus and the settings. Nothing here connects or imports a network library."""

import importlib
from typing import Any

from thyroview.ui.pacs.downloads import Downloads
from thyroview.ui.workspace import Command, Menu, Needs, Page, Workspace


def install(workspace: Workspace) -> None:
    def call(module: str, name: str, *arguments: object) -> Any:
        return getattr(importlib.import_module(f"{__package__}.{module}"), name)(workspace, *arguments)

    downloads = Downloads(workspace)
    workspace.add_settings_page(Page("PACS", lambda: call("settings_page", "SettingsPage")))
    for command in (
        Command(
            Menu.PACS,
            "&Find and retrieve…",
            lambda: call("find_dialog", "find", downloads),
            ("Ctrl+F",),
            icon="pacs",
        ),
        Command(
            Menu.PACS,
            "Find this patient’s &other studies…",
            lambda: call("find_dialog", "find", downloads, True),
            needs=Needs.SERIES,
        ),
        Command(
            Menu.PACS,
            "&Send…",
            lambda: call("send_dialog", "send"),
            ("Ctrl+Shift+P",),
            Needs.FRAME,
            icon="send",
        ),
        Command(Menu.PACS, "Set &up…", lambda: call("settings_page", "set_up"), group="settings"),
    ):
        workspace.add_command(command)
