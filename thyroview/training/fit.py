"""The fit loop: seeded, resumable, and the same on every Keras back end."""

import itertools
import math
import os
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

import keras
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from thyroview.errors import ThyroViewError
from thyroview.training.checkpoints import Checkpoint
from thyroview.training.job import TrainingJob

Network = Any  # keras.Model
Arrays = tuple[NDArray[Any], ...]
Sample = tuple[Arrays, Arrays]  # one array for each of the network's inputs, and one target for each output

_SECONDS_BETWEEN_CHECKPOINTS = 60


@dataclass(frozen=True)
class Samples:
    """`draw(index, rng)` makes sample `index` of `count`. It runs on several threads; uint8 arrays are welcome."""

    count: int
    draw: Callable[[int, np.random.Generator], Sample]


@dataclass(frozen=True)
class Schedule:
    """How to optimise. `--epochs` overrides `epochs`."""

    epochs: int
    learning_rate: float = 1e-3
    batch_size: int = 32
    policy: Literal["one-cycle", "constant", "plateau"] = "one-cycle"
    optimiser: Literal["adamw", "sgd"] = "adamw"  # Adam is "adamw" without weight decay
    weight_decay: float = 0.01
    backbone_rate: float = 1.0  # the pretrained layers' share of the learning rate
    averaging: float | None = None  # momentum of a moving average of the weights, kept at the end


def fit(
    job: TrainingJob,
    name: str,
    build: Callable[[bool], Network],
    samples: Samples,
    losses: Sequence[Any],
    schedule: Schedule,
    validation: Samples | None = None,
) -> Network:
    """Train `build(pretrained)` with one loss an output, or resume it, and return it in float32.

    A network that has finished in this job's folder is only loaded. `validation` feeds the plateau policy.
    """
    checkpoint = Checkpoint(job.checkpoints, name)
    if not checkpoint.finished:
        keras.utils.set_random_seed(job.seed)
        # Only some processors compute in bfloat16; on the others it is many times slower.
        halved = _has_gpu() or os.environ.get("THYROVIEW_BFLOAT16") == "1"
        keras.config.set_dtype_policy("mixed_bfloat16" if halved else "float32")
        try:
            network = build(job.start_from is None and not checkpoint.started)
        finally:
            keras.config.set_dtype_policy("float32")
        if job.start_from is not None:
            Checkpoint(job.start_from, name).load_finished(network)
        _train(job, name, network, checkpoint, samples, losses, schedule, validation)
        checkpoint.save_finished(network)
    network = build(False)
    checkpoint.load_finished(network)
    return network


def predict(network: Network, inputs: Sequence[NDArray[Any]], batch_size: int = 32) -> Arrays:
    """Run a Keras network over stacked inputs, one array an input, and return one array an output."""
    count = len(inputs[0])
    batch_size = min(batch_size, count)
    batches = []
    for start in range(0, count, batch_size):
        rows = np.arange(start, start + batch_size) % count  # full batches only: another shape compiles again
        batches.append(
            keras.tree.flatten(network.predict_on_batch(_like(network.input, [x[rows] for x in inputs])))
        )
    return tuple(np.concatenate(output)[:count] for output in zip(*batches, strict=True))


def _has_gpu() -> bool:
    backend = keras.backend.backend()
    library = import_module(backend)
    if backend == "jax":
        return bool(library.default_backend() == "gpu")
    return bool(
        library.cuda.is_available() if backend == "torch" else library.config.list_physical_devices("GPU")
    )


def _like(structure: Any, arrays: Sequence[NDArray[Any]]) -> Any:
    packed = keras.tree.pack_sequence_as(structure, [np.asarray(array, np.float32) for array in arrays])
    return keras.tree.lists_to_tuples(packed)  # TensorFlow takes no lists from a generator


