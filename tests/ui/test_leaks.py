import gc
import multiprocessing
import threading
import weakref

from PySide6.QtWidgets import QApplication

from tests.ui.driver import scan_file


def test_studies_opened_and_closed_leave_nothing_behind(start, probe, tmp_path):
    """The `start` fixture also checks that closing the window ends every thread and process."""
    user, counts, opened = start(), [], []
    for number in range(8):
        user.open(scan_file(tmp_path / f"{number}.dcm", number, PatientID=f"SIM-{number}"))
        opened += [weakref.ref(user.workspace.series), weakref.ref(user.workspace.frame)]
        user.see("Proposed")
        user.press("Return")
        user.see("Features")
        user.press("Ctrl+W")
        user.rest()
        gc.collect()
        widgets = len(QApplication.allWidgets())
        counts.append((widgets, threading.active_count(), len(multiprocessing.active_children())))
    assert counts[-1] == counts[4]  # by then the recent list is full
    assert user.casebook.undo_title is None
    assert not any(reference() for reference in opened[:-2])
