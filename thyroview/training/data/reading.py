"""Tells which kind of data set a path holds, and reads it."""

from pathlib import Path

from thyroview.training.data.case import DataError, Dataset
from thyroview.training.data.ddti import is_ddti, read_ddti
from thyroview.training.data.tn5000 import is_tn5000, read_tn5000


def read_dataset(path: Path, modality: str | None = None) -> Dataset:
    """Read the data set at `path`. `modality` says what its plain pictures are."""
    if is_tn5000(path):
        return read_tn5000(path)
    if is_ddti(path):
        return read_ddti(path)
    raise DataError(f"{path} holds no data set that ThyroView knows.")
