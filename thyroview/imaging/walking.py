"""Every file under some paths, in natural order, through folders and ZIPs."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from thyroview.imaging import limits
from thyroview.imaging.formats import PICTURE_SUFFIXES
from thyroview.imaging.location import Archive, Location
from thyroview.imaging.source import NotAnImage

_DOCUMENT_MEMBERS = {"[Content_Types].xml", "mimetype", "META-INF/MANIFEST.MF"}
_DIGITS = re.compile(r"(\d{1,30})")


def natural_key(name: str) -> list[str | int]:
    """Order names as people do: 2.jpg before 10.jpg."""
    parts: list[str | int] = list(_DIGITS.split(name.casefold()))
    parts[1::2] = map(int, parts[1::2])
    return parts


class Walk:
    """A queue of files that grows as folders and ZIPs are entered.

    Pictures come last, so that a CD's logo is not the first image shown.
    """

    def __init__(self, paths: Iterable[Path]) -> None:
        self.found = 0
        self._first: deque[Path | Location] = deque()
        self._last: deque[Path | Location] = deque()
        self._entered: set[Path] = set()
        self._unpacked_bytes = 0
        self.add([(path.name, path) for path in paths])

    def __iter__(self) -> Iterator[Path | Location]:
        while self._first or self._last:
            yield (self._first or self._last).popleft()

    def add(self, named: Sequence[tuple[str, Path | Location]]) -> None:
        """Queue files or folders, each given with the name to order it by."""
        self.found += len(named)
        if self.found > limits.MAX_FILES:
            self._first.clear()
            self._last.clear()
            raise ValueError(f"it holds more than the limit of {limits.MAX_FILES:,} files; open a part of it")
        ordered = sorted(named, key=lambda pair: natural_key(pair[0]))
        self._last.extend(item for name, item in ordered if name.lower().endswith(PICTURE_SUFFIXES))
        self._first.extendleft(
            item for name, item in ordered[::-1] if not name.lower().endswith(PICTURE_SUFFIXES)
        )

    def enter_folder(self, folder: Path) -> None:
        """Queue a folder's contents, once however many links lead to it."""
        real = folder.resolve()
        if real not in self._entered:
            self._entered.add(real)
            self.add([(name, folder / name) for name in os.listdir(folder)])  # noqa: PTH208

    def enter_zip(self, location: Location) -> None:
        """Queue a ZIP's members."""
        depth, outer = 1, location.archive
        while outer:
            depth, outer = depth + 1, outer.location.archive
        if depth > limits.MAX_ZIP_NESTING:
            raise ValueError(f"ZIPs are nested deeper than the limit of {limits.MAX_ZIP_NESTING}")
        archive = Archive(location)
        entries = archive.contents().infolist()
        if any(entry.filename in _DOCUMENT_MEMBERS for entry in entries):
            raise NotAnImage("a document or a program")
        unpacked = self._unpacked_bytes + sum(entry.file_size for entry in entries)
        if unpacked > limits.MAX_ZIP_BYTES:
            raise ValueError(f"it unpacks to more than the limit of {limits.MAX_ZIP_BYTES >> 30} GB")
        self._unpacked_bytes = unpacked
        members = [
            Location(location.path, entry.file_size, 0, archive, entry.filename.replace("\\", "/"), number)
            for number, entry in enumerate(entries)
            if not entry.is_dir()
        ]
        self.add([(member.member, member) for member in members])
