"""From the FFT score and the two networks' scores to one score toward the positive class."""

from enum import StrEnum

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from thyroview.analysis.manifest import Part
from thyroview_plugins.whole_frame.scale import Scale

NETWORKS = {"resnet50": "ResNet50", "inception_v3": "InceptionV3"}
SHORTEST_RUN = 30


class Rule(StrEnum):
    """Named as in the paper, whose scores point to the negative (benign) class."""

    MIN = "MIN"
    MAX = "MAX"
    SUM = "SUM"


def fuse(rule: Rule, first: float, second: float) -> float:
    """Fuse two scores that point to the positive class: the paper's MAX is the smaller of these."""
    if rule is Rule.SUM:
        return (first + second) / 2
    return min(first, second) if rule is Rule.MAX else max(first, second)


class Shortcut(Part):
    """The FFT stage. Its scores are the share of positives among held-out frames beyond each threshold."""

    low: float = 0.0
    high: float = 1.0
    score_below: float = Field(default=0.5, ge=0, le=1)
    score_above: float = Field(default=0.5, ge=0, le=1)

    def decide(self, fft_score: float) -> float | None:
        """Return the score, or None for an ambiguous frame, which goes on to the networks."""
        if fft_score < self.low:
            return self.score_below
        return self.score_above if min(fft_score, 1.0) > self.high else None


class Settings(Part):
    """What a cascade's card holds."""

    size: int = Field(gt=0, le=2048)
    threshold_share: float = Field(default=1.0, gt=0, le=1)
    radius: int = Field(gt=0)
    fusion: Rule
    shortcut: Shortcut = Shortcut()
    scales: dict[Rule, Scale] = Field(default_factory=dict)
    fft_quantiles: tuple[tuple[float, ...], tuple[float, ...]] = ((), ())
    """Of the held-out FFT scores of the negative class, then of the positive one."""

    def scaled(self, rule: Rule, first: float, second: float) -> float:
        """Return the second stage's score."""
        return self.scales.get(rule, Scale())(fuse(rule, first, second))


def fit_shortcut(truth: NDArray[np.bool_], fft_scores: NDArray[np.float64]) -> Shortcut:
    """Let the FFT score decide only at an end of its range where it was right on every held-out frame.

    So it costs no accuracy on those. A short run of right answers is luck, and opens no shortcut.
    """
    if truth.all() or not truth.any():
        return Shortcut()
    below = fft_scores[fft_scores < fft_scores[truth].min()]
    above = fft_scores[fft_scores > fft_scores[~truth].max()]
    # Each threshold lies at its run's median, well clear of the first frame that it would get wrong.
    return Shortcut(
        low=float(np.median(below)) if len(below) >= SHORTEST_RUN else 0.0,
        high=float(np.median(above)) if len(above) >= SHORTEST_RUN else 1.0,
        score_below=1 / (len(below) + 2),
        score_above=1 - 1 / (len(above) + 2),
    )
