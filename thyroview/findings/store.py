"""The SQLite file that holds every record. A transaction is on disk, whole, when it returns."""

import functools
import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, Self, TypeAlias, TypeVar

from thyroview.errors import ThyroViewError
from thyroview.findings import codec
from thyroview.findings.answer import Answer
from thyroview.findings.exam import Exam, Nodule
from thyroview.findings.image import Image
from thyroview.findings.marks import Arrow, Mark, Outline, Ruler, Text
from thyroview.home import user_folder

FORMAT_VERSION = 2
FILE_NAME = "findings.sqlite"
_APPLICATION_ID = int.from_bytes(b"ThyV")
_LOCK_WAIT_S = 10

Record: TypeAlias = Exam | Image | Nodule | Mark | Answer
R = TypeVar("R", bound=Record)

# One table a kind, parents first. Beside its JSON body, these attributes of a record are indexed columns.
COLUMNS: dict[type[Record], dict[str, type[Record] | None]] = {
    Exam: {"patient_key": None, "patient_id": None},
    Image: {"exam_id": Exam, "label": None},
    Nodule: {"exam_id": Exam, "lineage": None, "histology": None},
    Outline: {"frame_key": Image, "nodule_id": Nodule},
    Ruler: {"frame_key": Image},
    Arrow: {"frame_key": Image},
    Text: {"frame_key": Image},
    Answer: {"frame_key": Image, "outline_id": Outline},
}


class StoreError(ThyroViewError):
    """The store could not be read or written. What it held before is unchanged."""


class DamagedStoreError(StoreError):
    """The file is not a sound store. A backup can take its place."""


