"""Whether a network should run on a GPU: it must give the CPU's numbers there, and sooner."""

import hashlib
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from thyroview.analysis.providers import Gpu, Session, cpu_session, plain_words
from thyroview.settings import SettingsError, load_settings, save_settings

Feed = Mapping[str, NDArray[Any]]
TOLERANCE = 2e-3
"""The largest difference from the same float graph on the CPU, relative to an output's range or to 1."""
_WORTHWHILE = 0.8
_CRASHES_ALLOWED = 2  # One is forgiven: closing the window in mid-trial looks the same.
_REMEMBERED = 200


class GpuFailure(Exception):
    """The GPU cannot be trusted with this network. The message says why."""


@dataclass(frozen=True)
class Trial:
    cpu_ms: float | None = None
    gpu_ms: float | None = None
    unfinished: int = 0

    @property
    def cpu_wins(self) -> bool:
        return self.cpu_ms is not None and self.gpu_ms is not None and self.gpu_ms > _WORTHWHILE * self.cpu_ms


@dataclass(frozen=True)
class Trials:
    section: ClassVar[str] = "gpu-trials"
    by_network: dict[str, Trial] | None = None


def trial_key(checksum: str, gpu: Gpu, threads: int) -> str:
    return hashlib.sha256(f"{checksum} {gpu.identity} {threads}".encode()).hexdigest()[:24]


def remembered() -> dict[str, Trial]:
    try:
        return load_settings(Trials).by_network or {}
    except (SettingsError, OSError):
        return {}


def remember(key: str, trial: Trial) -> None:
    with suppress(SettingsError, OSError):  # Without a memory, the trial is only repeated.
        save_settings(Trials(dict(list((remembered() | {key: trial}).items())[-_REMEMBERED:])))


def forget_trials() -> None:
    with suppress(SettingsError):
        save_settings(Trials())


def fixed_input(like: Feed) -> Feed:
    """Return seeded noise with the shapes and ranges of a real input. What is not an image stays as it is."""
    random = np.random.default_rng(0)
    return {
        name: random.uniform(array.min(), max(array.max(), array.min() + 1), array.shape).astype(array.dtype)
        if array.ndim > 2 and array.size
        else array
        for name, array in like.items()
    }


def difference(ours: list[NDArray[Any]], reference: list[NDArray[Any]]) -> float:
    """Return the outputs' largest difference in the terms of `TOLERANCE`; NaN if one is not a number."""
    gaps = [
        np.abs(a.astype(float) - b).max(initial=0) / np.abs(b.astype(float)).max(initial=1)
        for a, b in zip(ours, reference, strict=True)
    ]
    return float(np.max(gaps))


def best_ms(session: Session, feed: Feed) -> float:
    times: list[float] = []
    while len(times) < 4 and sum(times[1:]) < 0.5:
        start = time.perf_counter()
        session.run(None, feed)
        times.append(time.perf_counter() - start)
    return min(times) * 1000


@contextmanager
def _noting_a_crash(key: str) -> Iterator[None]:
    """A driver can take the whole process down, so the attempt is on record until it is over."""
    trial = remembered().get(key, Trial())
    if trial.unfinished >= _CRASHES_ALLOWED:
        raise GpuFailure("it crashed or hung before; `thyroview doctor` tries it again")
    remember(key, replace(trial, unfinished=trial.unfinished + 1))
    try:
        yield
    finally:
        remember(key, replace(trial, unfinished=0))


def checked_session(gpu: Gpu, content: bytes, feed: Feed, key: str, threads: int) -> Session:
    """Return a session on the GPU that gave the CPU's outputs for `feed`, or raise `GpuFailure`."""
    from thyroview.analysis.dequantise import as_float

    with _noting_a_crash(key):
        try:
            content = as_float(content)
            session = gpu.session(content)
            gap = difference(session.run(None, feed), cpu_session(content, threads).run(None, feed))
        except Exception as error:
            raise GpuFailure(plain_words(error)) from None
    if not gap <= TOLERANCE:
        raise GpuFailure(f"its numbers differ from the CPU's by {gap:.2g}")
    return session
