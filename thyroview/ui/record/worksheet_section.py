"""The worksheet, the four systems' categories and the advice; on CT, the incidental-nodule questions."""

from dataclasses import replace
from functools import partial
from typing import Any

from PySide6.QtWidgets import QGridLayout, QWidget

from thyroview.findings.exam import NodeStatus, System
from thyroview.findings.rules.advice import Action
from thyroview.findings.summary import INCIDENTAL_RULE, NoduleSummary, Summary
from thyroview.findings.worksheet import Composition, Echogenicity, Focus, Margin, Shape
from thyroview.ui.record.chips import Chips, Choice, yes_or_no
from thyroview.ui.record.fields import Line, OwnWords
from thyroview.ui.record.forms import NoduleForm
from thyroview.ui.widgets import column, label, row, tooltip
from thyroview.ui.workspace import Workspace

_FEATURES: dict[str, dict[Any, str]] = {
    "composition": {
        Composition.SOLID: "Solid",
        Composition.MIXED: "Mixed",
        Composition.CYSTIC: "Cystic",
        Composition.SPONGIFORM: "Spongiform",
        Composition.MOSTLY_SPONGIFORM: "Mostly spongiform",
        Composition.CALCIFIED: "Calcified",
        Composition.UNDETERMINED: "Unclear",
    },
    "echogenicity": {
        Echogenicity.ANECHOIC: "Anechoic",
        Echogenicity.HYPERECHOIC: "Hyperechoic",
        Echogenicity.ISOECHOIC: "Isoechoic",
        Echogenicity.HYPOECHOIC: "Hypoechoic",
        Echogenicity.VERY_HYPOECHOIC: "Very hypoechoic",
        Echogenicity.UNDETERMINED: "Unclear",
    },
    "shape": {Shape.WIDER: "Wider", Shape.ROUND: "Round", Shape.TALLER: "Taller-than-wide"},
    "margin": {
        Margin.SMOOTH: "Smooth",
        Margin.ILL_DEFINED: "Ill-defined",
        Margin.LOBULATED: "Lobulated",
        Margin.IRREGULAR: "Irregular",
        Margin.EXTRATHYROIDAL: "Extrathyroidal",
        Margin.UNDETERMINED: "Unclear",
    },
}
_FOCI = {
    None: "None",
    Focus.PUNCTATE: "Punctate",
    Focus.MACROCALCIFICATION: "Macro",
    Focus.COMET_TAIL: "Comet-tail",
    Focus.PERIPHERAL: "Peripheral",
    Focus.EXTRUDING_RIM: "Rim, extruding tissue",
}
_ACTIONS = {
    Action.FNA: "FNA",
    Action.CONSIDER_FNA: "consider FNA",
    Action.FOLLOW: "follow",
    Action.NOTHING: "no FNA",
}
NODES = {NodeStatus.NORMAL: "Normal", NodeStatus.SUSPICIOUS: "Suspicious"}
AGE_PATTERN = r"(1[01]\d|\d{0,2})"


class WorksheetSection(NoduleForm):
    def __init__(self, workspace: Workspace, nodule_id: str) -> None:
        super().__init__(workspace, nodule_id)
        self.questions = _CtQuestions(self) if self.on_ct else _Features(self)
        self.age = Line(
            "Age",
            lambda text: self.set_exam("Set age", age_years=int(text) if text else None),
            pattern=AGE_PATTERN,
        )
        self._age_row = QWidget()
        self._age_row.setLayout(row(label("Patient’s age, years", "warning", wrap=False), self.age))
        self._advice_caption = label(role="caption")
        self.advice = OwnWords(
            "Advice", lambda text, basis: self.set("Edit advice", advice=text, advice_basis=basis), 3
        )
        self.setLayout(column(self.questions, self._age_row, self._advice_caption, self.advice, spacing=4))

    def display(self, summary: Summary, own: NoduleSummary) -> None:
        self.questions.display(summary, own)
        self._age_row.setVisible(summary.exam.age is None or self.age.hasFocus())
        self.age.show_value("" if summary.exam.age is None else str(summary.exam.age))
        source = "your own" if own.nodule.advice else INCIDENTAL_RULE if self.on_ct else summary.exam.system
        self._advice_caption.setText(f"Advice ({source})")
        self.advice.show_value(own.nodule.advice, own.guideline.text, own.advice_outdated)


