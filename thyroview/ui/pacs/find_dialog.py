"""Find studies in an archive, and open a study or a series."""

import datetime
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QDialog, QLineEdit, QTreeWidget, QTreeWidgetItem

from thyroview.pacs.matches import Matches, Query, SeriesMatch, StudyMatch
from thyroview.pacs.nodes import Node, PacsError
from thyroview.pacs.transfers import Retrieval
from thyroview.ui.pacs.activity import Activity, NodeChoice
from thyroview.ui.pacs.downloads import Downloads
from thyroview.ui.pacs.settings_page import is_set_up
from thyroview.ui.widgets import button, column, counted, fit_to_screen, row, titled
from thyroview.ui.workspace import Level, Workspace

_DAYS_BACK = {"Any time": None, "Today": 0, "Last 7 days": 7, "Last 30 days": 30, "Last year": 365}
_COLUMNS = {
    "Patient": 230,
    "ID": 110,
    "Born": 95,
    "Date": 95,
    "Modality": 80,
    "Objects": 65,
    "Accession": 105,
}


def find(workspace: Workspace, downloads: Downloads, same_patient: bool = False) -> None:
    patient_id = workspace.series.patient.id if same_patient and workspace.series else ""
    if same_patient and not patient_id:
        raise PacsError("These images have no patient ID to search by.")
    if is_set_up(workspace):
        dialog = FindDialog(workspace, downloads)
        dialog.open()
        if patient_id:
            dialog.patient_id.setText(patient_id)
            dialog.search()


class _Row(QTreeWidgetItem):
    """A study, or one of its series, with the archive that listed it."""

    def __init__(self, node: Node, study: StudyMatch, series: SeriesMatch | None = None) -> None:
        patient, exam = study.patient, study.study
        cells: list[object] = [patient.display_name, patient.id, patient.birth_date, exam.date]
        cells += [study.modalities, study.instances, exam.accession_number, exam.description]
        if series:
            cells = [f"Series {series.number or ''}", "", "", "", series.modality, series.instances, ""]
            cells.append(series.description)
        super().__init__([str(cell or "") for cell in cells])
        self.node, self.study, self.series = node, study, series
        if not series:
            self.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)


class FindDialog(QDialog):
    def __init__(self, workspace: Workspace, downloads: Downloads) -> None:
        super().__init__(workspace.window)
        self._workspace, self._downloads = workspace, downloads
        self.setWindowTitle("Find in the PACS")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        workspace.closing.connect(self.reject)
        self.archive = NodeChoice(workspace)
        self.name = QLineEdit(placeholderText="Family, Given")
        self.patient_id, self.accession = QLineEdit(), QLineEdit()
        self.when, self.modality = QComboBox(), QComboBox()
        self.when.addItems(list(_DAYS_BACK))
        self.modality.addItems(["Any", "US", "CT"])
        for line in (self.name, self.patient_id, self.accession):
            line.returnPressed.connect(self.search)
        self.results = QTreeWidget()
        self.results.setUniformRowHeights(True)
        self.results.setExpandsOnDoubleClick(False)
        self.results.setHeaderLabels([*_COLUMNS, "Description"])
        for index, width in enumerate(_COLUMNS.values()):
            self.results.setColumnWidth(index, width)
        self.results.itemExpanded.connect(self._list_series)
        self.results.itemActivated.connect(self.retrieve)
        self.results.itemSelectionChanged.connect(self._enable)
        self.activity = Activity()
        self.activity.busy_changed.connect(self._enable)
        self._search, self._open = button("Search", self.search), button("Open", self.retrieve, "primary")
        captions = ("Archive", "Name", "Patient ID", "Accession", "Date", "Modality")
        fields = (self.archive, self.name, self.patient_id, self.accession, self.when, self.modality)
        terms = row(*map(titled, captions, fields), spacing=10)
        terms.addWidget(self._search, alignment=Qt.AlignmentFlag.AlignBottom)
        footer = row(self.activity, button("Close", self.reject), self._open, spacing=10)
        footer.setStretch(0, 1)
        self.setLayout(column(terms, self.results, footer, spacing=10, margin=14))
        fit_to_screen(self, 1040, 600)
        self.name.setFocus()
        self._enable()

    def search(self) -> None:
        if self.activity.busy:
            return
        days, node = _DAYS_BACK[self.when.currentText()], self.archive.node
        query = Query(
            self.name.text(),
            self.patient_id.text(),
            self.accession.text(),
            self.modality.currentText() if self.modality.currentIndex() else "",
            None if days is None else datetime.date.today() - datetime.timedelta(days),
        )
        self.results.clear()
        self.activity.run(
            node, "Searching…", lambda pacs: pacs.find_studies(query), partial(self._show_studies, node)
        )

    def retrieve(self) -> None:
        chosen = self.results.currentItem()
        if isinstance(chosen, _Row):
            study, series, progress = chosen.study, chosen.series, self.activity.progress
            folder = self._downloads.folder_for(
                study.study.uid, study.patient.id, series.uid if series else ""
            )
            self.activity.run(
                chosen.node,
                "Retrieving…",
                lambda pacs: pacs.retrieve(study, folder, series, progress),
                self._arrived,
            )

    def _show_studies(self, node: Node, matches: Matches[StudyMatch]) -> None:
        self.results.addTopLevelItems([_Row(node, study) for study in matches.found])
        count = len(matches.found)
        said = f"{count:,} {'study' if count == 1 else 'studies'}." if count else "No study matches."
        self.activity.say(f"{said} {matches.problem}".strip(), "warning" if matches.problem else "muted")
        if first := self.results.topLevelItem(0):
            self.results.setCurrentItem(first)
            self.results.setFocus()

    def _list_series(self, parent: _Row) -> None:
        def show(matches: Matches[SeriesMatch]) -> None:
            parent.addChildren([_Row(parent.node, parent.study, series) for series in matches.found])
            parent.setExpanded(bool(matches.found))
            said = matches.problem or f"{len(matches.found)} series in this study."
            self.activity.say(said, "warning" if matches.problem else "muted")

        if not parent.childCount():
            parent.setExpanded(False)
            study = parent.study
            self.activity.run(parent.node, "Listing series…", lambda pacs: pacs.find_series(study), show)

    def _arrived(self, retrieval: Retrieval) -> None:
        self._workspace.open([retrieval.files[0].parent])
        if retrieval.problem:
            self.activity.say(str(retrieval), "error")
            self._workspace.notify(str(retrieval), Level.WARNING)
        else:
            self._workspace.notify(f"Retrieved {counted(len(retrieval.files), 'object')}.")
            self.accept()

    def _enable(self) -> None:
        self._search.setEnabled(not self.activity.busy)
        self._open.setEnabled(not self.activity.busy and bool(self.results.selectedItems()))
