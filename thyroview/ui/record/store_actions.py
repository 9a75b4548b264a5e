"""The File menu's commands on the store as a whole: case files, backups and deleting a patient."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QDialog, QFileDialog, QListWidget, QWidget

from thyroview.errors import ThyroViewError
from thyroview.export.files import new_file, safe_name
from thyroview.findings import backup, casefile
from thyroview.findings.exam import Exam
from thyroview.findings.image import names_patient, person_of
from thyroview.findings.patients import delete_patient
from thyroview.imaging.series import Series
from thyroview.ui.record.dialogs import ExamList, ask_save_path, confirm, run_dialog, while_waiting
from thyroview.ui.record.fields import finish_typing
from thyroview.ui.widgets import button, column, counted, label, row
from thyroview.ui.workspace import Level, Workspace

_CASE_FILES = "ThyroView case"


def export_case(workspace: Workspace) -> None:
    assert workspace.series and workspace.frame
    finish_typing()
    exam = workspace.casebook.exam(workspace.series, workspace.frame)
    case, opened = casefile.gather_case(workspace.casebook.store, exam.patient_key), list(workspace.opened)
    name = safe_name(exam.patient.id or "case") + casefile.SUFFIX
    if not (
        chosen := ask_save_path(
            workspace.window, "Export case (keeps the patient’s identity)", name, _CASE_FILES
        )
    ):
        return

    def write() -> tuple[Path, int]:
        with new_file(chosen[0], replace=chosen[1]) as file, file.draft.open("wb") as stream:
            missing = casefile.write_case(case, opened, stream)
        return file.path, missing

    path, missing = while_waiting(workspace.window, "Writing the case file…", write)
    if missing:
        text = f"Saved {path} with all records, but without {counted(missing, 'moved image')}."
        workspace.notify(f"{text} Open them and export again to include them.", Level.WARNING)
    else:
        workspace.notify(f"Saved {path}. It holds the patient’s identity.")


def open_case(workspace: Workspace) -> None:
    name, _ = QFileDialog.getOpenFileName(
        workspace.window, "Import case", "", f"{_CASE_FILES} (*{casefile.SUFFIX})"
    )
    if name:
        workspace.open([Path(name)])


def import_case_file(workspace: Workspace, path: Path) -> None:
    """Add a case file's records to the store. Its images open like those of any ZIP."""
    case = casefile.read_case(path)
    differing = casefile.disagreements(workspace.casebook.store, case)
    question = f"This file and the store disagree on {counted(differing, 'record')}. Which should count?"
    prefer_file = bool(differing) and confirm(workspace.window, "Import case", question, "The file’s", "Mine")
    casefile.import_case(workspace.casebook, case, prefer_file=prefer_file)
    patients = "; ".join(dict.fromkeys(exam.patient.describe() for exam in case.exams))
    workspace.notify(f"Imported {counted(len(case.exams), 'exam')} of {patients}.")


def back_up_now(workspace: Workspace) -> None:
    finish_typing()
    folder = workspace.casebook.store.folder
    path = while_waiting(workspace.window, "Backing up…", lambda: backup.back_up(folder))
    workspace.notify(f"Backed up to {path}.")


def restore_backup(workspace: Workspace) -> None:
    store = workspace.casebook.store
    if not (backups := backup.list_backups(store.folder)):
        raise ThyroViewError("There is no backup yet.")
    rows = QListWidget()
    rows.addItems([_describe_backup(path) for path in backups])
    rows.setCurrentRow(0)
    advice = "Every patient’s records go back to that moment. What is stored now is backed up first."
    if not _pick(workspace, "Restore a backup", advice, rows, "Restore", lambda: True):
        return
    previous = backup.restore(store, backups[rows.currentRow()])
    workspace.select(None)
    workspace.casebook.clear_history()
    workspace.notify(f"Restored. What was stored until now is in {previous}.")


def delete_a_patient(workspace: Workspace) -> None:
    store = workspace.casebook.store
    exams = ExamList(store)
    advice = "Choose any exam of the patient. Image files, exports and the PACS are not touched."
    if not _pick(workspace, "Delete a patient", advice, exams, "Delete…", lambda: exams.chosen is not None):
        return
    chosen = exams.chosen
    assert chosen
    theirs = store.find(Exam, patient_key=chosen.patient_key)
    question = (
        f"Delete {chosen.patient.describe()}, with {counted(len(theirs), 'exam')}, from the store "
        "and all its backups?\n\nThis cannot be undone."
    )
    if not confirm(workspace.window, "Delete a patient", question, "Delete for good"):
        return
    workspace.select(None)
    workspace.close(_naming(workspace, theirs))  # or the next proposal would store the patient again
    if unsearched := delete_patient(workspace.casebook, chosen.patient_key):
        text = "The patient is deleted, but may remain in copies that could not be searched."
        workspace.notify(text, Level.WARNING, "\n".join(map(str, unsearched)))
    else:
        workspace.notify("The patient is deleted from the store and its backups.")


def _naming(workspace: Workspace, exams: list[Exam]) -> list[Series]:
    """Return the open series whose files name the patient of these exams."""
    keys, ids = {exam.patient.key for exam in exams} - {None}, {exam.id for exam in exams}
    return [
        series
        for series in filter(names_patient, workspace.opened)
        if person_of(series).key in keys
        or any(image.exam_id in ids for image in workspace.casebook.images(series).values())
    ]


def _describe_backup(path: Path) -> str:
    """Read the name: deleting a patient changes the file's own time."""
    day, _, rest = path.stem.partition("_")
    return f"{day} {rest[:5].replace('-', ':')}  ·  {rest.partition('_')[2].replace('-', ' ')}"


def _pick(
    workspace: Workspace, title: str, advice: str, choices: QWidget, action: str, ready: Callable[[], bool]
) -> bool:
    dialog = QDialog(workspace.window)
    dialog.setWindowTitle(title)
    proceed = button(action, lambda: dialog.accept() if ready() else None, "primary")
    buttons = row(None, button("Cancel", dialog.reject), proceed)
    dialog.setLayout(column(label(advice), choices, buttons, spacing=10, margin=16))
    dialog.resize(560, 420)
    return run_dialog(dialog)
