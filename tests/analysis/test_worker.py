import multiprocessing
import queue
import subprocess
import sys
import threading
import time

import pytest

from tests.analysis.builders import flat_frame, write_plugin
from thyroview.analysis.jobs import Answered, Failed, Job, Progressed, WarmUp
from thyroview.analysis.worker import Worker
from thyroview.imaging.series import Series

MOODY = """
from thyroview.analysis.result import Value

def analyze(request, model):
    mood = request.options["mood"]
    if mood == "raise":
        raise KeyError("no such thing")
    if mood == "exit":
        os._exit(7)
    if mood == "odd":
        return Result([model.finding(0.5, seen=lambda: None)])
    while mood in ("hang", "work"):
        request.progress(1, 2)
        time.sleep(1000 if mood == "hang" else 0.01)
    return Result([model.finding(request.frame.grey.mean() / 255, values=(Value("pid", os.getpid()),))])
"""
OPTION = """
[options.mood]
type = "choice"
title = "Mood"
choices = ["fine", "raise", "exit", "hang", "work", "odd"]
default = "fine"
"""


class Client:
    def __init__(self):
        self.events = queue.Queue()
        self.worker = Worker(self.events.put)

    def submit(self, mood="fine", target=None):
        return self.worker.submit(Job(target or flat_frame(), "moody", options={"mood": mood}))

    def next(self, kinds=(Answered, Failed)):
        while not isinstance(event := self.events.get(timeout=60), kinds):
            pass
        return event

    def pid(self):
        number = self.submit()
        event = self.next()
        assert event.number == number
        return event.result.findings[0].values[0].value


@pytest.fixture
def client(home):
    write_plugin(home, "moody", MOODY, extra=OPTION)
    threads = threading.active_count()
    children = set(multiprocessing.active_children())
    client = Client()
    with client.worker:
        yield client
    assert set(multiprocessing.active_children()) <= children
    assert threading.active_count() <= threads


def test_answers_bear_their_numbers_and_errors_keep_the_process(client):
    client.worker.submit(WarmUp("moody"))
    assert client.next().result.device == "CPU"
    pid = client.pid()
    numbers = {client.submit(target=flat_frame(level)): level for level in (51, 102, 204)}
    for event in [client.next() for _ in numbers]:
        assert event.result.findings[0].score == pytest.approx(numbers[event.number] / 255)
    client.submit("raise")
    assert client.next().message == "Moody failed: KeyError: 'no such thing'"
    client.submit("odd")
    assert isinstance(client.next(), Failed)
    assert client.pid() == pid
    client.worker.restart()
    assert client.pid() != pid


def test_a_crash_gives_a_message_and_the_queue_carries_on(client):
    crashed, following = client.submit("exit"), client.submit()
    assert client.next() == Failed(crashed, "The plugin moody crashed (exit status 7).")
    event = client.next()
    assert (type(event), event.number) == (Answered, following)


def test_a_hang_is_ended_but_slow_progress_is_not(client):
    client.pid()
    client.worker._frames._patience_s = 1.0
    working = client.submit("work")
    time.sleep(1.6)
    client.worker.cancel(working)
    hung = client.submit("hang")
    assert client.next() == Failed(hung, "The plugin moody gave no answer for 1 s and was stopped.")


@pytest.mark.parametrize(("mood", "survives"), [("work", True), ("hang", False)])
def test_cancel_is_silent_and_ends_only_a_process_that_does_not_listen(client, mood, survives):
    pid = client.pid()
    time.sleep(0.1)
    running, waiting = client.submit(mood), client.submit("exit")
    assert client.next(Progressed) == Progressed(running, 1, 2)
    client.worker.cancel(waiting)
    client.worker.cancel(running)
    assert (client.pid() == pid) is survives


def test_an_endless_series_does_not_hold_up_a_frame(client):
    client.submit("hang", Series.from_frames([flat_frame(), flat_frame(9)]))
    client.next(Progressed)
    assert client.pid() > 0


def test_the_worker_ends_when_its_parent_is_killed(home):
    write_plugin(home, "moody", MOODY, extra=OPTION)
    script = (
        "import time; from tests.analysis.test_worker import *; client = Client(); client.submit('hang');"
        "client.next(Progressed); print('hanging', flush=True); time.sleep(1000)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as parent:
        assert parent.stdout.readline() == "hanging\n"
        parent.kill()
        # The worker inherited this pipe, which ends only once it has gone too.
        assert parent.communicate(timeout=30)[0] == ""
