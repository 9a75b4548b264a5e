"""A network on ONNX Runtime, on the device that suits it."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thyroview.analysis import gpu_trial
from thyroview.analysis.cores import usable_cores
from thyroview.analysis.errors import ModelError
from thyroview.analysis.gpu_trial import Feed, GpuFailure, Trial
from thyroview.analysis.preferences import AnalysisSettings, Device
from thyroview.analysis.providers import Gpu, Session, cpu_session, find_gpus, plain_words
from thyroview.settings import load_settings

Array = NDArray[Any]
MAX_THREADS = 8
"""More gain nothing on networks of this size."""


@dataclass
class Policy:
    """How this process runs the networks that it loads from now on."""

    threads: int = min(usable_cores(), MAX_THREADS)
    device: Device | None = None
    """None follows the user's setting."""


POLICY = Policy()


def sizes(port: Any) -> list[int]:
    """Return the shape of a session's input, with 0 for a side that is free."""
    return [side if isinstance(side, int) else 0 for side in port.shape]


class Network:
    """Call it with one array for each input, in the graph's order; it returns one for each output.

    The first call settles the device, since only then are the input's sizes known.

    Attributes:
        device: "CPU" or the GPU's name; empty until that is settled.
        notice: Why a GPU that was tried, or asked for, is not in use.
    """

    def __init__(self, name: str, content: bytes, checksum: str, device: Device | None = None) -> None:
        self.name = name
        self.notice = ""
        self._checksum = checksum
        self._threads = POLICY.threads
        self._wanted = device or POLICY.device or load_settings(AnalysisSettings).device
        self._untried = content if self._wanted is not Device.CPU and find_gpus() else None
        self.device = "" if self._untried else "CPU"
        if self._wanted is Device.GPU and not find_gpus():
            self.notice = "Running on the CPU, because no GPU was found."
        self._gpu: Session | None = None
        self._gpu_turn = threading.Lock()
        try:
            self._cpu = cpu_session(content, self._threads)
        except Exception as error:
            raise ModelError(f"{name}.onnx does not load: {plain_words(error)}") from None
        self.inputs: tuple[str, ...] = tuple(port.name for port in self._cpu.get_inputs())
        self.input_shapes = [sizes(port) for port in self._cpu.get_inputs()]

    def __call__(self, *arrays: Array) -> tuple[Array, ...]:
        if len(arrays) != len(self.inputs):
            raise ModelError(f"{self.name}.onnx takes {len(self.inputs)} inputs, and was given {len(arrays)}")
        feed = {name: np.asarray(array, order="C") for name, array in zip(self.inputs, arrays, strict=True)}
        with self._gpu_turn:
            if self._untried is not None:
                self._run_on_cpu(feed)  # An input that does not fit must not be blamed on the GPU.
                content, self._untried = self._untried, None
                self._settle_device(content, gpu_trial.fixed_input(feed))
            outputs = self._run_on_gpu(self._gpu, feed) if self._gpu else None
        return outputs or self._run_on_cpu(feed)

    def _run_on_cpu(self, feed: Feed) -> tuple[Array, ...]:
        try:
            return tuple(self._cpu.run(None, feed))
        except Exception as error:
            raise ModelError(f"{self.name}.onnx does not run on this input: {plain_words(error)}") from None

    def _run_on_gpu(self, session: Session, feed: Feed) -> tuple[Array, ...] | None:
        try:
            outputs = tuple(session.run(None, feed))
            if all(np.isfinite(output).all() for output in outputs):
                return outputs
            cause = "it gave values that are not numbers"
        except Exception as error:
            cause = plain_words(error)
        self._run_on_cpu(feed)
        self._fall_back(self.device, cause)
        return None

    def _fall_back(self, gpu: str, cause: str) -> None:
        self._gpu, self.device = None, "CPU"
        self.notice = f"Running on the CPU, because the {gpu} failed: {cause}"

    def _settle_device(self, content: bytes, feed: Feed) -> None:
        for gpu in find_gpus():
            try:
                self._gpu = self._try(gpu, content, feed)
            except GpuFailure as failure:
                self._fall_back(gpu.name, str(failure))
            else:
                self.device, self.notice = gpu.name if self._gpu else "CPU", ""
                return

    def _try(self, gpu: Gpu, content: bytes, feed: Feed) -> Session | None:
        """Return a checked session, or None where the CPU is as fast."""
        key = gpu_trial.trial_key(self._checksum, gpu, self._threads)
        trial = gpu_trial.remembered().get(key, Trial())
        automatic = self._wanted is Device.AUTO
        if automatic and trial.cpu_wins:
            return None
        session = gpu_trial.checked_session(gpu, content, feed, key, self._threads)
        if automatic and trial.gpu_ms is None:
            try:
                trial = Trial(gpu_trial.best_ms(self._cpu, feed), gpu_trial.best_ms(session, feed))
            except Exception as error:
                raise GpuFailure(plain_words(error)) from None
            gpu_trial.remember(key, trial)
        return None if automatic and trial.cpu_wins else session
