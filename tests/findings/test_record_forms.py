"""The record's forms and commands, driven by mouse and keyboard on a workspace without viewports."""

from dataclasses import replace

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QFileDialog, QLabel, QPushButton, QVBoxLayout, QWidget

from tests.findings.builders import LAST_YEAR, PATIENT, PLAIN, ct, measured_nodule, oval, picture, study
from thyroview.findings.exam import Axes, Exam, Pole, Side, System
from thyroview.findings.marks import Plane
from thyroview.findings.worksheet import Composition, Focus, Margin, Worksheet
from thyroview.ui.record import store_actions, wiring
from thyroview.ui.record.dialogs import ExamList
from thyroview.ui.record.exam_page import ExamPage
from thyroview.ui.record.patient_dialog import PatientDialog
from thyroview.ui.record.report_dialog import ReportDialog
from thyroview.ui.workspace import Workspace


class Desk:
    def __init__(self, qtbot, casebook):
        self.qtbot, self.casebook, self.commands, self.notices = qtbot, casebook, [], []
        self.window = QWidget()
        QVBoxLayout(self.window)
        qtbot.addWidget(self.window)
        self.workspace = Workspace(self.window, casebook)
        self.workspace.command_added.connect(self.commands.append)
        self.workspace.noticed.connect(lambda text, *_: self.notices.append(text))
        casebook.add_listener(self.workspace.findings_changed.emit)
        wiring.install(self.workspace)
        self.window.show()

    def look_at(self, series, index=0):
        self.workspace.opened.append(series)
        self.workspace.activate(series, series[index])
        return series

    def draw(self, series, index, points):
        self.look_at(series, index)
        outline = self.casebook.add_outline(series, series[index], points)
        self.workspace.select(outline.nodule_id)
        return outline

    def run(self, key_or_text):
        next(each for each in self.commands if key_or_text in (*each.keys, each.text.replace("&", ""))).run()

    def place(self, widget):
        self.window.layout().addWidget(widget)
        widget.show()
        return widget

    def section(self, title, nodule_id):
        return self.place(
            next(each for each in self.workspace.card_sections if each.title == title).build(nodule_id)
        )

    def click(self, parent, *texts):
        for text in texts:
            self.qtbot.wait(1)  # a widget added to a form shows on the next turn
            (target,) = (
                each
                for each in parent.findChildren(QPushButton)
                if each.text() == text and not each.isHidden()
            )
            self.qtbot.mouseClick(target, Qt.MouseButton.LeftButton)

    def type(self, field, text, enter=True):
        field.selectAll()
        self.qtbot.keyClick(field, Qt.Key.Key_Delete)
        self.qtbot.keyClicks(field, text)
        if enter:
            self.qtbot.keyClick(field, Qt.Key.Key_Return)


@pytest.fixture
def desk(qtbot, casebook):
    desk = Desk(qtbot, casebook)
    yield desk
    casebook.remove_listener(desk.workspace.findings_changed.emit)


def test_from_two_outlines_to_a_pdf_in_two_keys_and_seven_clicks(desk, monkeypatch, tmp_path):
    series = study()
    nodule_id = desk.draw(series, 0, oval(100, 120)).nodule_id
    desk.run("X")
    desk.draw(series, 1, oval(160, 100))
    desk.run("Y")
    assert desk.workspace.nodule_id == nodule_id
    place, sheet = (desk.section(title, nodule_id) for title in ("Location and size", "Features and advice"))
    desk.qtbot.mouseClick(place.diagram, Qt.MouseButton.LeftButton, pos=QPoint(33, 22))
    desk.click(sheet, "Solid", "Hypoechoic", "Smooth", "None")
    assert sheet.questions.results[System.ACR].text() == "TR5, 7 points, FNA"
    dialog = ReportDialog(desk.workspace)
    dialog.show()
    desk.click(dialog, "Copy text")
    text = QGuiApplication.clipboard().text()
    assert "Nodule 1, right lobe, upper pole\n  Size: 12.0 × 10.0 × 16.0 mm" in text
    assert "taller-than-wide" in text
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "report"), ""))
    (tmp_path / "report.pdf").write_text("another report")
    desk.click(dialog, "Save PDF…")
    assert (tmp_path / "report.pdf").read_text() == "another report"
    assert (tmp_path / "report-2.pdf").read_bytes().startswith(b"%PDF")


