"""How to feed and read a network that was trained elsewhere: the settings in a wrapped model's card."""

from enum import StrEnum
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from thyroview.analysis.manifest import Part

PLUGIN = "wrapped"
NETWORK = "network"
Floats = NDArray[np.float32]
_IMAGENET_MEAN, _IMAGENET_SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_CAFFE_MEAN = (103.939, 116.779, 123.68)


class Scale(StrEnum):
    """The values that the network expects for black to white."""

    BYTES = "0-255"
    UNIT = "0-1"
    SIGNED = "signed"
    IMAGENET = "imagenet"
    CAFFE = "caffe"


class Crop(StrEnum):
    """What of the frame the network was trained on."""

    IMAGE = "image"
    SCAN = "scan"
    NODULE = "nodule"


class Wrapping(Part):
    segmenter: bool
    modality: str = "US"
    crop: Crop
    scale: Scale
    height: int = Field(gt=0, le=4096)
    width: int = Field(gt=0, le=4096)
    channels: Literal[1, 3]
    channels_first: bool
    gives_logits: bool
    positive_first: bool = False
    """Whether the positive class comes before the negative one, or a lone output points to the negative."""
    margin: float = Field(0.0, ge=0, le=5)
    """Added around a nodule's box on each side, as a share of its size."""

    def tensor(self, shown: NDArray[np.uint8]) -> Floats:
        """Return a grey or RGB picture as a batch of one, stretched to the network's size."""
        if (3 if shown.ndim == 3 else 1) != self.channels:
            shown = np.asarray(
                cv2.cvtColor(shown, cv2.COLOR_GRAY2RGB if shown.ndim == 2 else cv2.COLOR_RGB2GRAY), np.uint8
            )
        shrinks = shown.shape[0] > self.height and shown.shape[1] > self.width
        method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
        values = np.atleast_3d(
            cv2.resize(shown.astype(np.float32), (self.width, self.height), interpolation=method)
        )
        scaled = self._scaled(values).astype(np.float32)
        return (scaled.transpose(2, 0, 1) if self.channels_first else scaled)[None]

    def _scaled(self, values: NDArray[np.number]) -> NDArray[np.number]:
        match self.scale:
            case Scale.BYTES:
                return values
            case Scale.UNIT:
                return values / 255
            case Scale.SIGNED:
                return values / 127.5 - 1
            case Scale.IMAGENET:
                return np.asarray((values / 255 - _IMAGENET_MEAN) / _IMAGENET_SPREAD)
            case Scale.CAFFE:
                return np.asarray(values[..., ::-1] - _CAFFE_MEAN)

    def probabilities(self, output: Floats) -> Floats:
        """Return the first output with its classes last, at least two of them: (C,) or (H, W, C)."""
        values = np.asarray(output, np.float32)
        if not self.segmenter:
            values = values.ravel()
        elif values.ndim == 3:
            values = values[0, ..., None]
        else:
            values = values[0].transpose(1, 2, 0) if values.shape[1] < values.shape[3] else values[0]
        if values.shape[-1] == 1:
            values = np.concatenate(
                [np.zeros_like(values) if self.gives_logits else 1 - values, values], axis=-1
            )
        if self.gives_logits:
            values = np.exp(values - values.max(axis=-1, keepdims=True))
            values /= values.sum(axis=-1, keepdims=True)
        if self.positive_first:
            values = np.concatenate([values[..., :-2], values[..., :-3:-1]], axis=-1)
        return values
