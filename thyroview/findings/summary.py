"""An exam as a clinician reads it: each nodule's sizes, categories, growth and advice, and an impression.

A model's score has no part in any of it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from thyroview.findings.exam import Exam, NodeStatus, Nodule, System, printed
from thyroview.findings.followup import Visit, timeline, visit_of
from thyroview.findings.reading import Reader
from thyroview.findings.rules.advice import Action, Advice, advise, advise_incidental, if_adult, limit_acr
from thyroview.findings.rules.categories import Category, categorize, doubt
from thyroview.findings.rules.growth import Growth, growth
from thyroview.findings.sizes import Sizes

INCIDENTAL_RULE = "ACR 2015 incidental nodule rule"
_HELD = Advice(Action.UNDECIDED, "Advice held for review after biopsy or ablation.")


@dataclass(frozen=True, eq=False)
class Comparison:
    earlier: Visit
    growth: Growth

    def describe(self) -> str:
        exam = self.earlier.exam
        on_ct = " on CT" if self.earlier.nodule.modality == "CT" else ""
        return f"Since {exam.date} ({self.earlier.sizes.describe()}{on_ct}): {self.growth.describe()}."


@dataclass(frozen=True, eq=False)
class NoduleSummary:
    """`categories` and `by_system` are empty on CT. `guideline` follows the exam's chosen system."""

    visit: Visit
    categories: Mapping[System, Category]
    by_system: Mapping[System, Advice]
    guideline: Advice
    comparisons: tuple[Comparison, ...]
    """With the last earlier visit, then with the first where that is another."""
    pathology: tuple[str, ...]
    """Biopsy, ablation, cytology and histology, of this visit and of earlier ones."""

    @property
    def nodule(self) -> Nodule:
        return self.visit.nodule

    @property
    def sizes(self) -> Sizes:
        return self.visit.sizes

    @property
    def advice_text(self) -> str:
        """The clinician's own advice, or else the guideline's."""
        return self.nodule.advice or self.guideline.text

    @property
    def advice_outdated(self) -> bool:
        """Whether the guideline's advice has changed since the clinician wrote their own."""
        return bool(self.nodule.advice) and self.nodule.advice_basis != self.guideline.text

    @property
    def doubt(self) -> str:
        return doubt(self.visit.worksheet) if self.categories else ""


@dataclass(frozen=True, eq=False)
class Summary:
    exam: Exam
    nodules: tuple[NoduleSummary, ...]

    def of(self, nodule_id: str) -> NoduleSummary | None:
        return next((each for each in self.nodules if each.nodule.id == nodule_id), None)

    @property
    def nodes(self) -> str:
        levels = self.exam.node_levels.strip() if self.exam.nodes is not NodeStatus.NOT_ASSESSED else ""
        return f"{self.exam.nodes} (level {levels})" if levels else self.exam.nodes

    @property
    def generated_impression(self) -> str:
        lines = [self._line(each) for each in self.nodules] or ["No nodule recorded."]
        if self.exam.nodes is NodeStatus.SUSPICIOUS:
            action = "ultrasound" if self.exam.modality == "CT" else "FNA of the node"
            lines.append(f"Neck nodes {self.nodes}: {action} recommended, whatever the nodule's size.")
        return "\n".join(lines)

    @property
    def impression(self) -> str:
        return self.exam.impression or self.generated_impression

    @property
    def impression_outdated(self) -> bool:
        return bool(self.exam.impression) and self.exam.impression_basis != self.generated_impression

    def _line(self, each: NoduleSummary) -> str:
        size, category = each.sizes.largest_mm, each.categories.get(self.exam.system)
        facts = [each.nodule.location or "side not set", f"{size:.1f} mm" if size else ""]
        facts.append(f"{category.system}: {category.name}" if category else INCIDENTAL_RULE)
        grown = [
            f"Significant growth since {c.earlier.exam.date}."
            for c in each.comparisons
            if c.growth.significant
        ]
        sentences = [f"{each.nodule.title} ({', '.join(filter(None, facts))}).", *grown[:1], each.advice_text]
        return " ".join(filter(None, [*sentences, each.doubt]))


