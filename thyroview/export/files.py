"""Write a file whole or not at all, and never over another unless asked."""

import itertools
import os
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from thyroview.errors import ThyroViewError

_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"/\\|?*\u200e\u200f\u202a-\u202e\u2066-\u2069]+')
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_LONGEST_NAME = 150
"""In bytes: file systems allow 255, and a number and a suffix are still to come."""


class ExportError(ThyroViewError):
    """An export or an import failed. The message names the cause."""


def safe_name(text: str) -> str:
    """Turn any text into one file name that is valid, and no path, on every system."""
    name = _UNSAFE.sub("_", text).encode(errors="replace")[:_LONGEST_NAME].decode(errors="ignore").strip(" .")
    return f"_{name}" if not name or _RESERVED.match(name) else name


def split_suffix(path: Path) -> tuple[str, str]:
    """Return a file's stem and its suffix, of which ".nii.gz" is one."""
    suffix = "".join(path.suffixes[-2:]) if path.suffix == ".gz" else path.suffix
    return path.name.removesuffix(suffix), suffix


class NewFile:
    """Write to `draft` inside `new_file`. Afterwards, `path` is where the file went."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.draft = path.with_name(f".partial-{secrets.token_hex(6)}{split_suffix(path)[1]}")


@contextmanager
def new_file(path: Path, *, replace: bool = False, durable: bool = True) -> Iterator[NewFile]:
    """Move a finished draft to `path`, or to "name-2", "name-3"... if that is taken and must stay.

    Unless `durable` is off, the draft reaches the disk first, so that the file is whole after a power cut too.
    """
    file = NewFile(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield file
            if durable:
                with file.draft.open("r+b") as written:
                    os.fsync(written.fileno())
            file.path = file.draft.replace(path) if replace else _publish(file.draft, path)
        finally:
            file.draft.unlink(missing_ok=True)
    except OSError as error:
        raise ExportError(f"Could not write {path}: {error.strerror or error}") from error


def write_file(path: Path, content: bytes, *, replace: bool = False, durable: bool = True) -> Path:
    """Write as `new_file` does, and return where the file went."""
    with new_file(path, replace=replace, durable=durable) as file:
        file.draft.write_bytes(content)
    return file.path


def _publish(draft: Path, path: Path) -> Path:
    stem, suffix = split_suffix(path)
    numbers = itertools.count(2)
    while True:
        try:
            path.touch(exist_ok=False)  # claims the name even against another process
        except FileExistsError:
            path = path.with_name(f"{stem}-{next(numbers)}{suffix}")
            continue
        try:
            return draft.replace(path)
        except OSError:
            path.unlink()
            raise


def frame_stem(stem: str, index: int) -> str:
    """Name a frame's file by counting from 1, since the source's own name may be the patient's."""
    return f"{stem}-frame-{index + 1:04}"


def frame_in(name: str, frame_count: int, otherwise: int) -> int:
    """Return the index that `frame_stem` put in a file name, if the series has such a frame."""
    found = re.search(r"-frame-(\d{4,6})\b", name)
    return int(found[1]) - 1 if found and 0 < int(found[1]) <= frame_count else otherwise
