"""What a batch has done so far, kept in its output folder so that the same command carries on."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from thyroview.cli.batch.rows import COLUMNS, Row, Status
from thyroview.cli.batch.tasks import Piece
from thyroview.export.files import write_file
from thyroview.export.table import csv_bytes

TABLE = "results.csv"


@dataclass(frozen=True)
class _Entry:
    version: str
    rows: tuple[Row, ...]


class Journal:
    """One line of JSON for each finished piece. `signature` stands for the question and the models' content."""

    def __init__(self, folder: Path, signature: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._path = folder / f".progress-{signature}.jsonl"
        self._entries: dict[str, _Entry] = {}
        self._table = (TABLE, "")
        for line in self._path.read_bytes().splitlines() if self._path.is_file() else ():
            with suppress(ValueError, KeyError, TypeError):  # A killed run may have left half a line.
                self._recall(line)

    def _recall(self, line: bytes) -> None:
        fields = json.loads(line)
        if "table" in fields:
            self._table = (Path(fields["table"]).name, fields["checksum"])
        else:
            rows = tuple(Row(**row | {"status": Status(row["status"])}) for row in fields["rows"])
            self._entries[fields["place"]] = _Entry(fields["version"], rows)

    def _append(self, **fields: object) -> None:
        with self._path.open("a", encoding="ascii") as file:
            file.write("\n" + json.dumps(fields))

    def finished(self, piece: Piece) -> tuple[Row, ...] | None:
        """Return a piece's rows, unless it is new, has changed, failed, or has lost a picture."""
        entry = self._entries.get(piece.place)
        if entry is None or entry.version != piece.version:
            return None
        sound = all(row.picture and (self._folder / row.picture).is_file() for row in entry.rows)
        return entry.rows if sound else None

    def record(self, piece: Piece, rows: tuple[Row, ...]) -> None:
        self._entries[piece.place] = _Entry(piece.version, rows)
        self._append(place=piece.place, version=piece.version, rows=[asdict(row) for row in rows])

    def write_table(self, unreadable: Iterable[Row]) -> Path:
        """Write every row so far. A table that is not this batch's own, unedited, is never replaced."""
        rows: Sequence[Row] = sorted(
            [*(row for entry in self._entries.values() for row in entry.rows), *unreadable],
            key=lambda row: (row.file, row.frame or 0, row.finding or 0),
        )
        content = csv_bytes(COLUMNS, [row.cells() for row in rows])
        path, checksum = self._folder / self._table[0], self._table[1]
        ours = path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == checksum
        path = write_file(path if ours else self._folder / TABLE, content, replace=ours)
        self._append(table=path.name, checksum=hashlib.sha256(content).hexdigest())
        return path
