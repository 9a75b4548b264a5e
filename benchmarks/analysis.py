"""Each plugin cold and warm, through Python, the worker and the command line; an archive; and the GPU."""

import queue
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import thyroview
from benchmarks.harness import Row, median_ms, public_data
from thyroview.analysis.cores import usable_cores
from thyroview.analysis.jobs import Answered, Event, Job, Progressed
from thyroview.analysis.preferences import AnalysisSettings, Device
from thyroview.analysis.providers import find_gpus
from thyroview.analysis.request import ignore_progress
from thyroview.analysis.worker import Worker
from thyroview.imaging.series import Series
from thyroview.settings import load_settings, save_settings
from thyroview.simulation.ct.demo import write_demo_ct
from thyroview.training.data.reading import read_dataset

ULTRASOUND = ("nodule-us", "cascade", "attention", "margin-vote")


class Client:
    """Waits for a worker's answers."""

    def __init__(self) -> None:
        self._events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self.worker = Worker(self._events.put)

    def ask(self, job: Job) -> Answered:
        number = self.worker.submit(job)
        while (event := self._events.get()).number != number or isinstance(event, Progressed):
            pass
        if not isinstance(event, Answered) or (event.result.declined and isinstance(job.target, Series)):
            raise RuntimeError(f"{job.plugin} gave no answer: {event}")
        return event


class Questions:
    """A new frame for each question, so that nothing cached for a frame is timed."""

    def __init__(self, size: str) -> None:
        cases = [case for case in read_dataset(public_data() / "tn5000").cases if case.held_back]
        self.cases = sorted(cases, key=lambda case: case.regions[0].box.width, reverse=size == "large")[50:]
        self.path = public_data() / "tn5000" / "JPEGImages" / f"{self.cases[0].name}.jpg"

    def jobs(self, plugin: str, count: int, outlined: bool = True) -> Iterator[Job]:
        cases = self.cases[:count]
        return iter(
            [
                Job(each.load(), plugin, contour=each.regions[0].outline if outlined else None)
                for each in cases
            ]
        )


def _command_ms(*words: object, repeats: int = 3) -> float:
    command = [sys.executable, *map(str, words)]
    return median_ms(lambda: subprocess.run(command, check=True, capture_output=True), repeats, warm_up=0)


def _through_worker(jobs: Iterator[Job], repeats: int) -> tuple[float, float, str]:
    """Return the first answer's time, the later ones' and the device."""
    client = Client()
    with client.worker:
        cold = median_ms(lambda: client.ask(next(jobs)), 1, warm_up=0)
        warm = median_ms(lambda: client.ask(next(jobs)), repeats, warm_up=0)
        return cold, warm, client.ask(next(jobs)).result.device


def _plugin(name: str, jobs: list[Job], path: Path, box: str | None) -> Iterator[Row]:
    repeats = (len(jobs) - 3) // 2
    direct = iter(jobs[: repeats + 1])
    python = median_ms(lambda: next(direct).perform(0, ignore_progress), repeats)
    cold, warm, device = _through_worker(iter(jobs[repeats + 1 :]), repeats)
    yield Row(f"{name}: Python, warm", python)
    yield Row(
        f"{name}: worker, warm, on the {device}",
        warm,
        baseline=python,
        baseline_name="in the caller's process",
    )
    yield Row(f"{name}: worker, cold", cold)
    script = f"import thyroview as t; t.analyze(t.load({str(path)!r})[0], {jobs[0].plugin!r}, box={box})"
    script_ms = _command_ms("-c", script)
    yield Row(f"{name}: Python, cold", script_ms)
    words = (
        "-m",
        "thyroview",
        "analyze",
        path,
        "--plugin",
        jobs[0].plugin,
        *(["--box", box[1:-1]] if box else []),
    )
    yield Row(
        f"{name}: command line", _command_ms(*words), baseline=script_ms, baseline_name="a Python script"
    )
    if find_gpus():
        yield _on_gpu(name, jobs[repeats + 1 :], repeats)


def _on_gpu(name: str, jobs: list[Job], repeats: int) -> Row:
    before, timed = load_settings(AnalysisSettings), {}
    try:
        for device in (Device.CPU, Device.GPU):
            save_settings(AnalysisSettings(device))
            timed[device] = _through_worker(iter(jobs), repeats)
    finally:
        save_settings(before)
    _, warm, used = timed[Device.GPU]
    return Row(
        f"{name}: forced onto the {used}", warm, baseline=timed[Device.CPU][1], baseline_name="on the CPU"
    )


def _beside_a_series(questions: Questions, ct: Series) -> Row:
    jobs, client = questions.jobs("nodule-us", 24), Client()
    with client.worker:
        alone = median_ms(lambda: client.ask(next(jobs)), 11)
        client.ask(Job(ct))
        for _ in range(50):
            client.worker.submit(Job(ct))
        busy = median_ms(lambda: client.ask(next(jobs)), 11)
    return Row(
        "An outline's answer while a CT runs", busy, baseline=alone, baseline_name="alone", target="100 ms"
    )


def _archive(questions: Questions, count: int, scratch: Path) -> Iterator[Row]:
    (scratch / "archive").mkdir()
    for case in questions.cases[:count]:
        shutil.copy(questions.path.with_stem(case.name), scratch / "archive")
    words = ("-m", "thyroview", "analyze", scratch / "archive", "--out")
    single = _command_ms(*words, scratch / "single", "--jobs", 1, repeats=1)
    shared = _command_ms(*words, scratch / "shared", repeats=1)
    title = f"Archive of {count} images with pictures, {usable_cores()} cores"
    yield Row(title, shared / 1000, "s", single / 1000, "one process")
    yield Row(
        "The same archive again",
        _command_ms(*words, scratch / "shared") / 1000,
        "s",
        shared / 1000,
        "first run",
    )


def run(size: str) -> Iterator[Row]:
    """The large size asks about large nodules, and has the larger archive."""
    questions = Questions(size)
    box = str(tuple(round(side) for side in questions.cases[0].regions[0].box)).replace(" ", "")
    yield from _plugin(
        "nodule-us, unaided", list(questions.jobs("nodule-us", 21, False)), questions.path, None
    )
    for plugin in ULTRASOUND:
        yield from _plugin(plugin, list(questions.jobs(plugin, 21)), questions.path, box)
    with tempfile.TemporaryDirectory() as scratch:
        write_demo_ct(Path(scratch, "ct"))
        (ct,) = thyroview.load(Path(scratch, "ct"))
        yield from _plugin(
            f"nodule-ct, {len(ct)} slices", [Job(ct, "nodule-ct")] * 7, Path(scratch, "ct"), None
        )
        yield _beside_a_series(questions, ct)
        yield from _archive(questions, 400 if size == "large" else 40, Path(scratch))
