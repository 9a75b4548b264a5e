"""Which exams are whose. Patients are joined only on the user's word, and can be erased."""

import datetime
import json
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from thyroview.errors import ThyroViewError
from thyroview.findings.backup import backup_folder, list_backups
from thyroview.findings.casebook import Casebook
from thyroview.findings.exam import Exam, Nodule, Person, new_id
from thyroview.findings.history import Step
from thyroview.findings.image import Image, names_patient, stands_alone
from thyroview.findings.store import FRAME_TABLES, Store, StoreError, check_format, explained
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series


def search_exams(store: Store, text: str = "", limit: int = 200) -> list[Exam]:
    """Return the newest exams whose patient's name or ID holds every word of `text`, in any letter case."""
    words = text.casefold().split()
    rows = store.execute(
        "SELECT id, patient_id || ' ' || json_extract(body, '$.fields.patient.fields.name') FROM exams "
        "ORDER BY json_extract(body, '$.fields.date') DESC, rowid DESC"
    )
    ids = [exam_id for exam_id, who in rows if all(word in who.casefold() for word in words)]
    return [exam for exam_id in ids[:limit] if (exam := store.get(Exam, exam_id))]


def namesakes(store: Store, exam: Exam) -> list[Exam]:
    """Return one exam of each other patient who has this ID, under another name or birth date."""
    others = store.find(Exam, patient_id=exam.patient_id) if exam.patient_id else []
    return list({each.patient_key: each for each in others if each.patient_key != exam.patient_key}.values())


def merge_patients(casebook: Casebook, exam_id: str, other_key: str) -> None:
    """Record that the patient with `other_key` is this exam's. Each exam keeps the name in its files."""
    with casebook.edit("Merge patients") as step:
        key = casebook.current(Exam, exam_id).patient_key
        for other in casebook.store.find(Exam, patient_key=other_key):
            step.put(replace(other, patient_key=key))


def name_patient(
    casebook: Casebook,
    exam_id: str,
    person: Person,
    date: datetime.date | None,
    patient_key: str | None = None,
) -> None:
    """Say whose a plain picture is, and of when. `patient_key` picks a stored patient."""
    with casebook.edit("Name patient") as step:
        exam = _typed_exam(casebook, exam_id)
        unchanged = exam.patient_key if person == exam.patient else None
        key = patient_key or unchanged or person.key or exam.id
        named = replace(exam, patient=person, date=date, patient_key=key)
        step.put(named)
        _bring_typed_visits(casebook, step, named)


def join_exam(casebook: Casebook, series: Series, frame: Frame, exam_id: str | None) -> None:
    """Move a plain picture and its nodules into a stored exam, or with None into one of its own."""
    with casebook.edit("Move picture") as step:
        image = casebook.register(series, frame)
        if names_patient(series):
            raise ThyroViewError("This image names its own patient, so it stays in its own exam.")
        source = casebook.current(Exam, image.exam_id)
        if exam_id is None:
            exam_id = new_id()
            step.put(Exam(exam_id, exam_id, modality=frame.modality, typed=True))
        if exam_id == source.id:
            return
        target = casebook.current(Exam, exam_id)
        moving = [image] if stands_alone(series) else list(casebook.images(series).values())
        for each in moving:
            step.put(replace(each, exam_id=exam_id))
        keys = {each.id for each in moving}
        for nodule in casebook.nodules(source.id):
            outlines = casebook.outlines(nodule.id)
            if not (leaving := [outline for outline in outlines if outline.frame_key in keys]):
                continue
            moved = casebook.add_nodule(target.id, nodule.modality)
            for outline in leaving:
                step.put(replace(outline, nodule_id=moved.id))
            if len(leaving) == len(outlines):
                step.delete(nodule)
                taken = casebook.store.find(Nodule, exam_id=target.id, lineage=nodule.lineage)
                lineage = moved.lineage if taken else nodule.lineage
                step.put(
                    replace(nodule, id=moved.id, exam_id=target.id, number=moved.number, lineage=lineage)
                )
        _bring_typed_visits(casebook, step, target)
        if source.typed and not casebook.store.children(source):
            step.delete(source)


def _bring_typed_visits(casebook: Casebook, step: Step, exam: Exam) -> None:
    """Sizes typed from earlier reports follow their nodule to its patient."""
    store = casebook.store
    for nodule in casebook.nodules(exam.id):
        for other in store.find(Nodule, lineage=nodule.lineage):
            if not store.find(Image, exam_id=other.exam_id):
                visit = casebook.current(Exam, other.exam_id)
                step.put(replace(visit, patient=exam.patient, patient_key=exam.patient_key))


def _typed_exam(casebook: Casebook, exam_id: str) -> Exam:
    exam = casebook.current(Exam, exam_id)
    if not exam.typed:
        raise ThyroViewError("This exam's files name its patient.")
    return exam


def delete_patient(casebook: Casebook, patient_key: str) -> list[Path]:
    """Erase a patient's records from the store and every backup, for good. Source files are not touched.

    Returns the copies of the store that could not be searched, and may still hold the patient.
    """
    store = casebook.store
    exams = store.find(Exam, patient_key=patient_key)
    images = [image.id for exam in exams for image in store.find(Image, exam_id=exam.id)]
    keys = {patient_key, *filter(None, (exam.patient.key for exam in exams))}
    wanted = {
        "keys": json.dumps(list(keys)),
        "exams": json.dumps([e.id for e in exams]),
        "images": json.dumps(images),
    }
    casebook.backup.wait()
    folder = backup_folder(store.folder)
    unsearched = sorted([*folder.glob("*.damaged*"), *folder.glob("*.partial*")])
    for backup in list_backups(store.folder):
        try:
            with explained(backup), closing(sqlite3.connect(backup)) as copy:
                check_format(copy, backup)
                copy.execute("PRAGMA secure_delete=ON")
                with copy:
                    for statement in _ERASURE:
                        copy.execute(statement, wanted)
        except StoreError:
            unsearched.append(backup)
    with store.transaction():
        for exam in store.find(Exam, patient_key=patient_key):
            for record in store.family(exam):
                store.delete(record)
    if store.execute("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:  # the log keeps pages as they were
        unsearched.append(Path(f"{store.path}-wal"))
    casebook.clear_history()
    return unsearched


# An older copy may know the patient from before a merge, and their pictures from before they were named.
_EXAMS = """
    SELECT id FROM exams WHERE patient_key IN (SELECT value FROM json_each(:keys))
    OR id IN (SELECT value FROM json_each(:exams))
    OR (patient_key = id
        AND id IN (SELECT exam_id FROM images WHERE id IN (SELECT value FROM json_each(:images))))
"""
_ERASURE = (
    *(
        f"DELETE FROM {table} WHERE frame_key IN (SELECT id FROM images WHERE exam_id IN ({_EXAMS}))"
        for table in FRAME_TABLES
    ),
    f"DELETE FROM nodules WHERE exam_id IN ({_EXAMS})",
    f"DELETE FROM exams WHERE id IN ({_EXAMS})",
    "DELETE FROM images WHERE exam_id NOT IN (SELECT id FROM exams)",
)