class _Features(QWidget):
    def __init__(self, form: NoduleForm) -> None:
        super().__init__()
        self._form = form
        self.choices = {
            name: Choice(name.capitalize(), options, partial(self._answer, name))
            for name, options in _FEATURES.items()
        }
        self.foci = Chips("Echogenic foci", _FOCI, self._toggle_focus)
        self.eccentric = Choice(
            "Solid part",
            {False: "Not eccentric", True: "Eccentric solid part"},
            partial(self._answer, "eccentric_solid_part"),
        )
        self._captions = {name: label(name.capitalize(), "caption") for name in _FEATURES}
        self.doubt = label(role="warning")
        self.results = {system: label() for system in System}
        layout, results = column(spacing=3), QGridLayout()
        for name, choice in self.choices.items():
            layout.addWidget(self._captions[name])
            layout.addWidget(choice)
        layout.insertWidget(2, self.eccentric)
        for widget in (label("Echogenic foci", "caption"), self.foci, self.doubt):
            layout.addWidget(widget)
        for line, (system, result) in enumerate(self.results.items()):
            results.addWidget(label(system, "muted", wrap=False), line, 0)
            results.addWidget(result, line, 1)
        results.setColumnStretch(1, 1)
        results.setHorizontalSpacing(10)
        results.setContentsMargins(0, 6, 0, 4)
        layout.addLayout(results)
        self.setLayout(layout)

    def display(self, summary: Summary, own: NoduleSummary) -> None:
        sheet = own.visit.worksheet
        for name, choice in self.choices.items():
            choice.show_value(getattr(sheet, name))
        suggested = sheet.shape and not own.nodule.worksheet.shape
        self._captions["shape"].setText("Shape (from the transverse outline)" if suggested else "Shape")
        self.foci.show_ticked(() if sheet.foci is None else sheet.foci or [None])
        self.eccentric.setVisible(sheet.composition is Composition.MIXED)
        self.eccentric.show_value(sheet.eccentric_solid_part)
        self.doubt.setText(own.doubt)
        self.doubt.setVisible(bool(own.doubt))
        for system, result in self.results.items():
            category, advice = own.categories[system], own.by_system[system]
            points = "" if category.points is None else f"{category.points} points"
            # A conditional or provisional "no FNA" must not be shortened into a plain one.
            settled = summary.exam.age is not None and not own.sizes.provisional
            action = _ACTIONS.get(advice.action, "") if settled else ""
            result.setText(", ".join(filter(None, [category.name, points, action])))
            result.setToolTip(tooltip(advice.text))

    def _answer(self, name: str, value: Any) -> None:
        self._form.change(
            "Edit worksheet",
            lambda nodule: replace(nodule, worksheet=replace(nodule.worksheet, **{name: value})),
        )

    def _toggle_focus(self, focus: Focus | None) -> None:
        ticked = frozenset(each for each, chip in self.foci.chips.items() if each and chip.isChecked())
        if focus is None:
            self._answer("foci", frozenset() if self.foci.chips[None].isChecked() else None)
        else:
            self._answer("foci", ticked or None)


class _CtQuestions(QWidget):
    def __init__(self, form: NoduleForm) -> None:
        super().__init__()
        self.invasive = yes_or_no("Local invasion", lambda value: form.set("Edit worksheet", invasive=value))
        self.nodes = Choice(
            "Neck nodes",
            NODES,
            lambda value: form.set_exam("Set nodes", nodes=value or NodeStatus.NOT_ASSESSED),
        )
        self.risk = yes_or_no(
            "Clinical risk factors", lambda value: form.set_exam("Edit exam", clinical_risk=value)
        )
        self.limited = yes_or_no(
            "Limited life expectancy", lambda value: form.set_exam("Edit exam", limited_life_expectancy=value)
        )
        choices = (self.invasive, self.nodes, self.risk, self.limited)
        parts = [part for each in choices for part in (label(each.accessibleName(), "caption"), each)]
        self.setLayout(column(*parts, spacing=3))

    def display(self, summary: Summary, own: NoduleSummary) -> None:
        self.invasive.show_value(own.nodule.invasive)
        self.nodes.show_value(summary.exam.nodes)
        self.risk.show_value(summary.exam.clinical_risk)
        self.limited.show_value(summary.exam.limited_life_expectancy)
