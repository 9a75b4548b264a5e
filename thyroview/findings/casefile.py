"""One patient's records and images as one file: a ZIP of `case.json` and the source files, unchanged."""

import json
import shutil
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from thyroview.errors import LoadError, ThyroViewError
from thyroview.findings import codec
from thyroview.findings.casebook import Casebook
from thyroview.findings.exam import Exam, Nodule
from thyroview.findings.image import Image, exam_id_of, stands_alone
from thyroview.findings.store import COLUMNS, FORMAT_VERSION, Record, Store, refuse_newer
from thyroview.imaging.location import Location, blamed
from thyroview.imaging.series import Series

SUFFIX = ".thyrocase"
_RECORDS = "case.json"
_MOST_RECORD_BYTES = 1 << 30


@dataclass(frozen=True, eq=False)
class Case:
    """A patient's records, parents first."""

    records: tuple[Record, ...]

    @property
    def exams(self) -> list[Exam]:
        return [record for record in self.records if isinstance(record, Exam)]


def gather_case(store: Store, patient_key: str) -> Case:
    exams = store.find(Exam, patient_key=patient_key)
    if not exams:
        raise ThyroViewError("Nothing is recorded for this patient yet.")
    return Case(tuple(record for exam in exams for record in store.family(exam)))


def write_case(case: Case, opened: Sequence[Series], stream: IO[bytes]) -> int:
    """Write the case, its open series and its annotated images; return how many of those were not found."""
    images = [record for record in case.records if isinstance(record, Image)]
    exam_ids = {exam.id for exam in case.exams}
    groups = [
        series.refs for series in opened if not stands_alone(series) and exam_id_of(series, 0) in exam_ids
    ]
    searched, missing = list(opened), 0
    for image in images:
        try:
            series, index = image.locate(searched)
        except LoadError:
            missing += 1
            continue
        searched.append(series)
        groups.append(series.refs[index : index + 1] if stands_alone(series) else series.refs)
    records = [replace(record, path="") if isinstance(record, Image) else record for record in case.records]
    with zipfile.ZipFile(stream, "w") as archive:
        document = {"format": FORMAT_VERSION, "records": codec.encode(records)}
        archive.writestr(_RECORDS, json.dumps(document), zipfile.ZIP_DEFLATED)
        _add_files(archive, (ref.source.location for refs in groups for ref in refs))
    return missing


def _add_files(archive: zipfile.ZipFile, locations: Iterable[Location | None]) -> None:
    """Keep files of one folder together and under their names, which order a series of pictures."""
    folders: dict[Path, int] = {}
    for name, location in {str(location): location for location in locations if location}.items():
        folder = folders.setdefault(Path(name).parent, len(folders) + 1)
        member = f"images/{folder}/{location.name}"
        with blamed(location):
            source = location.open()
        with source, archive.open(member, "w", force_zip64=True) as target:
            shutil.copyfileobj(source, target)


def read_case(path: Path) -> Case:
    kinds = {kind.__name__: kind for kind in COLUMNS}
    try:
        with zipfile.ZipFile(path) as archive:
            if archive.getinfo(_RECORDS).file_size > _MOST_RECORD_BYTES:
                raise ThyroViewError(f"{path}: its records exceed 1 GB.")
            document = json.loads(archive.read(_RECORDS))
        refuse_newer(document["format"], path)
        records = [codec.decode(kinds[record["type"]], record) for record in document["records"]]
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error, *codec.ERRORS) as error:
        raise ThyroViewError(f"{path} is not a readable ThyroView case file: {error}") from error
    here = str(path.absolute())
    return Case(tuple(replace(each, path=here) if isinstance(each, Image) else each for each in records))


def disagreements(store: Store, case: Case) -> int:
    """Count the records that the store holds too, with other content."""
    pairs = ((store.get(type(record), record.id), record) for record in case.records)
    return sum(
        own is not None and codec.to_json(own) != codec.to_json(_placed_as(own, new)) for own, new in pairs
    )


def import_case(casebook: Casebook, case: Case, *, prefer_file: bool = False) -> None:
    """Add a case as one undo step. A record that is here already stays, unless `prefer_file`."""
    store = casebook.store
    with casebook.edit("Import case") as step:
        for record in case.records:
            own = store.get(type(record), record.id)
            if isinstance(own, Image) and isinstance(record, Image) and own.exam_id != record.exam_id:
                if store.children(own):
                    raise ThyroViewError(
                        "Nothing was imported: one of its pictures is annotated here in another exam."
                    )
                own = None
            if own is None or prefer_file:
                step.put(_placed_as(own, record))
        for exam in case.exams:  # both workstations may have given out the same number
            nodules, taken = store.find(Nodule, exam_id=exam.id), set[int]()
            for nodule in sorted(nodules, key=lambda each: each.id in step.changes):
                number = (
                    max(*taken, *(n.number for n in nodules)) + 1 if nodule.number in taken else nodule.number
                )
                taken.add(number)
                step.put(replace(nodule, number=number))


def _placed_as(own: Record | None, new: Record) -> Record:
    return replace(new, path=own.path) if isinstance(own, Image) and isinstance(new, Image) else new