def test_keys_assign_outlines_to_nodules_and_planes(desk):
    series = study(frames=5)
    outlines = []
    for index, key in enumerate(["X", "X", "Y", "Ctrl+Alt+1", "Ctrl+5"]):
        outlines.append(desk.draw(series, index, oval(50, 40)))
        desk.run(key)
    stored = [desk.casebook.mark(outline.id) for outline in outlines]
    across, along = Plane.TRANSVERSE, Plane.SAGITTAL
    assert [(desk.casebook.nodule(each.nodule_id).number, each.plane) for each in stored] == [
        (1, across),
        (2, across),
        (2, along),
        (1, along),
        (5, across),
    ]
    desk.run("I")
    assert desk.casebook.on_frame(series[4].key).image.key_image


def test_a_key_never_joins_an_outline_to_another_patients_nodule(desk):
    first = desk.draw(picture(1), 0, oval(50, 40))
    desk.run("X")
    second = desk.draw(picture(2), 0, oval(50, 40))
    desk.run("Y")
    assert desk.casebook.mark(second.id).nodule_id == second.nodule_id != first.nodule_id


def test_nothing_is_ticked_beforehand_and_a_second_click_unanswers(desk):
    nodule_id = desk.draw(study(), 0, oval(50, 90)).nodule_id
    sheet = desk.section("Features and advice", nodule_id)
    assert not any(chip.isChecked() for chip in sheet.findChildren(QPushButton))
    desk.click(sheet, "Mixed", "Irregular", "None", "Punctate", "Macro")
    foci = frozenset({Focus.PUNCTATE, Focus.MACROCALCIFICATION})
    assert desk.casebook.nodule(nodule_id).worksheet == Worksheet(
        Composition.MIXED, margin=Margin.IRREGULAR, foci=foci
    )
    desk.click(sheet, "Mixed", "Irregular", "Punctate", "Macro")
    assert desk.casebook.nodule(nodule_id).worksheet == Worksheet()
    desk.casebook.undo()
    assert sheet.questions.foci.chips[Focus.MACROCALCIFICATION].isChecked()


def test_typed_sizes_take_a_comma_and_refuse_nonsense(desk):
    nodule = measured_nodule(desk.casebook, desk.look_at(study()))
    place = desk.section("Location and size", nodule.id)
    desk.type(place.axes.lines[2], "18,5")
    for nonsense in ("1.2 cm", "-4", "nan"):
        desk.type(place.axes.lines[2], nonsense)
        assert nonsense in desk.notices[-1]
    assert (desk.casebook.nodule(nodule.id).typed, place.axes.lines[2].text()) == (Axes(length=18.5), "18.5")
    assert place.sizes.text().endswith("(typed)")
    for key in (Qt.Key.Key_Right, Qt.Key.Key_Down):
        desk.qtbot.keyClick(place.diagram, key)
    stored = desk.casebook.nodule(nodule.id)
    assert stored.side is Side.LEFT and stored.pole is Pole.LOWER


def test_own_advice_is_kept_flagged_when_outdated_and_can_be_dropped(desk):
    nodule = measured_nodule(desk.casebook, desk.look_at(study()), worksheet=PLAIN)
    sheet = desk.section("Features and advice", nodule.id)
    desk.type(sheet.advice.editor, "Rescan ", enter=False)
    desk.qtbot.waitUntil(lambda: desk.casebook.nodule(nodule.id).advice == "Rescan")
    assert sheet.advice.editor.toPlainText() == "Rescan "
    desk.click(sheet, "Punctate")
    assert any(
        "They now give: FNA" in each.text() and each.isVisible() for each in sheet.findChildren(QLabel)
    )
    desk.click(sheet, "Use the generated text")
    assert sheet.advice.editor.toPlainText().startswith("FNA recommended")


def test_half_typed_text_goes_to_the_patient_it_was_typed_for(desk):
    first, second = desk.look_at(study(1)), study(2, patient=replace(PATIENT, id="SIM-2"))
    page = desk.place(ExamPage(desk.workspace))
    desk.type(page.widget().indication, "Goitre", enter=False)
    desk.look_at(second)
    assert [desk.casebook.exam(each, each[0]).indication for each in (first, second)] == ["Goitre", ""]
    assert page.widget().indication.text() == ""
    assert "SIM-2" in page.widget().patient.text()


