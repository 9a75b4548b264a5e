"""One nodule across exams. Only the clinician says that two nodules are the same."""

import datetime
from dataclasses import dataclass, replace

from thyroview.errors import ThyroViewError
from thyroview.findings.exam import Axes, Exam, Nodule, Side, new_id
from thyroview.findings.reading import Reader
from thyroview.findings.sizes import Sizes, sizes_of
from thyroview.findings.worksheet import Worksheet


@dataclass(frozen=True, eq=False)
class Visit:
    """A nodule as one exam saw it."""

    exam: Exam
    nodule: Nodule
    sizes: Sizes

    @property
    def worksheet(self) -> Worksheet:
        """The clinician's worksheet, with the transverse outline's shape where they chose none."""
        sheet = self.nodule.worksheet
        return replace(sheet, shape=sheet.shape or self.sizes.suggested_shape)


def visit_of(casebook: Reader, nodule: Nodule) -> Visit:
    return Visit(
        casebook.current(Exam, nodule.exam_id), nodule, sizes_of(nodule, casebook.outlines(nodule.id))
    )


def timeline(casebook: Reader, nodule: Nodule) -> list[Visit]:
    """Return the nodule in every exam of its patient where it was matched: undated first, then by date."""
    patient_key = casebook.current(Exam, nodule.exam_id).patient_key
    visits = [visit_of(casebook, each) for each in casebook.store.find(Nodule, lineage=nodule.lineage)]
    return sorted((visit for visit in visits if visit.exam.patient_key == patient_key), key=_date)


def candidates(casebook: Reader, nodule: Nodule) -> list[Visit]:
    """Return the patient's nodules in other exams that this one could be matched with, newest first."""
    patient_key = casebook.current(Exam, nodule.exam_id).patient_key
    others = [
        other
        for exam in casebook.store.find(Exam, patient_key=patient_key)
        for other in casebook.nodules(exam.id)
        if not _obstacle(casebook, nodule, other)
    ]
    return sorted((visit_of(casebook, other) for other in others), key=_date, reverse=True)


def match(casebook: Reader, nodule_id: str, other_id: str) -> None:
    """Record that two nodules are one. The later takes the earlier's number, and its place if it has none."""
    with casebook.edit("Match nodules") as step:
        nodule, other = casebook.current(Nodule, nodule_id), casebook.current(Nodule, other_id)
        if obstacle := _obstacle(casebook, nodule, other):
            raise ThyroViewError(obstacle)
        for each in casebook.store.find(Nodule, lineage=nodule.lineage):
            step.put(replace(each, lineage=other.lineage))
        pair = (visit_of(casebook, casebook.current(Nodule, key)) for key in (other_id, nodule_id))
        earlier, later = (visit.nodule for visit in sorted(pair, key=_date))
        if later.side is None:
            step.put(replace(later, side=earlier.side, pole=earlier.pole))
        renumber(casebook, later.id, earlier.number)


def unmatch(casebook: Reader, nodule_id: str) -> None:
    casebook.change(Nodule, nodule_id, lambda nodule: replace(nodule, lineage=new_id()), "Unmatch nodule")


def renumber(casebook: Reader, nodule_id: str, number: int) -> None:
    """Give a nodule another number, swapping with the one that has it."""
    with casebook.edit("Renumber nodule") as step:
        nodule = casebook.current(Nodule, nodule_id)
        for other in casebook.nodules(nodule.exam_id):
            if other.number == number:
                step.put(replace(other, number=nodule.number))
        step.put(replace(nodule, number=number))


def add_typed_visit(casebook: Reader, nodule_id: str, date: datetime.date, axes: Axes) -> None:
    """Record the nodule's size from a report whose images are not at hand."""
    with casebook.edit("Add earlier size") as step:
        nodule = casebook.current(Nodule, nodule_id)
        today = casebook.current(Exam, nodule.exam_id)
        if not any(axes.values):
            raise ThyroViewError("Enter at least one size.")
        if today.date is None:
            raise ThyroViewError("Enter this exam's date first, on the Exam tab.")
        if any(visit.exam.date == date for visit in timeline(casebook, nodule)):
            raise ThyroViewError(f"This nodule already has a size on {date}.")
        exam = Exam(new_id(), today.patient_key, today.patient, date, today.modality, typed=True)
        step.put(exam)
        step.put(
            Nodule(
                exam.id,
                nodule.number,
                nodule.modality,
                nodule.side,
                nodule.pole,
                typed=axes,
                lineage=nodule.lineage,
            )
        )


def remove_visit(casebook: Reader, nodule_id: str) -> None:
    """Take a visit out of its timeline: a typed one is deleted, one with images is only unmatched."""
    with casebook.edit("Remove from follow-up") as step:
        exam = casebook.current(Exam, casebook.current(Nodule, nodule_id).exam_id)
        if len(casebook.store.children(exam)) == 1:
            step.delete(exam)
        else:
            unmatch(casebook, nodule_id)


def _date(visit: Visit) -> datetime.date:
    return visit.exam.date or datetime.date.min


def _obstacle(casebook: Reader, nodule: Nodule, other: Nodule) -> str:
    exams = [
        {each.exam_id for each in casebook.store.find(Nodule, lineage=n.lineage)} for n in (nodule, other)
    ]
    if len({casebook.current(Exam, n.exam_id).patient_key for n in (nodule, other)}) > 1:
        return "These nodules belong to different patients."
    if exams[0] & exams[1]:
        return "That would make two nodules of one exam the same."
    if {nodule.side, other.side} == {Side.LEFT, Side.RIGHT}:
        return "These nodules lie on opposite sides."
    return ""
