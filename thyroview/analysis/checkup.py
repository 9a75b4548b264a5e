"""Trying every network of a model on the CPU and on the GPU, for `thyroview doctor`."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from thyroview.analysis import gpu_trial
from thyroview.analysis.discovery import discover
from thyroview.analysis.errors import ModelError
from thyroview.analysis.gpu_trial import Feed
from thyroview.analysis.model import load_model
from thyroview.analysis.providers import Session, cpu_session, find_gpus, plain_words
from thyroview.analysis.request import Progress
from thyroview.analysis.runtime import POLICY, sizes

_FREE_SIDE = 256


@dataclass(frozen=True)
class NetworkHealth:
    """Times are for one made-up input. `gpu_problem` is no fault of the model, which then runs on the CPU."""

    name: str
    cpu_ms: float
    gpu: str = ""
    gpu_ms: float | None = None
    gpu_problem: str = ""


@dataclass(frozen=True)
class Checked:
    number: int
    networks: tuple[NetworkHealth, ...]


@dataclass(frozen=True)
class Checkup:
    """A task for a `Lane`, since a bad driver can end its process."""

    plugin: str
    folder: Path

    def perform(self, number: int, progress: Progress) -> Checked:
        plugin = discover().plugins.get(self.plugin)
        model = plugin.model(self.folder) if plugin else load_model(self.folder)
        networks = []
        for done, name in enumerate(model.card.networks):
            progress(done, len(model.card.networks))
            networks.append(_check(name, model.network_bytes(name), model.card.networks[name]))
        return Checked(number, tuple(networks))


def _made_up_input(session: Session) -> Feed:
    random = np.random.default_rng(0)
    shapes = {port.name: sizes(port) for port in session.get_inputs()}
    return {
        name: random.uniform(
            0, 255, [side or (_FREE_SIDE if axis else 1) for axis, side in enumerate(shape)]
        ).astype(np.float32)
        for name, shape in shapes.items()
    }


def _check(name: str, content: bytes, checksum: str) -> NetworkHealth:
    try:
        cpu = cpu_session(content, POLICY.threads)
        feed = _made_up_input(cpu)
        health = NetworkHealth(name, gpu_trial.best_ms(cpu, feed))
    except Exception as error:
        raise ModelError(f"{name}.onnx does not run: {plain_words(error)}") from None
    for gpu in find_gpus():
        key = gpu_trial.trial_key(checksum, gpu, POLICY.threads)
        try:
            session = gpu_trial.checked_session(gpu, content, feed, key, POLICY.threads)
            return replace(health, gpu=gpu.name, gpu_ms=gpu_trial.best_ms(session, feed), gpu_problem="")
        except gpu_trial.GpuFailure as failure:
            health = replace(health, gpu=gpu.name, gpu_problem=str(failure))
    return health
