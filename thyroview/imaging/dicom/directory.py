"""The files that a DICOMDIR lists."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from thyroview.imaging.dicom.header import Header


def referenced_files(header: Header, folder: Path) -> Iterator[Path]:
    """Yield each listed file, under the name that it has on this disk. None lies outside `folder`."""

    @cache
    def entries(parent: Path) -> dict[str, str]:
        names = os.listdir(parent) if parent.is_dir() else []  # noqa: PTH208
        return {_plain(name): name for name in names} | {name: name for name in names}

    for record in header.items("DirectoryRecordSequence"):
        parts = record.text("ReferencedFileID").replace("/", "\\").split("\\")
        path = folder
        for part in (part.strip() for part in parts):
            known = entries(path)
            path /= known.get(part) or known.get(_plain(part)) or part.replace("..", "_").replace(":", "_")
        if path != folder:
            yield path


def _plain(name: str) -> str:
    """A mounted CD may show a name in lower case, or with ISO 9660's ".;1" after it."""
    return name.upper().removesuffix(";1").removesuffix(".")
