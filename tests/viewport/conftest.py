import threading

import pytest
from PySide6.QtCore import QEvent

from tests.findings.builders import study
from tests.viewport.hand import Hand
from thyroview.findings.casebook import Casebook
from thyroview.ui.viewport.grid import ViewportGrid


@pytest.fixture
def casebook(home):
    with Casebook() as book:
        yield book


@pytest.fixture
def grid(qapp, qtbot, casebook):
    """A shown grid, which may leave no widget and no thread behind."""
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    widgets, threads = set(qapp.allWidgets()), set(threading.enumerate())
    made = ViewportGrid(casebook)
    made.resize(900, 700)
    made.show()
    yield made
    made.shutdown()
    made.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert set(qapp.allWidgets()) <= widgets
    assert set(threading.enumerate()) <= threads


@pytest.fixture
def show(grid, qtbot):
    """`show(series)` waits for its frame in the active viewport, and returns a hand on it."""

    def show_series(series, index=0):
        grid.show_series(series, index)
        qtbot.waitUntil(lambda: grid.active.frame is not None)
        qtbot.wait(1)
        return Hand(grid.active.board)

    return show_series


@pytest.fixture
def series():
    """Three stills of 400 x 300 at 0.1 mm a pixel."""
    return study(frames=3)


@pytest.fixture
def hand(show, series):
    return show(series)


@pytest.fixture
def stored(grid, casebook):
    """`stored()` is what the casebook holds for the shown frame."""
    return lambda: casebook.on_frame(grid.active.frame.key)


@pytest.fixture
def heard():
    """`heard(signal)` is a list that collects what the signal carries."""

    def listen(signal):
        values = []
        signal.connect(lambda *carried: values.append(carried[0] if carried else None))
        return values

    return listen
