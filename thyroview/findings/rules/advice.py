"""From a category and a size to FNA and follow-up advice. Thresholds apply to sizes as printed."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from thyroview.findings.exam import System, printed
from thyroview.findings.rules.categories import Category

ADULT_AGE = 18
MOST_BIOPSIED = 2
MOST_FOLLOWED = 4


class Action(Enum):
    FNA = auto()
    CONSIDER_FNA = auto()
    FOLLOW = auto()
    ULTRASOUND = auto()
    NOTHING = auto()
    UNDECIDED = auto()
    """The rules give no advice. This never means that nothing is needed."""


@dataclass(frozen=True)
class Advice:
    action: Action
    text: str


_ACR = {  # level: FNA from, follow from, when
    3: (25, 15, "at 1, 3 and 5 years"),
    4: (15, 10, "at 1, 2, 3 and 5 years"),
    5: (10, 5, "yearly for 5 years"),
}
_FNA_ABOVE = {3: 20, 4: 15, 5: 10}  # EU-TIRADS and K-TIRADS
_ATA_FNA_FROM = {2: 20, 3: 15, 4: 10, 5: 10}
_NO_SIZE = Advice(Action.UNDECIDED, "No size in millimetres, so no size-based advice.")
_CHILD = Advice(Action.UNDECIDED, "Size thresholds are for adults, so no size-based advice.")
_ASK_AGE = Advice(Action.UNDECIDED, "The advice depends on the patient's age, which is not recorded.")


def advise(category: Category, size_mm: float | None, age: int | None) -> Advice:
    """Advise on one nodule by its largest diameter. With an unknown age, see `if_adult`."""
    if category.pending:
        return Advice(Action.UNDECIDED, category.pending)
    if category.level is None:
        return Advice(Action.UNDECIDED, "Fits no pattern: FNA is at the clinician's judgement.")
    if age is not None and age < ADULT_AGE:
        return _CHILD
    if category.level <= (1 if category.system is System.ATA else 2):
        wording = {System.ACR: "No FNA or follow-up.", System.K: "No routine biopsy."}
        return Advice(Action.NOTHING, wording.get(category.system, "No FNA."))
    if size_mm is None:
        return _NO_SIZE
    rule = {System.ACR: _acr, System.EU: _eu, System.K: _korean, System.ATA: _ata}[category.system]
    return rule(category.level, printed(size_mm))


def if_adult(advice: Advice, age: int | None) -> Advice:
    """Make advice conditional while the patient might be a child."""
    if age is not None or advice.action is Action.UNDECIDED:
        return advice
    return replace(advice, text=f"Age not recorded. For an adult: {advice.text}")


def _acr(level: int, size: float) -> Advice:
    fna, follow, when = _ACR[level]
    if size >= fna:
        return Advice(Action.FNA, f"FNA recommended ({fna} mm or more).")
    if size >= follow:
        return Advice(Action.FOLLOW, f"Follow-up ultrasound {when} (FNA from {fna} mm).")
    return Advice(Action.NOTHING, f"No FNA or follow-up (below {follow} mm).")


def _eu(level: int, size: float) -> Advice:
    limit = _FNA_ABOVE[level]
    if size > limit:
        return Advice(Action.FNA, f"FNA recommended (above {limit} mm).")
    if level == 5:
        return Advice(Action.CONSIDER_FNA, f"Active surveillance or FNA ({limit} mm or less).")
    return Advice(Action.NOTHING, f"No FNA ({limit} mm or less).")


def _korean(level: int, size: float) -> Advice:
    limit = _FNA_ABOVE[level]
    if size > limit:
        return Advice(Action.FNA, f"Biopsy recommended (above {limit} mm).")
    if level == 4 and size > 10:
        return Advice(Action.CONSIDER_FNA, "Biopsy at the clinician's choice (threshold 10 to 15 mm).")
    if level == 5 and size >= 5:
        return Advice(Action.CONSIDER_FNA, "Consider biopsy if beside the trachea or recurrent nerve.")
    return Advice(Action.NOTHING, f"No biopsy ({10 if level == 4 else limit} mm or less).")


def _ata(level: int, size: float) -> Advice:
    limit = _ATA_FNA_FROM[level]
    if size < limit:
        return Advice(Action.NOTHING, f"No FNA (below {limit} mm).")
    if level == 2:
        return Advice(Action.CONSIDER_FNA, f"Consider FNA ({limit} mm or more).")
    return Advice(Action.FNA, f"FNA recommended ({limit} mm or more).")


def limit_acr(ranked: list[Advice]) -> list[Advice]:
    """Keep FNA for two nodules and follow-up for four. `ranked` runs by points, then size, from the most."""
    limited, biopsied, followed = [], 0, 0
    for advice in ranked:
        biopsied += advice.action is Action.FNA
        if advice.action is Action.FNA and biopsied <= MOST_BIOPSIED:
            limited.append(advice)
            continue
        if advice.action is Action.FNA:
            advice = Advice(Action.FOLLOW, "Follow-up ultrasound.")
            reason = "Meets the FNA threshold, but two nodules rank higher. "
        else:
            reason = ""
        followed += advice.action is Action.FOLLOW
        if advice.action is Action.FOLLOW and followed > MOST_FOLLOWED:
            advice = Advice(Action.NOTHING, "Meets the follow-up threshold, but four others are followed.")
        limited.append(replace(advice, text=reason + advice.text))
    return limited


def advise_incidental(
    size_mm: float | None, age: int | None, *, warning_signs: bool | None, limited_life: bool | None
) -> Advice:
    """Apply the ACR 2015 rule for a nodule found on CT, by its largest axial diameter.

    `warning_signs` is local invasion, abnormal nodes or clinical risk factors. None is unanswered.
    """
    if warning_signs:
        return Advice(
            Action.ULTRASOUND, "Ultrasound at any size (invasion, abnormal nodes or clinical risk)."
        )
    if age is not None and age < ADULT_AGE:
        return _CHILD
    advice = _by_size_and_age(size_mm, age)
    if limited_life:
        advice = Advice(Action.NOTHING, "No work-up (limited life expectancy).")
    if advice.action is Action.NOTHING and warning_signs is None:
        return Advice(Action.UNDECIDED, "Unanswered: local invasion, neck nodes or clinical risk factors.")
    if advice.action is Action.ULTRASOUND and limited_life is None:
        return replace(advice, text=f"{advice.text[:-1]}, unless life expectancy is limited.")
    return advice


def _by_size_and_age(size_mm: float | None, age: int | None) -> Advice:
    if size_mm is None:
        return _NO_SIZE
    size = printed(size_mm)
    if age is None and 10 <= size < 15:
        return _ASK_AGE
    limit = 10 if (size < 10 if age is None else age < 35) else 15
    if size >= limit:
        return Advice(Action.ULTRASOUND, f"Thyroid ultrasound recommended ({limit} mm or more).")
    return Advice(Action.NOTHING, f"No further work-up (below {limit} mm).")