class ConflictError(StoreError):
    """A change rests on a record that another window has changed or removed."""

    def __init__(self) -> None:
        super().__init__("That was changed or removed meanwhile, perhaps in another window.")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn failures of SQLite and of the disk into messages for the user."""
    try:
        yield
    except sqlite3.IntegrityError as error:
        raise ConflictError from error
    except (sqlite3.DatabaseError, OSError) as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise DamagedStoreError(f"{path} is damaged ({error}). Restore a backup.") from error
        cause = "another program holds it" if code == sqlite3.SQLITE_BUSY else str(error)
        raise StoreError(f"Could not use {path}: {cause}. Work saved earlier is safe.") from error


def connect_read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True, timeout=_LOCK_WAIT_S)


def check_format(connection: sqlite3.Connection, path: Path) -> int:
    """Return the format version, 0 for an empty file. Refuse a newer store and any other database."""
    version, application, tables = connection.execute(
        "SELECT user_version, application_id, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_user_version, pragma_application_id"
    ).fetchone()
    if tables and application != _APPLICATION_ID:
        raise DamagedStoreError(f"{path} is not a ThyroView store.")
    refuse_newer(version, path)
    return int(version)


def refuse_newer(version: int, path: Path) -> None:
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{path} was written by a newer ThyroView (format {version}; this one reads {FORMAT_VERSION}). "
            "It was left untouched: update ThyroView to open it."
        )


def _table(kind: type) -> str:
    return f"{kind.__name__.lower()}s"


FRAME_TABLES = tuple(_table(kind) for kind, columns in COLUMNS.items() if "frame_key" in columns)


def _schema() -> Iterator[str]:
    for kind, columns in COLUMNS.items():
        declared = [
            f"{name} TEXT" + (f" REFERENCES {_table(parent)} DEFERRABLE INITIALLY DEFERRED" if parent else "")
            for name, parent in columns.items()
        ]
        yield f"CREATE TABLE {_table(kind)} (id TEXT PRIMARY KEY, {', '.join(declared)}, body TEXT NOT NULL)"
        yield from (f"CREATE INDEX {_table(kind)}_{name} ON {_table(kind)} ({name})" for name in columns)
    yield f"PRAGMA application_id = {_APPLICATION_ID}"
    yield f"PRAGMA user_version = {FORMAT_VERSION}"


class Store:
    """Records by kind and id. Several processes may hold one store. Edit through a `Casebook`."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or user_folder()
        self.path = self.folder / FILE_NAME
        self._lock = threading.RLock()
        # Records are immutable, so they are parsed once. Few answers are kept: each may hold a heatmap.
        self._small: Any = functools.lru_cache(maxsize=1024)(self._parse)
        self._large: Any = functools.lru_cache(maxsize=24)(self._parse)
        with explained(self.path):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                self.path.touch(mode=0o600, exist_ok=False)
            with closing(connect_read_only(self.path)) as probe:
                version = check_format(probe, self.path)
            self._connection = sqlite3.connect(
                self.path, timeout=_LOCK_WAIT_S, isolation_level=None, check_same_thread=False
            )
            for setting in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
                self._connection.execute(f"PRAGMA {setting}")
        if not version:
            with self.transaction():
                if not check_format(self._connection, self.path):  # another window may have been faster
                    for statement in _schema():
                        self.execute(statement)

    def close(self) -> None:
        self._connection.close()
        self._small.cache_clear()
        self._large.cache_clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def execute(self, statement: str, *values: object) -> list[Any]:
        with self._lock, explained(self.path):
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Hold the write lock; save everything inside or nothing."""
        with self._lock:
            self.execute("BEGIN IMMEDIATE")
            try:
                # A newer program may have upgraded it since, and an older one must not misread what is added.
                if 0 < check_format(self._connection, self.path) < FORMAT_VERSION:
                    self.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
                yield
                self.execute("COMMIT")
            finally:
                if self._connection.in_transaction:
                    self.execute("ROLLBACK")

    @property
    def revision(self) -> int:
        """Differs from its last value whenever another connection has saved since."""
        return int(self.execute("PRAGMA data_version")[0][0])

    def get(self, kind: type[R], record_id: str | None) -> R | None:
        return next(iter(self.find(kind, id=record_id)), None)

    def find(self, kind: type[R], **where: str | None) -> list[R]:
        """Return the records whose indexed columns have these values, in order of id."""
        condition = " AND ".join(f"{name} IS ?" for name in where) or "1"
        return self.select(kind, condition, *where.values())

    def select(self, kind: type[R], condition: str, *values: object) -> list[R]:
        """Like `find`, with an SQL condition whose values are bound to its question marks."""
        rows = self.execute(f"SELECT body FROM {_table(kind)} WHERE {condition} ORDER BY +id", *values)
        return [self.parse(kind, body) for (body,) in rows]

    def body(self, kind: type[Record], record_id: str) -> str | None:
        """Return a record as it is stored."""
        rows = self.execute(f"SELECT body FROM {_table(kind)} WHERE id = ?", record_id)
        return str(rows[0][0]) if rows else None

    def parse(self, kind: type[R], body: str) -> R:
        record: R = (self._large if kind is Answer else self._small)(kind, body)
        return record

    def put(self, record: Record) -> str:
        """Add or replace a record, and return its stored form."""
        names = ["id", *COLUMNS[type(record)]]
        try:
            body = codec.to_json(record)
            self.parse(type(record), body)  # a plugin's odd value must not make its frame unreadable
        except (TypeError, DamagedStoreError) as error:
            raise StoreError(
                f"This {type(record).__name__.lower()} holds a value that cannot be saved."
            ) from error
        self.execute(
            f"INSERT OR REPLACE INTO {_table(type(record))} VALUES ({'?, ' * len(names)}?)",
            *(getattr(record, name) for name in names),
            body,
        )
        return body

    def delete(self, record: Record) -> None:
        self.execute(f"DELETE FROM {_table(type(record))} WHERE id = ?", record.id)

    def children(self, record: Record) -> list[Record]:
        """Return the records that name this one as a parent."""
        return [
            child
            for kind, columns in COLUMNS.items()
            for name, parent in columns.items()
            if parent is type(record)
            for child in self.find(kind, **{name: record.id})
        ]

    def family(self, record: Record) -> list[Record]:
        """Return a record and all that descends from it, parents first."""
        found = {member.id: member for child in self.children(record) for member in self.family(child)}
        return [record, *sorted(found.values(), key=lambda member: list(COLUMNS).index(type(member)))]

    def replace_with(self, source: sqlite3.Connection) -> None:
        """Make this store a copy of another, in one transaction."""
        with self._lock, explained(self.path):
            source.backup(self._connection)

    def _parse(self, kind: type[Record], body: str) -> Any:
        try:
            return codec.decode(kind, json.loads(body))
        except codec.ERRORS as error:
            raise DamagedStoreError(f"{self.path} holds a damaged record. Restore a backup.") from error
