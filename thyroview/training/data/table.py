"""A label table as people save it: CSV with any of the usual separators, or an Excel workbook."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from thyroview.training.data.case import DataError

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
MAX_TABLE_BYTES = 100 * 2**20
MAX_ROWS = 1_000_000
_ROWS_ABOVE_HEADER = 50
_COLUMNS_READ = 256
_CORNERS_FROM_ONE = {"x1": "x0", "y1": "y0", "x2": "x1", "y2": "y1"}
_INVISIBLE = str.maketrans("", "", "\0\u200b\ufeff")
Grid = list[list[str]]


class Column(StrEnum):
    IMAGE = "image"
    LABEL = "label"
    PATIENT = "patient"
    SPLIT = "split"
    X0 = "x0"
    Y0 = "y0"
    X1 = "x1"
    Y1 = "y1"


# For each column, headings without spaces or punctuation. A later pattern counts only if no earlier one matches.
_HEADINGS = {
    Column.IMAGE: (
        "(image|img|file|picture|photo|imagefile)(name|path)?|path",
        "(image|img|file)(id|no)",
        "name|id",
    ),
    Column.LABEL: (
        "labels?|class(name|label)?",
        "diagnosis|histology|(histo)?pathology|category|target|result|malignant",
    ),
    Column.PATIENT: ("(patient|subject|person)(id|no|number)?|pid|mrn", "patientname|case(id|no|number)?"),
    Column.SPLIT: ("split|set|subset|partition",),
    Column.X0: ("x0|xmin|left",),
    Column.Y0: ("y0|ymin|top",),
    Column.X1: ("x1|xmax|right",),
    Column.Y1: ("y1|ymax|bottom",),
}


class NoHeader(DataError):
    """The file is a table of something else."""


@dataclass(frozen=True)
class TableRow:
    place: str
    """The file and row, for messages."""
    cells: dict[Column, str]


def read_table(path: Path) -> list[TableRow]:
    """Return the rows under the first header that names an image column and a label column."""
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise DataError(f"{path} is larger than {MAX_TABLE_BYTES >> 20} MB, the limit for a label table.")
    if path.suffix.casefold() in (".xls", ".ods"):
        raise DataError(f"{path}: save it as .xlsx or CSV; {path.suffix} files cannot be read.")
    is_workbook = path.suffix.casefold() in (".xlsx", ".xlsm")
    found = {
        name: rows
        for name, grid in (_sheets if is_workbook else _splittings)(path)
        if (rows := _rows(grid, path))
    }
    if not found:
        raise NoHeader(
            f"{path} has no rows under a header with an image column and a label column, such as: image,label"
        )
    if is_workbook and len(found) > 1:
        raise DataError(f"{path} has label tables on several sheets ({', '.join(found)}); keep one.")
    return next(iter(found.values()))


def _splittings(path: Path) -> Iterator[tuple[str, Grid]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise DataError(f'{path} is not UTF-8 text; save it as "CSV UTF-8" or as .xlsx.') from None
    for separator in ",;\t|":
        top = csv.reader(
            text.split("\n", _ROWS_ABOVE_HEADER)[:_ROWS_ABOVE_HEADER],
            delimiter=separator,
            skipinitialspace=True,
        )
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            if any(_columns(row, path) for row in top):
                yield separator, list(itertools.islice(reader, MAX_ROWS + 1))
        except csv.Error as error:
            raise DataError(f"{path}, line {reader.line_num}: {error}") from None


def _sheets(path: Path) -> Iterator[tuple[str, Grid]]:
    import openpyxl

    try:
        workbook = openpyxl.load_workbook(path, data_only=True)
    except Exception as error:  # A damaged workbook raises every kind.
        raise DataError(f"{path} does not open as an Excel workbook: {error}") from None
    for sheet in (sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"):
        rows = sheet.iter_rows(
            max_row=min(sheet.max_row, MAX_ROWS + 1),
            max_col=min(sheet.max_column, _COLUMNS_READ),
            values_only=True,
        )
        grid = [["" if value is None else str(value) for value in row] for row in rows]
        for merged in sheet.merged_cells.ranges:  # One patient's cell often spans the rows of their images.
            for row in grid[merged.min_row : merged.max_row] if merged.min_col <= _COLUMNS_READ else ():
                row[merged.min_col - 1] = grid[merged.min_row - 1][merged.min_col - 1]
        yield sheet.title, grid


def _columns(row: Sequence[str], path: Path) -> dict[Column, int] | None:
    headings = [re.sub(r"\(.*?\)|[\W_]", "", cell.casefold()) for cell in row]
    if set(_CORNERS_FROM_ONE) <= set(headings) and "x0" not in headings:
        headings = [_CORNERS_FROM_ONE.get(text, text) for text in headings]
    matches = {
        column: next(
            filter(
                None,
                ([at for at, text in enumerate(headings) if re.fullmatch(each, text)] for each in patterns),
            ),
            [],
        )
        for column, patterns in _HEADINGS.items()
    }
    if not (matches[Column.IMAGE] and matches[Column.LABEL]):
        return None
    for column, places in matches.items():
        if len(places) > 1:
            names = " and ".join(repr(row[place]) for place in places)
            raise DataError(f"{path}: the columns {names} could each be the {column}; rename all but one.")
    if not matches[Column.PATIENT] and "id" not in headings[matches[Column.IMAGE][0]]:
        # Beside a column of files, an unexplained identifier most likely stands for the patient.
        matches[Column.PATIENT] = [at for at, text in enumerate(headings) if text == "id"][:1]
    return {column: places[0] for column, places in matches.items() if places}


def _rows(grid: Grid, path: Path) -> list[TableRow]:
    if len(grid) > MAX_ROWS:
        raise DataError(f"{path} has more than {MAX_ROWS:,} rows, the limit for a label table.")
    for above, header in enumerate(grid[:_ROWS_ABOVE_HEADER], 1):
        if columns := _columns(header, path):
            return [
                _row(f"{path.name}, row {number}", row, header, columns)
                for number, row in enumerate(grid[above:], above + 1)
                if any(cell.strip() for cell in row) and row != header
            ]
    return []


def _row(place: str, row: Sequence[str], header: Sequence[str], columns: dict[Column, int]) -> TableRow:
    if any(cell.strip() for cell in row[len(header) :]):
        raise DataError(
            f"{place} has more cells than the header; put quotes around text that holds the separator."
        )
    cells = {
        column: row[at].translate(_INVISIBLE).strip() if at < len(row) else ""
        for column, at in columns.items()
    }
    if any("\n" in cell for cell in cells.values()):
        raise DataError(f"{place} has a line break inside a cell, or a quote that is never closed.")
    return TableRow(place, cells)
