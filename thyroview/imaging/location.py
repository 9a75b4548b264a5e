"""Where a file's bytes are: on disk, or inside a ZIP, which is read in place and never unpacked to disk."""

import io
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from thyroview.errors import LoadError
from thyroview.imaging import limits

_SMALL_MEMBER_BYTES = 16 << 20


@dataclass(eq=False)
class Archive:
    """A ZIP, kept open while any of its members is in use. Another process opens it anew."""

    location: "Location"
    _zip: zipfile.ZipFile | None = field(default=None, repr=False)
    _lock: threading.Lock = field(default_factory=threading.Lock, repr=False)

    def __reduce__(self) -> tuple[type["Archive"], tuple["Location"]]:
        return Archive, (self.location,)

    def contents(self) -> zipfile.ZipFile:
        """Return the open ZIP."""
        with self._lock:
            if self._zip is None:
                self.location.check_unchanged()
                nested = self.location.archive is not None
                self._zip = zipfile.ZipFile(
                    io.BytesIO(self.location.read()) if nested else self.location.path
                )
            return self._zip


@dataclass(frozen=True)
class Location:
    """A file as it was when listed. `path` is on disk; for a ZIP's member it is that of the outermost ZIP."""

    path: Path
    size: int
    modified_ns: int = 0
    archive: Archive | None = None
    member: str = ""
    member_number: int = 0

    @classmethod
    def of(cls, path: Path) -> "Location":
        """Describe a file on disk."""
        status = path.stat()
        return cls(path, status.st_size, status.st_mtime_ns)

    def __str__(self) -> str:
        return f"{self.archive.location}/{self.member}" if self.archive else str(self.path)

    @property
    def name(self) -> str:
        """The file's own name."""
        return Path(str(self)).name

    def check_unchanged(self) -> None:
        """Refuse a file that was replaced, whose pixels could be another patient's."""
        if self.archive is None:
            status = self.path.stat()
            if (status.st_size, status.st_mtime_ns) != (self.size, self.modified_ns):
                raise ValueError("it has changed since it was opened; open it again")

    def open(self) -> IO[bytes]:
        """Return a seekable stream of the file."""
        if self.archive is None:
            self.check_unchanged()
            return self.path.open("rb")
        contents = self.archive.contents()
        entry = contents.infolist()[self.member_number]
        if entry.flag_bits & 1:
            raise ValueError("it is protected by a password; unpack the ZIP first")
        if self.size > _SMALL_MEMBER_BYTES:
            return contents.open(entry)
        # Seeking back in a packed member would unpack it again from its start.
        with contents.open(entry) as stream:
            return io.BytesIO(stream.read(self.size))

    def read(self) -> bytes:
        """Return the whole file."""
        limits.check_unpacked(self.size)
        with self.open() as stream:
            return stream.read(self.size)

    @contextmanager
    def blamed(self, part: str = "") -> Iterator[None]:
        """Turn any failure into a LoadError that names this file; parsers raise every kind of exception."""
        try:
            yield
        except LoadError:
            raise
        except Exception as error:
            raise LoadError(f"{self}{part}: {cause_of(error)}") from error


def cause_of(error: Exception) -> str:
    """Return an error's own words, on one line."""
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return " ".join(text.split())[:300] or f"it is damaged ({type(error).__name__})"
