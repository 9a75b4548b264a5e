"""A network's weights on disk, in mid-run and when finished. The files hold arrays only, never code."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from thyroview.errors import ThyroViewError


class Checkpoint:
    def __init__(self, folder: Path, name: str) -> None:
        self._running = folder / f"{name}.running.npz"
        self._finished = folder / f"{name}.npz"

    @property
    def started(self) -> bool:
        return self._running.exists()

    @property
    def finished(self) -> bool:
        return self._finished.exists()

    def save(self, network: Any, epochs_done: int) -> None:
        """Keep the weights and the optimiser's state."""
        _write(self._running, [np.array(epochs_done), *(variable.numpy() for variable in _state(network))])

    def resume(self, network: Any) -> int:
        """Restore what `save` kept, and return the number of epochs done."""
        if not self.started:
            return 0
        epochs_done, *values = _read(self._running)
        for variable, value in zip(_state(network), values, strict=True):
            variable.assign(value)
        return int(epochs_done)

    def save_finished(self, network: Any) -> None:
        # Half precision halves the file. Batch-norm statistics span too wide a range for it.
        _write(self._finished, [w.astype(np.float16) if w.ndim > 1 else w for w in network.get_weights()])
        self._running.unlink(missing_ok=True)

    def load_finished(self, network: Any) -> None:
        try:
            network.set_weights([values.astype(np.float32) for values in _read(self._finished)])
        except ValueError as error:
            raise ThyroViewError(
                f"{self._finished} holds another network than these options build."
            ) from error


def _state(network: Any) -> list[Any]:
    return [*network.weights, *network.optimizer.variables]


def _write(path: Path, arrays: Sequence[NDArray[Any]]) -> None:
    partial = path.with_name(f"{path.name}.part")
    with partial.open("wb") as file:
        np.savez(file, *arrays)
    partial.replace(path)


def _read(path: Path) -> list[NDArray[Any]]:
    with np.load(path) as arrays:
        return list(arrays.values())