def _train(
    job: TrainingJob,
    name: str,
    network: Network,
    checkpoint: Checkpoint,
    samples: Samples,
    losses: Sequence[Any],
    schedule: Schedule,
    validation: Samples | None,
) -> None:
    epochs = job.epochs or schedule.epochs
    batch_size = min(schedule.batch_size, samples.count)
    steps = samples.count // batch_size
    network.compile(
        _optimiser(schedule, epochs * steps), keras.tree.pack_sequence_as(network.output, list(losses))
    )
    network.optimizer.build(network.trainable_variables)
    done = checkpoint.resume(network)
    with (
        ThreadPoolExecutor(min(os.cpu_count() or 1, 4)) as pool,
        tqdm(
            desc=name, total=epochs * steps, initial=done * steps, unit="step", mininterval=2, smoothing=0.1
        ) as bar,
    ):
        callbacks: list[Any] = [_Progress(bar, checkpoint)]
        checks: dict[str, Any] = {}
        if validation is not None:
            size = min(batch_size, validation.count)
            checks["validation_data"] = _batches(
                network, validation, size, itertools.repeat(0), job.seed, pool
            )
            checks["validation_steps"] = validation.count // size
        if schedule.policy == "plateau":
            callbacks.append(
                keras.callbacks.ReduceLROnPlateau("val_loss" if checks else "loss", 0.5, cooldown=10)
            )
        network.fit(
            _batches(network, samples, batch_size, itertools.count(done), job.seed, pool),
            epochs=epochs,
            initial_epoch=done,
            steps_per_epoch=steps,
            shuffle=False,
            verbose=0,
            callbacks=callbacks,
            **checks,
        )
    if not all(np.isfinite(weights).all() for weights in network.get_weights()):
        raise ThyroViewError(f"Training of {name} diverged. Try a lower learning rate.")


def _batches(
    network: Network, samples: Samples, size: int, epochs: Iterator[int], seed: int, pool: ThreadPoolExecutor
) -> Iterator[tuple[Any, Any]]:
    """Yield batches that depend on the seed and the epoch alone, so that a resumed run sees the same ones."""

    def make(epoch: int, step: int, indices: NDArray[np.int64]) -> tuple[Any, Any]:
        rng = np.random.default_rng((seed, epoch, step))
        inputs, targets = zip(*(samples.draw(int(index), rng) for index in indices), strict=True)
        return (
            _like(network.input, [np.stack(part) for part in zip(*inputs, strict=True)]),
            _like(network.output, [np.stack(part) for part in zip(*targets, strict=True)]),
        )

    ahead: deque[Future[tuple[Any, Any]]] = deque()
    for epoch in epochs:
        order = np.random.default_rng((seed, epoch)).permutation(samples.count)
        for step in range(samples.count // size):
            ahead.append(pool.submit(make, epoch, step, order[step * size : (step + 1) * size]))
            if len(ahead) > 6:
                yield ahead.popleft().result()


class _AdamW(keras.optimizers.AdamW):  # type: ignore[misc]
    """AdamW that moves pretrained layers more slowly than new ones."""

    backbone_rate = 1.0

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        path = self._trainable_variables[self._get_variable_index(variable)].path
        super().update_step(
            gradient, variable, learning_rate * (self.backbone_rate if "backbone_" in path else 1.0)
        )


def _optimiser(schedule: Schedule, steps: int) -> Any:
    rate: Any = schedule.learning_rate
    if schedule.policy == "one-cycle":
        rising = math.ceil(steps * 0.15)
        rate = keras.optimizers.schedules.CosineDecay(
            rate / 25, max(steps - rising, 1), alpha=1e-3, warmup_target=rate, warmup_steps=rising
        )
    common = {"weight_decay": schedule.weight_decay, "global_clipnorm": 5.0}
    if schedule.averaging:
        common |= {"use_ema": True, "ema_momentum": schedule.averaging}
    if schedule.optimiser == "sgd":
        optimiser = keras.optimizers.SGD(rate, momentum=0.9, **common)
    else:
        optimiser = _AdamW(rate, name="adamw", **common)
        optimiser.backbone_rate = schedule.backbone_rate
    optimiser.exclude_from_weight_decay(var_names=["bias", "gamma", "beta", "positions"])
    return optimiser


class _Progress(keras.callbacks.Callback):  # type: ignore[misc]
    """Moves the progress bar, and saves a checkpoint after an epoch unless the last one is fresh."""

    def __init__(self, bar: Any, checkpoint: Checkpoint) -> None:
        super().__init__()
        self._bar = bar
        self._checkpoint = checkpoint
        self._saved_at = time.monotonic()

    def on_train_batch_begin(self, batch: int, logs: object = None) -> None:
        self._bar.update()

    def on_epoch_end(self, epoch: int, logs: Mapping[str, float]) -> None:
        self._bar.set_postfix({key: f"{value:.3f}" for key, value in logs.items()}, refresh=False)
        if time.monotonic() - self._saved_at > _SECONDS_BETWEEN_CHECKPOINTS:
            self._checkpoint.save(self.model, epoch + 1)
            self._saved_at = time.monotonic()
