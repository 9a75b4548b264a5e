"""Where retrieved files wait: in the user's private folder, and only while their window is open.

Findings are tied to an image's content, so they come back when a study is retrieved again.
"""

import secrets
import shutil
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject

from thyroview.home import user_folder
from thyroview.imaging.identity import label_of
from thyroview.ui.workspace import Workspace


class Downloads(QObject):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        root = user_folder() / "retrieved"
        self._folder = root / secrets.token_hex(8)
        self._lock = _lock_of(self._folder)
        workspace.closing.connect(self._erase)
        for left in root.glob("*/"):
            lock = _lock_of(left)
            if left.is_dir() and lock.tryLock(0):  # Its window was killed.
                shutil.rmtree(left, ignore_errors=True)
                lock.unlock()

    def folder_for(self, *names: str) -> Path:
        """Return the folder of one study or series, which its first file creates."""
        if not self._lock.isLocked():
            self._folder.parent.mkdir(exist_ok=True)
            self._lock.tryLock(0)
        return self._folder / label_of(*names)

    def _erase(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self._lock.unlock()


def _lock_of(folder: Path) -> QLockFile:
    lock = QLockFile(f"{folder}.lock")
    lock.setStaleLockTime(0)  # Stale when its process has gone, and not by age.
    return lock
