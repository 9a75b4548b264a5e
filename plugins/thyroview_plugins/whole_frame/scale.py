"""Puts a network's score on the scale on which 0.5 parts the two classes."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from thyroview.analysis.manifest import Part
from thyroview.analysis.model import logit

_LEAST_GAIN = 0.05


def sigmoid(logits: ArrayLike) -> NDArray[np.float64]:
    return np.asarray(0.5 + 0.5 * np.tanh(np.asarray(logits, np.float64) / 2))


class Scale(Part):
    """Platt scaling. It undoes the tilt of a weighted or focal loss, and never changes the scores' order."""

    gain: float = Field(default=1.0, gt=0)
    bias: float = 0.0

    def __call__(self, score: float) -> float:
        return sigmoid(self.gain * logit(score) + self.bias).item()

    @classmethod
    def fitted(cls, truth: NDArray[np.bool_], scores: NDArray[np.float64]) -> "Scale":
        """Fit on held-out cases. A weak pull toward no change keeps a handful of them from ruling."""
        from scipy.optimize import minimize  # in the train extra

        signs, logits = np.where(truth, 1, -1), np.array([logit(score) for score in scores])

        def cost(values: NDArray[np.float64]) -> float:
            gain, bias = values
            misfit = np.logaddexp(0, -signs * (gain * logits + bias)).sum()
            return float(misfit + (np.log(gain) ** 2 + bias**2) / 2)

        gain, bias = minimize(cost, (1.0, 0.0), bounds=((_LEAST_GAIN, None), (None, None))).x
        return cls(gain=round(gain, 4), bias=round(bias, 4))