def summarize(casebook: Reader, exam: Exam) -> Summary:
    """Apply the rules to an exam as it is stored now."""
    exam = casebook.store.get(Exam, exam.id) or exam
    visits = [visit_of(casebook, nodule) for nodule in casebook.nodules(exam.id)]
    earlier = {visit: _before(visit, timeline(casebook, visit.nodule)) for visit in visits}
    pathology = {visit: _pathology(visit, earlier[visit]) for visit in visits}
    held = {visit for visit in visits if pathology[visit]}
    scanned = [visit for visit in visits if visit.nodule.modality != "CT"]
    categories = {
        visit: {system: categorize(visit.worksheet, system) for system in System} for visit in scanned
    }
    advice = {
        visit: {
            system: advise(found, visit.sizes.largest_mm, exam.age)
            for system, found in categories[visit].items()
        }
        for visit in scanned
    }
    ranked = sorted(
        (visit for visit in scanned if visit not in held),
        key=lambda visit: (
            -(categories[visit][System.ACR].points or 0),
            -printed(visit.sizes.largest_mm or 0),
        ),
    )
    for visit, limited in zip(
        ranked, limit_acr([advice[visit][System.ACR] for visit in ranked]), strict=True
    ):
        advice[visit][System.ACR] = _with_risen_level(limited, categories[visit][System.ACR], earlier[visit])
    summaries = []
    for visit in visits:
        by_system = {system: _qualified(each, visit) for system, each in advice.get(visit, {}).items()}
        guideline = by_system.get(exam.system) or _qualified(_incidental(visit), visit)
        if visit in held:
            by_system, guideline = dict.fromkeys(by_system, _HELD), _HELD
        dated = [
            each for each in earlier[visit] if each.exam.date and exam.date and each.exam.date < exam.date
        ]
        comparisons = tuple(
            Comparison(each, growth(each.sizes.axes, visit.sizes.axes))
            for each in dict.fromkeys(dated[-1:] + dated[:1])
        )
        summaries.append(
            NoduleSummary(
                visit, categories.get(visit, {}), by_system, guideline, comparisons, pathology[visit]
            )
        )
    return Summary(exam, tuple(summaries))


def _before(visit: Visit, visits: list[Visit]) -> list[Visit]:
    """Return the other visits that are not known to be later."""
    today = visit.exam.date
    return [
        each
        for each in visits
        if each.nodule.id != visit.nodule.id and not (today and each.exam.date and each.exam.date > today)
    ]


def _pathology(visit: Visit, earlier: list[Visit]) -> tuple[str, ...]:
    lines = []
    for each in [visit, *reversed(earlier)]:
        nodule, when = each.nodule, "" if each is visit else f" (exam of {each.exam.date or 'unknown date'})"
        entries = {"Procedure": nodule.treatment, "Cytology": nodule.cytology, "Histology": nodule.histology}
        lines += [f"{name}{when}: {value}." for name, value in entries.items() if value]
    return tuple(lines)


def _with_risen_level(advice: Advice, category: Category, earlier: list[Visit]) -> Advice:
    levels = [categorize(visit.worksheet, System.ACR).level for visit in earlier if visit.exam.date]
    last = next(filter(None, reversed(levels)), None)
    if not (last and category.level and category.level > last) or advice.action is Action.FNA:
        return advice
    risen = f"Level has risen from TR{last}: rescan in 1 year."
    if advice.action is Action.NOTHING:
        return Advice(Action.FOLLOW, risen)
    return replace(advice, text=f"{advice.text} {risen}")


def _qualified(advice: Advice, visit: Visit) -> Advice:
    advice = if_adult(advice, visit.exam.age)
    if advice.action is not Action.UNDECIDED and visit.sizes.provisional:
        return replace(advice, text=f"{advice.text} Provisional: an axis is not measured.")
    return advice


def _incidental(visit: Visit) -> Advice:
    exam = visit.exam
    nodes = None if exam.nodes is NodeStatus.NOT_ASSESSED else exam.nodes is NodeStatus.SUSPICIOUS
    signs = (visit.nodule.invasive, nodes, exam.clinical_risk)
    return advise_incidental(
        visit.sizes.largest_mm,
        exam.age,
        warning_signs=any(signs) or (None if None in signs else False),
        limited_life=exam.limited_life_expectancy,
    )
