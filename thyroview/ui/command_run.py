"""A `thyroview` command as a child process, with its progress read from what it prints."""

import codecs
import re
import sys
from dataclasses import dataclass

from PySide6.QtCore import QObject, QProcess, QProcessEnvironment, Signal

_BAR = re.compile(
    r"(?P<name>[^|]*?):?\s*\d+%\|.*\|\s*(?P<done>\d+)/(?P<total>\d+) \[[\d:]+<(?P<left>[\d:?]+)"
)


@dataclass(frozen=True)
class Step:
    name: str
    done: int
    total: int
    left: str
    """[hours:]minutes:seconds, or empty while unknown."""


def read_step(line: str) -> Step | None:
    """Read a line of a tqdm bar."""
    found = _BAR.match(line.strip())
    return found and Step(found["name"], int(found["done"]), int(found["total"]), found["left"].strip("?"))


class CommandRun(QObject):
    said = Signal(str)
    stepped = Signal(Step)
    ended = Signal(bool)
    """Whether it succeeded."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._text = ""
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        environment = QProcessEnvironment.systemEnvironment()
        environment.insert("PYTHONIOENCODING", "utf-8")
        self._process = QProcess(self)
        self._process.setProcessEnvironment(environment)
        self._process.setProcessChannelMode(QProcess.ProcessChannelMode.MergedChannels)
        self._process.readyRead.connect(self._read)
        self._process.finished.connect(self._finished)
        self._process.errorOccurred.connect(self._failed)

    @property
    def running(self) -> bool:
        return self._process.state() != QProcess.ProcessState.NotRunning

    def start(self, arguments: list[str]) -> None:
        # -P: a folder named thyroview in the working directory must not be taken for the program.
        launcher = [] if getattr(sys, "frozen", False) else ["-P", "-m", "thyroview"]
        self._process.start(sys.executable, launcher + arguments)

    def stop(self) -> None:
        """End it at once. Commands write their files whole or not at all."""
        self._process.kill()
        self._process.waitForFinished()

    def _read(self) -> None:
        self._text += self._decoder.decode(self._process.readAll().data())
        *lines, self._text = re.split(r"[\r\n]", self._text)
        for line in lines:
            if step := read_step(line):
                self.stepped.emit(step)
            elif line.strip():
                self.said.emit(line.rstrip())
        if step := read_step(self._text):  # A bar ends its line only when it next moves.
            self.stepped.emit(step)

    def _finished(self, status: int, manner: QProcess.ExitStatus) -> None:
        self._text += "\n"
        self._read()
        self.ended.emit(status == 0 and manner == QProcess.ExitStatus.NormalExit)

    def _failed(self, error: QProcess.ProcessError) -> None:
        if error == QProcess.ProcessError.FailedToStart:
            self.said.emit(self._process.errorString())
            self.ended.emit(False)
