"""Tells which kind of data set a path holds, and reads it."""

from collections.abc import Sequence
from pathlib import Path

from thyroview.findings.store import FILE_NAME as STORE_FILE
from thyroview.home import user_folder
from thyroview.training.data.case import DataError, Dataset
from thyroview.training.data.classes import with_classes
from thyroview.training.data.ddti import is_ddti, read_ddti
from thyroview.training.data.folders import read_folder
from thyroview.training.data.stored import read_store
from thyroview.training.data.table import TABLE_SUFFIXES
from thyroview.training.data.tn5000 import is_tn5000, read_tn5000

STORE = "store"
"""As a path that does not exist, this word stands for the user's own store."""


def read_dataset(path: Path, modality: str | None = None, classes: Sequence[str] = ()) -> Dataset:
    """Read the data set at `path`. `modality` says what its plain pictures are; for `classes`, see `with_classes`."""
    dataset = _read(path, modality)
    return with_classes(dataset, classes) if classes else dataset


def _read(path: Path, modality: str | None) -> Dataset:
    if not path.exists():
        if path == Path(STORE):
            return read_store(user_folder(), modality)
        raise DataError(f"{path} does not exist.")
    if path.name == STORE_FILE or (path / STORE_FILE).is_file():
        return read_store(path if path.is_dir() else path.parent, modality)
    if not path.is_dir():
        if path.suffix.casefold() not in (*TABLE_SUFFIXES, ".txt"):
            raise DataError(f"{path} is neither a folder nor a CSV or Excel label table.")
        return read_folder(path.parent, modality, table=path)
    if is_tn5000(path):
        return read_tn5000(path)
    if is_ddti(path):
        return read_ddti(path)
    return read_folder(path, modality)