def test_follow_up_matches_shows_the_prior_and_plots(desk):
    before, shown = desk.look_at(study(1, date=LAST_YEAR)), []
    measured_nodule(desk.casebook, before, (8, 7, 9))
    nodule = measured_nodule(desk.casebook, desk.look_at(study(2), 1))
    desk.workspace.show_requested.connect(lambda *request: shown.append(request))
    section = desk.section("Follow-up", nodule.id)
    assert not section.plot.isVisible()
    desk.click(section, "Same nodule")
    desk.click(section, "Show beside", "Type a size from an earlier report")
    assert [(series.key, index, beside) for series, index, beside in shown] == [(before.key, 1, True)]
    desk.type(section.axes.lines[0], "6")
    desk.type(section.date, "2023-02-01")
    desk.click(section, "Add")
    assert [round(size) for _, size in section.plot.points] == [6, 9, 16]
    assert not section.plot.grab().isNull()


def test_ct_asks_the_incidental_questions(desk):
    nodule_id = desk.draw(ct([0, 2]), 0, oval(10, 10, 48, 48)).nodule_id
    sheet = desk.section("Features and advice", nodule_id)
    desk.click(sheet.questions.invasive, "Yes")
    assert sheet.advice.editor.toPlainText().startswith("Ultrasound at any size")


def test_pathology_is_recorded_and_holds_the_advice(desk):
    nodule = measured_nodule(desk.casebook, desk.look_at(study()), worksheet=PLAIN)
    section, sheet = (
        desk.section(title, nodule.id) for title in ("Biopsy and histology", "Features and advice")
    )
    desk.click(section, "IV")
    desk.type(section.histology, "xanthoma")
    stored = desk.casebook.nodule(nodule.id)
    assert (stored.cytology.name, stored.histology) == ("FOLLICULAR_NEOPLASM", "xanthoma")
    assert "held for review" in sheet.advice.editor.toPlainText()


def test_pictures_are_named_and_joined_through_the_dialog(desk):
    first, second = picture(1), picture(2)
    desk.draw(first, 0, oval(50, 40))
    dialog = PatientDialog(desk.workspace)
    for field, text in ((dialog.name, "SIMULATED, Typed"), (dialog.id, "T-1"), (dialog.date, "31/12/25")):
        desk.type(field, text, enter=False)
    desk.click(dialog, "Save")
    assert "not a date" in dialog.problem.text()
    desk.type(dialog.date, "2025-12-31", enter=False)
    desk.click(dialog, "Save")
    desk.draw(second, 0, oval(50, 40))
    dialog = PatientDialog(desk.workspace)
    desk.type(dialog.exams.search, "typed", enter=False)
    dialog.exams.rows.setCurrentRow(0)
    desk.click(dialog, "Add the picture to this exam")
    (exam,) = desk.casebook.store.find(Exam)
    assert (exam.patient.id, len(desk.casebook.nodules(exam.id))) == ("T-1", 2)


def test_backup_restore_case_file_and_deletion_from_the_menu(desk, monkeypatch, tmp_path):
    def pick_first(dialog):
        for exams in dialog.findChildren(ExamList):
            exams.rows.setCurrentRow(0)
        dialog.accept()

    monkeypatch.setattr(QDialog, "exec", pick_first)
    monkeypatch.setattr(store_actions, "confirm", lambda *_: True)
    for name in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, name, lambda *_: (str(tmp_path / "one.thyrocase"), ""))
    outline = desk.draw(study(), 0, oval(50, 40))
    desk.run("Back up now")
    desk.run("Export case file…")
    desk.casebook.remove_nodule(outline.nodule_id)
    desk.run("Restore a backup…")
    assert desk.casebook.mark(outline.id)
    desk.run("Delete a patient…")
    assert desk.casebook.store.find(Exam) == []
    desk.workspace.open_requested.connect(
        lambda paths: store_actions.import_case_file(desk.workspace, paths[0])
    )
    desk.run("Import case file…")
    assert desk.casebook.mark(outline.id)
