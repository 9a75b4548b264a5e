"""Works the real window as a user does: with mouse events, keys and menu entries."""

from PySide6.QtCore import QEvent, QPointF, Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QLabel

from tests.imaging import build
from thyroview import geometry
from thyroview.findings.casebook import Casebook
from thyroview.ui.commands import title_of
from thyroview.ui.window import MainWindow

PATIENCE_MS = 20_000
LEFT = Qt.MouseButton.LeftButton


def scan_file(path, seed=0, frames=0, **attributes):
    """A calibrated 320 x 240 ultrasound still, or a cine, at 0.1 mm a pixel."""
    pixels = [build.noise(240, 320, seed=seed * 100 + n) for n in range(frames or 1)]
    regions = [build.region(0, 0, 319, 239)]
    attributes = {"SeriesInstanceUID": f"1.2.3.{seed + 1}", "SeriesNumber": seed + 1} | attributes
    if frames:
        attributes |= {"FrameTime": 40, "frames": pixels}
    return build.save(build.image(pixels[0], SequenceOfUltrasoundRegions=regions, **attributes), path)


def texts(widget):
    """All that is written in a widget's visible labels and buttons."""
    parts = widget.findChildren(QLabel) + widget.findChildren(QAbstractButton)
    return "\n".join(part.text() for part in parts if part.isVisible())


def buttons(widget, text):
    return [b for b in widget.findChildren(QAbstractButton) if b.isVisible() and b.text().startswith(text)]


def click(widget, text):
    QTest.mouseClick(buttons(widget, text)[0], LEFT)


class Driver:
    def __init__(self, qtbot):
        self.qtbot = qtbot
        self.casebook = Casebook()
        self.window = MainWindow(self.casebook)
        self.workspace = self.window.workspace
        self.desk = self.window.furnish()
        self.window.resize(1366, 740)
        self.window.show()
        self.focus()
        self.wait(lambda: self.desk.analyst.library is not None)

    def quit(self):
        if self.window:
            for dialog in self.window.findChildren(QDialog):
                dialog.close()
            assert self.window.close()
            self.window.deleteLater()
            QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
            self.casebook.close()
            self.window = None

    def focus(self):
        self.window.activateWindow()
        self.wait(self.window.isActiveWindow)

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def open(self, *paths):
        self.workspace.open(paths)
        self.wait(lambda: not self.window.opener.busy and (self.workspace.frame or not self.workspace.opened))

    def rest(self):
        """Wait until no plugin is at work and the cards are current."""
        self.qtbot.wait(20)
        self.wait(lambda: not self.desk.analyst.requests.tasks)
        self.qtbot.wait(20)

    def see(self, text):
        self.wait(lambda: text in self.cards)

    def press(self, keys):
        combination = QKeySequence(keys)[0]
        target = QApplication.focusWidget() or self.window
        QTest.keyClick(target, combination.key(), combination.keyboardModifiers())

    def choose(self, title):
        (action,) = (a for command, a in self.window.commands.actions.items() if title_of(command) == title)
        assert action.isEnabled()
        action.trigger()

    def dialog(self, title):
        return next(
            d for d in self.window.findChildren(QDialog) if d.isVisible() and d.windowTitle() == title
        )

    def drag(self, points):
        """Press, move through and release at frame points."""
        canvas = self.window.grid.active.board
        places = [QPointF(*xy).toPoint() for xy in canvas.view.to_device(points).tolist()]
        QTest.mousePress(canvas, LEFT, pos=places[0])
        for place in places[1:]:
            QTest.mouseMove(canvas, place)
        QTest.mouseRelease(canvas, LEFT, pos=places[-1])

    def trace(self, box):
        self.press("F")
        self.drag(geometry.resample(geometry.ellipse_points(geometry.Box(*box)), 48))

    @property
    def cards(self):
        return texts(self.desk.cards)

    @property
    def notices(self):
        return "\n".join(notice.text for notice in self.window.notices.shown)

    @property
    def stored(self):
        return self.casebook.on_frame(self.workspace.frame.key)
