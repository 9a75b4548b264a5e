"""Which cases of a data set may be reported on."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from thyroview.analysis.card import ModelCard
from thyroview.analysis.errors import ModelError
from thyroview.training.data.case import Case, DataError, Dataset
from thyroview.training.data.fingerprints import twins
from thyroview.training.data.splits import group_cases, read_fingerprints


@dataclass(frozen=True)
class Member:
    """A case under a number, which is all that a report knows it by. Copies of a picture share a `patient`."""

    case: Case
    number: int
    patient: int
    fingerprint: str


@dataclass(frozen=True)
class Cohort:
    """`left_out` counts images by cause, and names none. `unreadable` names files: it is for the terminal."""

    dataset: Dataset
    members: tuple[Member, ...]
    left_out: dict[str, int]
    unreadable: tuple[str, ...] = ()
    seen_included: int = 0

    def halves(self) -> tuple["Cohort", "Cohort"]:
        """Split by patient, class by class, the same way each time."""
        labels: dict[int, str] = {}
        for member in sorted(
            self.members, key=lambda member: hashlib.sha256(member.fingerprint.encode()).digest()
        ):
            labels.setdefault(member.patient, member.case.label or "")
        by_label = defaultdict(list)
        for patient, label in labels.items():
            by_label[label].append(patient)
        first = {patient for patients in by_label.values() for patient in patients[::2]}
        fitted = tuple(member for member in self.members if member.patient in first)
        rest = tuple(member for member in self.members if member.patient not in first)
        left_out = self.left_out | {"used to fit the new thresholds": len(fitted)}
        return replace(self, members=fitted), replace(self, members=rest, left_out=left_out)


def seen_by(cards: Sequence[ModelCard], fingerprints: Sequence[str]) -> set[int]:
    """Return the places of the fingerprints that one of the models was fitted or cut on."""
    try:
        return {
            place
            for card in cards
            if card.fingerprints
            for place, _ in twins(fingerprints, card.fingerprints)
        }
    except ValueError:
        raise ModelError("The fingerprints in a model's card are damaged.") from None


def choose_cohort(
    dataset: Dataset, cards: Sequence[ModelCard], include_seen: bool = False, limit: int | None = None
) -> Cohort:
    """Keep the data set's own test part if it has one, less every patient whom training has met."""
    prints, unreadable = read_fingerprints(dataset.cases)
    cases = list(prints)
    seen = {cases[place] for place in seen_by(cards, list(prints.values()))}
    has_test_part = any(case.held_back for case in cases)
    left_out = Counter(
        {"files, rows or outlines that could not be used": len(unreadable) + len(dataset.left_out)}
    )
    members: list[Member] = []
    for patient, group in enumerate(group_cases(prints, dict.fromkeys(cases, dataset)), 1):
        for case in group:
            if has_test_part and not case.held_back:
                left_out["in the data set's training part"] += 1
            elif has_test_part and not all(other.held_back for other in group):
                left_out["a twin, or the same patient, is in the training part"] += 1
            elif not include_seen and not seen.isdisjoint(group):
                left_out["a model was trained on it, or on the same patient"] += 1
            else:
                members.append(Member(case, len(members) + 1, patient, prints[case]))
    if not members:
        causes = "; ".join(f"{count}: {cause}" for cause, count in (+left_out).items())
        raise DataError(f"No case is left to report on ({causes}).")
    if limit and limit < len(members):
        left_out["beyond --limit"] = len(members) - limit
        drawn = sorted(members, key=lambda member: hashlib.sha256(member.case.name.encode()).digest())[:limit]
        members = sorted(drawn, key=lambda member: member.number)
    included = sum(member.case in seen for member in members)
    return Cohort(dataset, tuple(members), dict(+left_out), tuple(unreadable), included)
