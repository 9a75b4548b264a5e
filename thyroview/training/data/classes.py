"""Class names as people write them, and which class a score points to."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from thyroview.analysis.card import LabelKind
from thyroview.training.data.case import Case, DataError, Dataset

LOCAL = "Local cases"
_NO_LABEL = {
    "",
    "-",
    "–",
    "—",
    "?",
    "na",
    "n/a",
    "#n/a",
    "nan",
    "null",
    "none",
    "unknown",
    "unlabelled",
    "unlabeled",
}
_NEGATIVE = re.compile(
    r"\b(benign\w*|neg|negative|normal|adenomas?|fa|fta|smooth|low|no|non\w*|not|false|0)\b"
)
_POSITIVE = re.compile(
    r"\b(malign\w*|pos|positive|abnormal|carcinomas?|cancer|f?t?c|ptc|irregular|high|yes|true|m)\b"
)


def class_name(text: str) -> str | None:
    """Return a label in one spelling, or None where it says that there is none."""
    name = " ".join(unicodedata.normalize("NFKC", text).split()).casefold().rstrip(".")
    return None if name in _NO_LABEL else re.sub(r"^(\d+)[.,]0+$", r"\1", name)[:200]


def ordered(names: Iterable[str]) -> tuple[str, ...]:
    """Put the harmless classes first, by their words; others go by the alphabet."""

    def gravity(name: str) -> int:
        words = name.replace("_", " ")
        return 0 if _NEGATIVE.search(words) else 2 if _POSITIVE.search(words) else 1

    return tuple(sorted(set(names), key=lambda name: (gravity(name), name)))


def _gravest(case: Case, classes: Sequence[str]) -> Case:
    """A frame has the class of its gravest nodule."""
    labels = [region.label for region in case.regions if region.label]
    return replace(case, label=max(labels, key=classes.index)) if labels else case


def local_dataset(
    cases: Sequence[Case], left_out: Iterable[str], kind: LabelKind = LabelKind.SUPPLIED
) -> Dataset:
    """Gather a site's own cases. The name says nothing of where they lie, since it goes into cards."""
    classes = ordered(label for case in cases for label in _labels(case))
    labelled = tuple(_gravest(case, classes) for case in cases)
    return Dataset(LOCAL, "", kind if classes else LabelKind.NONE, classes, labelled, tuple(left_out))


def _labels(case: Case) -> list[str]:
    return [label for label in (case.label, *(region.label for region in case.regions)) if label]


def with_classes(dataset: Dataset, wanted: Sequence[str]) -> Dataset:
    """Rename, merge and order the classes. Each of `wanted` is `NAME` or `NAME=LABEL,LABEL`, negative first."""
    names = [class_name(text.partition("=")[0]) or "" for text in wanted]
    if len(wanted) != 2 or len(set(filter(None, names))) != 2:
        raise DataError("Give --class twice, with two names: the negative class, then the positive one.")
    renamed: dict[str | None, str] = {}
    for name, text in zip(names, wanted, strict=True):
        listed = text.partition("=")[2]
        for label in (name, class_name(listed), *map(class_name, listed.split(","))):
            if label and renamed.setdefault(label, name) != name:
                raise DataError(f"--class puts {label!r} in both classes.")
    if not dataset.classes:
        return dataset
    cases, dropped = [], Counter[str]()
    for case in dataset.cases:
        if other := [label for label in _labels(case) if label not in renamed]:
            dropped[other[0]] += 1
            continue
        regions = tuple(replace(region, label=renamed.get(region.label)) for region in case.regions)
        cases.append(_gravest(replace(case, label=renamed.get(case.label), regions=regions), names))
    if not any(case.label for case in cases):
        raise DataError(f"--class names none of the data's labels: {', '.join(dataset.classes)}.")
    reasons = (f"{count} images of {label!r}, which is in neither class" for label, count in dropped.items())
    return replace(dataset, classes=tuple(names), cases=tuple(cases), left_out=(*dataset.left_out, *reasons))
