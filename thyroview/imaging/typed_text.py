"""Find text that is burned into a picture, with a small network taught on painted names."""

from functools import cache
from importlib import resources
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from thyroview.geometry import Box

STRIDE = 4
"""Pixels along the side of one cell of the network's answer."""
_SURE, _LIKELY = 0.6, 0.2
"""A line of text is the likely cells that touch a sure one."""
_TALL, _SURE_IF_TALL = 24, 0.85
"""Type this many pixels high is unmistakable, so a doubtful patch of that size is turbulent flow."""
_LARGE = 1100
"""Pictures with a longer side than this are also read at half size, for their larger type."""
_BAND, _OVERLAP = 1024, 64


def find_text(shown: NDArray[np.uint8]) -> list[Box]:
    """Return a generous inclusive box around each line of text in a grey or RGB picture."""
    rgb = shown if shown.ndim == 3 else np.dstack([shown] * 3)
    boxes = _boxes(_likelihood(rgb))
    if max(rgb.shape) > _LARGE and min(rgb.shape[:2]) > 16:
        half = np.asarray(cv2.resize(rgb, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), np.uint8)
        boxes += [
            Box(*(2 * value for value in box))
            for box in find_text(half)
            if min(box.width, box.height) > _TALL
        ]
    return boxes


@cache
def _session() -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.enable_cpu_mem_arena = False
    model = resources.files("thyroview_resources").joinpath("text_finder.onnx").read_bytes()
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _likelihood(rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Run over bands of rows, so that memory stays small on a very large picture."""
    session, rows = _session(), []
    padded = np.pad(rgb, [(0, -len(rgb) % 8), (0, -rgb.shape[1] % 8), (0, 0)], mode="edge")
    for top in range(0, len(padded), _BAND):
        start = max(top - _OVERLAP, 0)
        band = padded[None, start : top + _BAND + _OVERLAP].astype(np.float32)
        (logits,) = session.run(None, {session.get_inputs()[0].name: band})
        rows.append(logits[0, (top - start) // STRIDE :, :, 0][: _BAND // STRIDE])
    return np.asarray(0.5 + 0.5 * np.tanh(np.concatenate(rows) / 2), np.float32)


def _boxes(likelihood: NDArray[np.float32]) -> list[Box]:
    _, labels, stats, _ = cv2.connectedComponentsWithStats((likelihood > _LIKELY).view(np.uint8))
    tall = stats[:, 2:4].min(axis=1) * STRIDE > _TALL
    sure = likelihood > np.where(tall, _SURE_IF_TALL, _SURE)[np.asarray(labels, np.intp)]
    boxes = []
    for x, y, width, height, _ in (stats[np.unique(labels[sure])] * STRIDE).tolist():
        along = 2 + min(min(width, height) // 3, 12)
        box = Box(x, y, x + width - 1, y + height - 1)
        boxes.append(box.grown(along, 2) if width >= height else box.grown(2, along))
    return boxes
