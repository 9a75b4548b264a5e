"""A model folder, loaded: its card and its networks. Loading runs no code from it."""

import hashlib
import math
import threading
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, TypeVar, Unpack, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from thyroview.analysis.card import CARD_FILE, ModelCard, read_card
from thyroview.analysis.errors import ModelError, first_problem
from thyroview.analysis.panels import Panel
from thyroview.analysis.result import Band, Finding, Value
from thyroview.geometry import Points

if TYPE_CHECKING:
    from thyroview.analysis.runtime import Network

Settings = TypeVar("Settings")


class Details(TypedDict, total=False):
    """The fields of a `Finding` that the plugin fills in."""

    contour: Points | None
    frame_index: int
    heatmap: NDArray[np.float32] | None
    confidence: float
    sections: Mapping[int, Points]
    spread: tuple[float, float] | None
    hot_regions: tuple[Points, ...]
    seen: NDArray[np.uint8] | None
    features: NDArray[np.float32] | None
    panels: tuple[Panel, ...]
    values: tuple[Value, ...]


def logit(score: float) -> float:
    score = min(max(score, 1e-6), 1 - 1e-6)
    return math.log(score / (1 - score))


class Model:
    """`folders` are searched in order for the card's networks: the model's own, then its base's."""

    def __init__(self, card: ModelCard, *folders: Path) -> None:
        self.card = card
        self.folders = folders
        self.stamp = card.stamp()
        self.networks: dict[str, Network] = {}
        """Those loaded so far."""
        self._settings: dict[type, object] = {}
        self._loading = threading.Lock()

    def settings(self, kind: type[Settings]) -> Settings:
        """Return the card's settings as the plugin's own dataclass or pydantic model, checked once."""
        if kind not in self._settings:
            try:
                self._settings[kind] = TypeAdapter(kind).validate_python(self.card.settings)
            except ValidationError as error:
                raise ModelError(f"the settings of {self.card.name}: {first_problem(error)}") from None
        return cast(Settings, self._settings[kind])

    def network_path(self, name: str) -> Path:
        if name not in self.card.networks:
            raise ModelError(f"{self.card.name} has no network named {name!r}")
        for folder in self.folders:
            if (path := folder / f"{name}.onnx").is_file():
                return path
        raise ModelError(f"{self.card.name} lacks its file {name}.onnx")

    def network_bytes(self, name: str) -> bytes:
        """Return the content of `<name>.onnx`, which must be the file that the card describes."""
        path = self.network_path(name)
        content = path.read_bytes()
        if hashlib.sha256(content).hexdigest() != self.card.networks[name]:
            cause = "is damaged or was replaced" if path.parent == self.folders[0] else "has changed since"
            raise ModelError(
                f"{path} does not match the checksum in the card of {self.card.name}: it {cause}"
            )
        return content

    def verify(self) -> None:
        """Raise `ModelError` unless every network's file is the one that the card describes."""
        for name in self.card.networks:
            self.network_bytes(name)

    def network(self, name: str) -> "Network":
        """Return the network in `<name>.onnx`, loaded at first use. Call it with arrays."""
        with self._loading:
            if name not in self.networks:
                from thyroview.analysis.runtime import Network

                self.networks[name] = Network(name, self.network_bytes(name), self.card.networks[name])
            return self.networks[name]

    def adapted(self, score: float, features: NDArray[np.float32] | None = None) -> float:
        """Return the networks' score as the card's refitted head changes it, if it has one."""
        head = self.card.head
        if head is None:
            return score
        total = head.gain * logit(score) + head.bias
        if head.weights:
            if features is None or features.size != len(head.weights):
                raise ModelError(f"the head of {self.card.name} does not fit the features of its networks")
            total += float(np.dot(features.ravel(), head.weights))
        return 0.5 + 0.5 * math.tanh(total / 2)

    def finding(self, score: float, *, unstable: bool = False, **details: Unpack[Details]) -> Finding:
        """Return a finding for the networks' `score`, with the card's label, band and stamp.

        An `unstable` answer, one that flips on a small change of the input, is indeterminate.
        """
        score = float(score)
        if not -1e-4 <= score <= 1 + 1e-4:
            raise ModelError(f"{self.card.name} gave the score {score}, which is not within 0..1")
        score = self.adapted(min(max(score, 0.0), 1.0), details.get("features"))
        if self.card.head and not self.card.head.keeps_meaning:
            details.update({"heatmap": None, "hot_regions": (), "panels": (), "values": ()})
        band = Band.INDETERMINATE if unstable else self.card.band(score)
        return Finding(score, self.card.label(score), band, self.stamp, **details)


def load_model(folder: Path, shipped: Path | None = None) -> Model:
    """Return the model in `folder`, kept loaded until its card changes.

    `shipped` is the folder of the plugin's own model, where a card with a `base` finds the networks that it lacks.
    """
    card = folder / CARD_FILE
    status = card.stat() if card.is_file() else None
    return _load(folder.absolute(), shipped, status and (status.st_mtime_ns, status.st_size, status.st_ino))


@lru_cache(maxsize=12)
def _load(folder: Path, shipped: Path | None, version: object) -> Model:
    card = read_card(folder)
    return Model(card, folder, shipped) if card.base and shipped else Model(card, folder)
