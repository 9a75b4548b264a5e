"""What the recipe needs from a source of cases."""

from typing import Protocol

import numpy as np

from thyroview.analysis.card import ModelCard
from thyroview.training.fit import Network, Samples
from thyroview_plugins.nodule_ct.sections import Grey, Settings


class Lesson(Protocol):
    """Samples for each network, to learn from and to check on, and the card that describes them."""

    settings: Settings
    segmenter_epochs: int
    classifier_epochs: int

    def sections(self, held_out: bool) -> Samples:
        """Return sections with their masks."""

    def canvases(self, held_out: bool, tracer: Network | None) -> Samples:
        """Return single nodules on the canvas, with their classes. Planted ones are outlined by `tracer`."""

    def finish(self, name: str, notes: tuple[str, ...]) -> ModelCard:
        """Score the exported networks and write the card."""


def any_view(canvas: Grey, rng: np.random.Generator) -> Grey:
    """Return a random flip and quarter turn, which the averaging at test time counts on."""
    return np.rot90(canvas if rng.random() < 0.5 else canvas.T, int(rng.integers(4)))
