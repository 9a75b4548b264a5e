"""Seeded splits that keep a patient, and the copies of a picture, on one side."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

from tqdm import tqdm

from thyroview.analysis.card import LabelKind
from thyroview.errors import LoadError
from thyroview.training.data.case import Case, DataError, Dataset
from thyroview.training.data.fingerprints import fingerprint, twins

TEST_SHARE = 0.2
TUNE_SHARE = 0.12
Made = TypeVar("Made")


@dataclass(frozen=True)
class Split:
    """Networks learn from `fit`, thresholds and settings come from `tune`, and figures from `test`."""

    fit: tuple[Case, ...]
    tune: tuple[Case, ...]
    test: tuple[Case, ...]
    classes: tuple[str, ...]
    label_kind: LabelKind
    fingerprints: Mapping[Case, str]
    sources: Mapping[Case, Dataset]
    left_out: tuple[str, ...]

    def target(self, label: str | None) -> float:
        """Return 1 for the positive class and 0 for the negative one."""
        return float(label == self.classes[1])

    def require_classes(self) -> tuple[str, str]:
        """Return the two classes, or say why these cases cannot teach a classifier."""
        present = sorted({case.label for case in self.fit if case.label})
        if len(self.classes) != 2 or len(present) != 2:
            raise DataError(
                f"Training needs cases of exactly two classes, and found: {', '.join(present) or 'none'}."
                + " Merge or choose them with --class." * (len(self.classes) > 2)
            )
        return self.classes[0], self.classes[1]

    def summary(self) -> str:
        counts = (
            f"{len(self.fit)} images to fit, {len(self.tune)} for thresholds, {len(self.test)} to report on"
        )
        return "\n".join([*(f"  left out: {reason}" for reason in self.left_out), counts])


def for_each(cases: Sequence[Case], make: Callable[[Case], Made], title: str) -> list[Made]:
    """Return `make(case)` for each case, on all cores and with progress."""
    with ThreadPoolExecutor(4) as pool:
        return list(tqdm(pool.map(make, cases), title, len(cases), unit="image", mininterval=2, delay=1))


def split_cases(
    datasets: Sequence[Dataset],
    seed: int = 0,
    test_share: float = TEST_SHARE,
    fold: tuple[int, int] | None = None,
) -> Split:
    """Split each data set by itself, class by class, so that adding another leaves its split as it was.

    A data set's own test part is kept, less what has a twin or a patient in the rest. `fold` is (k, of n),
    counted from 0, and replaces the test part. Radiologists' grades are dropped where another data set has
    firmer labels.
    """
    sources = {case: dataset for dataset in datasets for case in dataset.cases}
    prints, left_out = read_fingerprints(list(sources))
    strata: dict[tuple[int, str | None], list[list[Case]]] = defaultdict(list)
    parts: tuple[list[Case], list[Case], list[Case]] = ([], [], [])
    patients: dict[Case, str] = {}
    for group in group_cases(prints, sources):
        if len(group) > 1:  # copies of a picture count as one patient in the intervals
            patients |= dict.fromkeys(group, group[0].patient or group[0].name)
        free = [case for case in group if fold or not case.held_back]
        if not free:
            parts[2].extend(group)
            continue
        left_out += [f"{case.name}: it has a twin in the training part" for case in group if case not in free]
        strata[id(sources[free[0]]), free[0].label].append(free)
    for groups in strata.values():
        groups.sort(key=lambda group: hashlib.sha256(f"{seed} {group[0].name}".encode()).digest())
        has_own_test = any(case.held_back for case in sources[groups[0][0]].cases)
        for part, chosen in zip(parts, _divide(groups, 0 if has_own_test else test_share, fold), strict=True):
            part.extend(case for group in chosen for case in group)

    teachers = _teachers(datasets)
    kept = {
        case: case if any(source is t for t in teachers) else _unlabelled(case)
        for case, source in sources.items()
    }
    kept |= {
        case: replace(kept[case], patient=name) for case, name in patients.items() if case.patient != name
    }
    fit, tune, test = (tuple(kept[case] for case in part) for part in parts)
    return Split(
        fit,
        tune,
        test,
        teachers[0].classes if teachers else (),
        teachers[0].label_kind if teachers else LabelKind.NONE,
        {kept[case]: mark for case, mark in prints.items()},
        {kept[case]: source for case, source in sources.items()},
        tuple(left_out),
    )


def _divide(
    groups: list[list[Case]], test_share: float, fold: tuple[int, int] | None
) -> tuple[Iterable[list[Case]], ...]:
    if fold:
        test = groups[fold[0] :: fold[1]]
        rest = [group for number, group in enumerate(groups) if number % fold[1] != fold[0]]
    else:
        count = round(len(groups) * test_share)
        test, rest = groups[:count], groups[count:]
    tuned = max(round(len(rest) * TUNE_SHARE), int(len(rest) > 2))
    return rest[tuned:], rest[:tuned], test


def read_fingerprints(cases: Sequence[Case]) -> tuple[dict[Case, str], list[str]]:
    """Return each case's fingerprint, and why the others do not open."""

    def read(case: Case) -> str | LoadError:
        try:
            return fingerprint(case.load())
        except LoadError as error:
            return error

    results = dict(zip(cases, for_each(cases, read, "reading"), strict=True))
    unreadable = [str(result) for result in results.values() if isinstance(result, LoadError)]
    return {case: result for case, result in results.items() if isinstance(result, str)}, unreadable


def group_cases(prints: Mapping[Case, str], sources: Mapping[Case, Dataset]) -> list[list[Case]]:
    """Join the cases that share a patient or a picture."""
    cases = list(prints)
    leaders = list(range(len(cases)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = index = leaders[leaders[index]]
        return index

    first_of_patient: dict[tuple[str, str], int] = {}
    links = twins(list(prints.values()), list(prints.values()))
    for index, case in enumerate(cases):
        if case.patient:
            links.append((first_of_patient.setdefault((sources[case].name, case.patient), index), index))
    for a, b in links:
        leaders[leader(a)] = leader(b)
    groups = defaultdict(list)
    for index, case in enumerate(cases):
        groups[leader(index)].append(case)
    return list(groups.values())


def _teachers(datasets: Sequence[Dataset]) -> list[Dataset]:
    """Return the data sets whose labels are learnt."""
    labelled = [dataset for dataset in datasets if dataset.classes]
    teachers = [dataset for dataset in labelled if dataset.label_kind is not LabelKind.GRADES] or labelled
    if len({dataset.classes for dataset in teachers}) > 1:
        found = "; ".join(f"{dataset.name} has {', '.join(dataset.classes)}" for dataset in teachers)
        raise DataError(f"The data sets name different classes: {found}.")
    # The card may claim no more than the least certain labels allow.
    return sorted(teachers, key=lambda dataset: -list(LabelKind).index(dataset.label_kind))


def _unlabelled(case: Case) -> Case:
    return replace(case, label=None, regions=tuple(replace(region, label=None) for region in case.regions))
