"""Adds the reader study to the menus."""

from thyroview.ui.workspace import Command, Menu, Workspace


def install(workspace: Workspace) -> None:
    def present() -> None:
        from thyroview.ui.reader_study.lobby import Lobby

        Lobby(workspace).open()

    hint = "Blinded reading, without and then with a model's help"
    workspace.add_command(Command(Menu.RESEARCH, "&Reader study…", present, group="study", hint=hint))
