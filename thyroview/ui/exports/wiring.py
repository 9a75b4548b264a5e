"""Adds pictures, exports and imports to the menus."""

import importlib
from collections.abc import Callable
from functools import partial

from thyroview.export.formats import Format
from thyroview.ui.workspace import Command, Menu, Needs, Workspace

_SHARING = {Format.CSV: "Measurements as &CSV…", Format.LABELME: "&LabelMe…", Format.NIFTI: "&NIfTI masks…"}
_RECORD = {
    Format.SC: "DICOM Secondary &Capture…",
    Format.SEG: "DICOM &Segmentation…",
    Format.SR: "DICOM Structured &Report…",
}


def install(workspace: Workspace) -> None:
    def action(name: str, *arguments: object) -> Callable[[], object]:
        """Import on first use, which keeps the writers out of start-up."""
        return lambda: getattr(importlib.import_module(f"{__package__}.actions"), name)(workspace, *arguments)

    export = partial(Command, Menu.EXPORT, needs=Needs.FRAME)
    picture = partial(export, group="pictures")
    commands = [
        picture("&Screenshot…", action("screenshot"), ("Ctrl+S",), icon="camera", toolbar="Screenshot"),
        picture("&Copy screenshot…", action("screenshot", True), ("Ctrl+Shift+C",)),
        picture("Tumour-board &figure…", action("figure"), ("Ctrl+E",)),
        picture("Annotated &video…", action("video")),
    ]
    for submenu, texts in (("For s&haring (no identity)", _SHARING), ("For the &patient’s record", _RECORD)):
        commands += [
            export(text, action("export", kind), group="files", submenu=submenu)
            for kind, text in texts.items()
        ]
    commands.append(
        Command(Menu.FILE, "&Import outlines…", action("import_outlines"), needs=Needs.FRAME, group="records")
    )
    for command in commands:
        workspace.add_command(command)
