"""Simulated pictures of what the check must decline: deep organs, probes in air, traces and things of no kind."""

import cv2
import numpy as np
from numpy.typing import NDArray

Grey = NDArray[np.uint8]
Field = NDArray[np.float32]
WIDTH, HEIGHT = 256, 192
_ROWS, _COLUMNS = np.mgrid[:HEIGHT, :WIDTH].astype(np.float32)


def _noise(rng: np.random.Generator, across: float, down: float) -> Field:
    """Gaussian noise with grains of about this many pixels."""
    coarse = rng.standard_normal((int(HEIGHT / down) + 2, int(WIDTH / across) + 2), np.float32)
    return np.asarray(cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC), np.float32)


def _grey(values: NDArray[np.floating]) -> Grey:
    return np.asarray(np.clip(values, 0, 255).astype(np.uint8))


def _speckled(echo: NDArray[np.floating], rng: np.random.Generator, grain: float) -> Grey:
    across, down = grain * rng.uniform(1, 3), grain
    amplitude = np.hypot(_noise(rng, across, down), _noise(rng, across, down))
    return _grey(echo * (amplitude / 1.2) ** rng.uniform(0.3, 0.9))


def fanned(beams: Grey, rng: np.random.Generator) -> Grey:
    """Spread a picture's columns as a phased, convex or cavity probe does, perhaps zoomed in."""
    half_angle = rng.uniform(0.5, 1.0) if rng.random() < 0.8 else rng.uniform(1.0, 1.4)
    inner = rng.uniform(0, 0.05) if rng.random() < 0.45 else rng.uniform(0.1, 0.33)
    reach, top = (
        np.sin(half_angle) * rng.uniform(0.6, 1.15),
        inner * np.cos(half_angle) - rng.uniform(0, 0.08),
    )
    x, y = (_COLUMNS / WIDTH * 2 - 1) * reach, top + _ROWS / HEIGHT * (rng.uniform(0.8, 1.05) - top)
    columns = (np.arctan2(x, y) / half_angle + 1) / 2 * beams.shape[1]
    rows = (np.hypot(x, y) - inner) / (1 - inner) * beams.shape[0]
    return np.asarray(
        cv2.remap(beams, columns.astype(np.float32), rows.astype(np.float32), cv2.INTER_LINEAR), np.uint8
    )


def deep_organ(rng: np.random.Generator) -> Grey:
    """Parenchyma with fluid-filled chambers and bright walls, without the neck's layers of skin and muscle."""
    shape = (
        _noise(rng, rng.uniform(35, 110), rng.uniform(35, 90))
        + 0.2 * _noise(rng, 14, 12)
        + rng.uniform(-0.6, 1.2)
    )
    tissue = rng.uniform(40, 130) * np.exp(0.35 * _noise(rng, 40, 25)) / (1 + np.exp(-8 * shape))
    walls = rng.uniform(20, 170) * np.exp(-((shape / rng.uniform(0.1, 0.45) - 1) ** 2))
    echo = (tissue + walls * np.exp(0.4 * _noise(rng, 40, 40)) + rng.uniform(0, 12)) * np.exp(
        -_ROWS / HEIGHT * rng.uniform(0, 1)
    )
    beams = _speckled(echo, rng, rng.uniform(1, 3))
    if rng.random() < 0.15:
        return beams
    fan = fanned(beams, rng)
    if rng.random() < 0.35:
        left, top = int(rng.uniform(0.1, 0.3) * WIDTH), int(rng.uniform(0.15, 0.4) * HEIGHT)
        fan = np.asarray(
            cv2.resize(fan[top : top + HEIGHT // 2, left : left + WIDTH // 2], (WIDTH, HEIGHT)), np.uint8
        )
    return fan


def trace(rng: np.random.Generator) -> Grey:
    """An M-mode or spectral strip."""
    phase = _COLUMNS / WIDTH * rng.uniform(2, 9) * 2 * np.pi
    beat = np.sin(phase) + rng.uniform(0, 0.8) * np.sin(2 * phase + rng.uniform(0, 6))
    if rng.random() < 0.5:
        rows = (_ROWS + beat * rng.uniform(4, 20) * _noise(rng, 999, 30)).astype(np.float32)
        echo = 50 * np.exp(cv2.remap(_noise(rng, 999, rng.uniform(3, 12)), _COLUMNS, rows, cv2.INTER_LINEAR))
    else:
        height = (HEIGHT * rng.uniform(0.4, 0.9) - _ROWS) / (HEIGHT * rng.uniform(0.15, 0.4))
        echo = rng.uniform(80, 200) * ((height > 0) == (height < beat + rng.uniform(0, 1))) + 5.0
    return _speckled(echo, rng, 1.2)


def probe_in_air(rng: np.random.Generator) -> Grey:
    """Level reverberations under the lens, then darkness or amplifier noise."""
    depth = _ROWS / HEIGHT
    rings = rng.uniform(0, 1.2) * _noise(rng, 999, rng.uniform(1, 3)) + np.cos(_ROWS / rng.uniform(0.5, 2))
    near = (
        rng.uniform(0, 220)
        * np.exp(0.5 * rings - depth / rng.uniform(0.02, 0.25))
        * (1 + 0.1 * _noise(rng, 30, 30))
    )
    hiss = (
        rng.uniform(0, 120)
        * rng.integers(2)
        * np.exp(0.4 * _noise(rng, 999, 70))
        * depth ** rng.uniform(0, 3)
    )
    beams = _grey(near + hiss * (1 + rng.uniform(0, 0.3) * _noise(rng, 2, 1)))
    return fanned(beams, rng) if rng.random() < 0.4 else beams


def no_kind(rng: np.random.Generator) -> Grey:
    """Overlapping shapes, which have the statistics of photographs, or noise, or a page of text."""
    chance = rng.random()
    canvas = np.full((HEIGHT, WIDTH), rng.integers(256), np.uint8)
    if chance < 0.25:
        grain = float(np.exp(rng.uniform(0, 4)))
        return _grey(canvas + rng.uniform(0, 70) * _noise(rng, grain, grain * rng.uniform(1, 1.5)))
    for number in range(int(np.exp(rng.uniform(0, 5.5)))):
        x, y, tone = int(rng.integers(WIDTH)), int(rng.integers(HEIGHT)), int(rng.integers(256))
        a, b = (rng.uniform(10, 110, 2) / (1 + number) ** 0.35 + 1).astype(int).tolist()
        if chance < 0.35:
            cv2.putText(canvas, rng.bytes(8).hex(), (x - 40, y), cv2.FONT_HERSHEY_SIMPLEX, 0.4, tone)
        elif rng.random() < 0.6:
            cv2.ellipse(canvas, (x, y), (a, b), rng.uniform(0, 180), 0, 360, tone, -1)
        else:
            cv2.rectangle(canvas, (x - a, y - b), (x + a, y + b), tone, -1)
    shaded = canvas + rng.uniform(0, 25) * _noise(rng, 50, 50) + rng.uniform(0, 12) * _noise(rng, 2, 2)
    return _grey(np.asarray(cv2.GaussianBlur(shaded, (0, 0), rng.uniform(0.3, 2)), np.float32))
