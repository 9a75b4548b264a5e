"""Copies of the store, in `backups/` beside it: one each day that the viewer runs, and on request."""

import datetime
import os
import sqlite3
import tempfile
import threading
from contextlib import closing, suppress
from pathlib import Path

from thyroview.findings.store import (
    FILE_NAME,
    DamagedStoreError,
    Store,
    StoreError,
    check_format,
    connect_read_only,
    explained,
)

KEPT = 14
"""How many daily backups are kept, and as many of the other kinds."""
_DAILY = "daily"


def backup_folder(folder: Path) -> Path:
    return folder / "backups"


def list_backups(folder: Path) -> list[Path]:
    """Return the backups of the store in `folder`, newest first. Their names start with their time."""
    return sorted(backup_folder(folder).glob("*.sqlite"), reverse=True)


def back_up(folder: Path, reason: str = "manual") -> Path:
    """Copy the store as it is at one instant, while it stays in use. No half-written copy is ever listed."""
    target = backup_folder(folder) / f"{datetime.datetime.now():%Y-%m-%d_%H-%M-%S-%f}_{reason}.sqlite"
    with explained(target):
        target.parent.mkdir(mode=0o700, exist_ok=True)
        handle, name = tempfile.mkstemp(".partial", dir=target.parent)
        os.close(handle)
        try:
            with (
                closing(connect_read_only(folder / FILE_NAME)) as live,
                closing(sqlite3.connect(name)) as copy,
            ):
                live.backup(copy)
                copy.execute("PRAGMA journal_mode=DELETE")
                _verify(copy, folder / FILE_NAME)  # or damage would in time push every sound backup out
            Path(name).replace(target)
        finally:
            Path(name).unlink(missing_ok=True)
    return target


def prune(folder: Path) -> None:
    """Delete the oldest backups, and what a killed process left half written before today."""
    backups = list_backups(folder)
    for daily in (True, False):
        for old in [path for path in backups if path.stem.endswith(_DAILY) == daily][KEPT:]:
            old.unlink(missing_ok=True)
    for partial in backup_folder(folder).glob("*.partial*"):
        with suppress(FileNotFoundError):
            if datetime.date.fromtimestamp(partial.stat().st_mtime) < datetime.date.today():
                partial.unlink()


def restore(store: Store, backup: Path) -> Path:
    """Put a backup's content in the store's place. Return the copy of what the store held until now."""
    with explained(backup), closing(connect_read_only(backup)) as source:
        _verify(source, backup)
        try:
            previous = back_up(store.folder, "before-restore")
        except DamagedStoreError:
            previous = _damaged_name(store.folder)
            with closing(connect_read_only(store.path)) as live, closing(sqlite3.connect(previous)) as copy:
                previous.chmod(0o600)
                live.backup(copy)
        store.replace_with(source)
    return previous


def replace_damaged(folder: Path) -> Path:
    """Set aside a store that does not open, and restore the newest sound backup. Return that backup."""
    for backup in list_backups(folder):
        with suppress(DamagedStoreError), explained(backup), closing(connect_read_only(backup)) as source:
            _verify(source, backup)
            aside = _damaged_name(folder)
            for suffix in ("-wal", "-shm", ""):
                with suppress(FileNotFoundError):
                    (folder / f"{FILE_NAME}{suffix}").rename(f"{aside}{suffix}")
            with Store(folder) as store:
                store.replace_with(source)
            return backup
    raise StoreError(f"{backup_folder(folder)} holds no sound backup.")


def _damaged_name(folder: Path) -> Path:
    return backup_folder(folder) / f"{datetime.datetime.now():%Y-%m-%d_%H-%M-%S-%f}.damaged"


def _verify(connection: sqlite3.Connection, path: Path) -> None:
    if not check_format(connection, path) or connection.execute("PRAGMA quick_check").fetchone() != ("ok",):
        raise DamagedStoreError(f"{path} is damaged.")


class DailyBackup:
    """Makes the day's backup on a thread of its own."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._day: datetime.date | None = None
        self._thread: threading.Thread | None = None
        self._failure: Exception | None = None

    def start_if_due(self) -> None:
        """Start today's backup unless there is one. Raises StoreError, once, if the last attempt failed."""
        failure, self._failure = self._failure, None
        if failure:
            raise StoreError(f"The daily backup failed. {failure}") from failure
        if (today := datetime.date.today()) != self._day:
            self._day = today
            if not any(backup_folder(self._folder).glob(f"{today}_*_{_DAILY}.sqlite")):
                self._thread = threading.Thread(target=self._run, name="backup")
                self._thread.start()

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        try:
            back_up(self._folder, _DAILY)
            prune(self._folder)
        except (StoreError, OSError) as error:
            self._failure = error
