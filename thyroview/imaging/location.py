"""Where a file's bytes are: on disk, or inside a ZIP. No member of a ZIP is ever given a name on disk."""

import io
import shutil
import tempfile
import threading
import weakref
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, TYPE_CHECKING

from thyroview.errors import LoadError
from thyroview.imaging import identity, limits

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_SMALL_MEMBER_BYTES = 4 << 20
_SPILLS_KEPT = 4


class _Spill:
    """A large member, unpacked for random access into a nameless file that cannot outlive this process."""

    def __init__(self, member: IO[bytes]) -> None:
        self.file = tempfile.TemporaryFile()  # noqa: SIM115
        self.lock = threading.Lock()
        weakref.finalize(self, self.file.close)
        shutil.copyfileobj(member, self.file, 1 << 20)
        self.size = self.file.tell()


class _SpillReader(io.RawIOBase):
    """One reader's own position in a spill."""

    def __init__(self, spill: _Spill) -> None:
        self._spill, self._position = spill, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._position = max(offset + (0, self._position, self._spill.size)[whence], 0)
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        with self._spill.lock:
            self._spill.file.seek(self._position)
            count = self._spill.file.readinto(buffer)
        self._position += count
        return count


class Archive:
    """A ZIP, kept open while any of its members is in use. Another process opens it anew."""

    def __init__(self, location: "Location") -> None:
        self.location = location
        self._zip: zipfile.ZipFile | None = None
        self._spills: dict[int, _Spill] = {}
        self._lock = threading.RLock()

    def __reduce__(self) -> tuple[type["Archive"], tuple["Location"]]:
        return Archive, (self.location,)

    def contents(self) -> zipfile.ZipFile:
        """Return the open ZIP."""
        with self._lock:
            if self._zip is None:
                stream = self.location.open()
                weakref.finalize(self, stream.close)
                try:
                    self._zip = zipfile.ZipFile(stream)
                except zipfile.BadZipFile:
                    raise ValueError("the ZIP is damaged or cut short") from None
            return self._zip

    def open(self, number: int, skim: bool) -> IO[bytes]:
        """Return a stream of one member."""
        contents = self.contents()
        entry = contents.infolist()[number]
        if entry.flag_bits & 1:
            raise ValueError("it is protected by a password; unpack the ZIP first")
        if skim:
            return contents.open(entry)
        limits.check_unpacked(entry.file_size)
        if entry.file_size <= _SMALL_MEMBER_BYTES:
            with contents.open(entry) as member:
                return io.BytesIO(member.read(entry.file_size))
        with self._lock:
            spill = self._spills.pop(number, None)
            if spill is None:
                with contents.open(entry) as member:
                    spill = _Spill(member)
            self._spills[number] = spill
            if len(self._spills) > _SPILLS_KEPT:
                del self._spills[next(iter(self._spills))]
        return io.BufferedReader(_SpillReader(spill))


@dataclass(frozen=True)
class Location:
    """A file as it was when listed. `path` is on disk; for a ZIP's member it is that of the outermost ZIP."""

    path: Path
    size: int
    modified_ns: int = 0
    archive: Archive | None = None
    member: str = ""
    member_number: int = 0

    def __str__(self) -> str:
        return f"{self.archive.location}/{self.member}" if self.archive else str(self.path)

    @property
    def name(self) -> str:
        """The file's own name."""
        return self.member.rpartition("/")[2] if self.archive else self.path.name

    @property
    def folder(self) -> str:
        """The path of the folder that holds the file, leading through any ZIP."""
        return str(Path(str(self)).parent)

    @cached_property
    def digest(self) -> str:
        """A digest of the whole file."""
        with self.open(skim=True) as stream:
            return identity.content_of_file(stream)

    def open(self, skim: bool = False) -> IO[bytes]:
        """Return a seekable stream. With `skim`, a ZIP's member opens at once but is slow to seek back in."""
        if self.archive:
            return self.archive.open(self.member_number, skim)
        status = self.path.stat()
        if (status.st_size, status.st_mtime_ns) != (self.size, self.modified_ns):
            # Its pixels could now be another patient's.
            raise ValueError("it has changed since it was opened; open it again")
        return self.path.open("rb")

    def read(self) -> bytes:
        """Return the whole file."""
        limits.check_unpacked(self.size)
        with self.open(skim=True) as stream:
            return stream.read(self.size)


@contextmanager
def blamed(name: object) -> Iterator[None]:
    """Turn any failure into a LoadError that starts with `name`; parsers raise every kind of exception."""
    try:
        yield
    except LoadError:
        raise
    except Exception as error:
        raise LoadError(f"{name}: {cause_of(error)}") from error


def cause_of(error: Exception) -> str:
    """Return why a file did not open, on one line."""
    text = " ".join(str(error.strerror if isinstance(error, OSError) and error.strerror else error).split())
    if text and (type(error) is ValueError or isinstance(error, OSError)):
        return text[:300]
    return f"it is damaged ({text[:300] or type(error).__name__})"
