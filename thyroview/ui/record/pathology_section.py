"""A nodule's biopsy or ablation, cytology and histology."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCompleter

from thyroview.findings.exam import Cytology, Treatment
from thyroview.findings.summary import NoduleSummary, Summary
from thyroview.ui.record.chips import Choice
from thyroview.ui.record.fields import Line
from thyroview.ui.record.forms import NoduleForm
from thyroview.ui.widgets import column, label
from thyroview.ui.workspace import Workspace

_DIAGNOSES = (
    "benign",
    "malignant",
    "follicular nodular disease",
    "follicular adenoma",
    "oncocytic adenoma",
    "thyroiditis",
    "NIFTP",
    "papillary carcinoma",
    "follicular carcinoma",
    "oncocytic carcinoma",
    "medullary carcinoma",
    "anaplastic carcinoma",
)


class PathologySection(NoduleForm):
    def __init__(self, workspace: Workspace, nodule_id: str) -> None:
        super().__init__(workspace, nodule_id)
        treatments = {each: each.capitalize() for each in Treatment}
        self.treatment = Choice(
            "Procedure", treatments, lambda value: self.set("Set procedure", treatment=value)
        )
        numerals = {each: each.split()[1].rstrip(",") for each in Cytology}
        self.cytology = Choice("Cytology", numerals, lambda value: self.set("Set cytology", cytology=value))
        self._meaning = label(role="muted")
        self.histology = Line(
            "Histology", lambda text: self.set("Set histology", histology=text), "Diagnosis"
        )
        # The same words for the same diagnosis matter, because they become class names in training.
        used = [
            text for (text,) in self.casebook.store.execute("SELECT DISTINCT histology FROM nodules") if text
        ]
        completer = QCompleter(sorted({*_DIAGNOSES, *used}), self.histology)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        self.histology.setCompleter(completer)
        self.setLayout(
            column(
                label("Procedure done", "caption"),
                self.treatment,
                label("Cytology (Bethesda)", "caption"),
                self.cytology,
                self._meaning,
                label("Histology", "caption"),
                self.histology,
                label("Any of these holds the guideline’s advice for review.", "muted"),
                spacing=3,
            )
        )

    def display(self, summary: Summary, own: NoduleSummary) -> None:
        self.treatment.show_value(own.nodule.treatment)
        self.cytology.show_value(own.nodule.cytology)
        self._meaning.setText(own.nodule.cytology or "")
        self._meaning.setVisible(own.nodule.cytology is not None)
        self.histology.show_value(own.nodule.histology)
