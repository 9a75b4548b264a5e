import multiprocessing
import threading

import pytest

from tests.ui.driver import Driver
from tests.ui.probe import Probe
from thyroview.analysis import discovery
from thyroview.ui.theme import apply_theme


@pytest.fixture(scope="session")
def themed(qapp):
    apply_theme(qapp)
    return qapp


@pytest.fixture
def start(qtbot, themed, home):
    """`start()` opens a window. Once closed, none may leave a thread or a process behind."""
    drivers = []
    threads, processes = set(threading.enumerate()), set(multiprocessing.active_children())

    def start_window():
        drivers.append(Driver(qtbot))
        return drivers[-1]

    yield start_window
    for driver in drivers:
        driver.quit()
    assert set(threading.enumerate()) <= threads
    assert set(multiprocessing.active_children()) <= processes


@pytest.fixture
def no_bundled_plugins(monkeypatch):
    monkeypatch.setattr(discovery, "_packaged", lambda: ())


@pytest.fixture
def probe(home, no_bundled_plugins):
    """The only plugin: it runs automatically, and calls every nodule highly suspicious."""
    return Probe(home, "probe", 0.9, automatic=True)
