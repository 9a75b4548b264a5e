"""Training pictures: tissue with all that a scanner draws over it, of which only text is to be found."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from thyroview.geometry import Box

Ink = NDArray[np.uint8]
"""H x W coverage, cropped to one line of text."""
Rgb = NDArray[np.uint8]
SIDE = 128
_INKS = np.array(
    [
        (255, 255, 255),
        (255, 255, 0),
        (0, 255, 0),
        (0, 255, 255),
        (255, 170, 40),
        (255, 40, 40),
        (130, 180, 255),
    ]
)
_POWER = [(70, 0, 0), (190, 30, 0), (255, 150, 0), (255, 255, 60)]
_VELOCITY = [(150, 255, 255), (0, 120, 255), (0, 0, 130), (130, 0, 0), (255, 70, 0), (255, 255, 90)]
_VARIANCE = [(0, 0, 170), (60, 200, 255), (40, 220, 90), (255, 255, 120), (255, 110, 0), (170, 0, 0)]
_FLOW_MAPS = [
    cv2.resize(np.array([stops], np.uint8), (256, 1))[0]
    for stops in (
        _POWER,
        _POWER,
        _VELOCITY,
        _VELOCITY[:3],
        _VELOCITY[3:],
        _VARIANCE,
        _VELOCITY[::2] + _VELOCITY[1::2],
    )
]


def _ink_colour(rng: Generator) -> NDArray[np.float64]:
    chance = rng.random()
    if chance > 0.92:
        return rng.uniform(0, 255, 3)
    base = _INKS[0 if chance < 0.55 else rng.integers(1, len(_INKS))]
    return np.asarray(base * min(rng.uniform(0.55, 1.3), 1), np.float64)


def type_on(rng: Generator, picture: Rgb, ink: Ink, x: int, y: int) -> Box | None:
    """Paint legible text with its corner at (x, y), and return the part of its box that is in the picture."""
    rows, columns = picture.shape[:2]
    whole = Box(x, y, x + ink.shape[1] - 1, y + ink.shape[0] - 1)
    box = whole.intersection(Box(0, 0, columns - 1, rows - 1))
    if box is None:
        return None
    cover = ink[Box(box.x0 - x, box.y0 - y, box.x1 - x, box.y1 - y).slices] * np.float32(1 / 255)
    style, colour = rng.random(), _ink_colour(rng)
    if style < 0.1:
        picture[box.grown(2, 2).slices] = rng.choice([0, 0, 50, 200, 255])
    under = picture[box.slices]
    ground = np.array(cv2.mean(under)[:3])
    if abs((colour - ground) @ (0.3, 0.59, 0.11)) < 50 and np.ptp(colour - ground) < 110:
        colour = np.full(3, 255.0 if ground.mean() < rng.uniform(130, 190) else rng.uniform(0, 40))
    shown = under.astype(np.float32)
    if style > 0.82:
        shade = cv2.dilate(cover, np.ones((3, 3) if style > 0.91 else (2, 2), np.uint8))
        shown *= 1 - shade[..., None]
    under[:] = shown + cover[..., None] * (colour.astype(np.float32) - shown)
    return box


def _noise(rng: Generator, across: float, down: float) -> NDArray[np.float32]:
    coarse = rng.standard_normal((int(SIDE / down) + 2, int(SIDE / across) + 2), np.float32)
    return np.asarray(cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC), np.float32)


def _ground(rng: Generator, tissue: NDArray[np.uint8]) -> Rgb:
    span = min(round(SIDE * 2 ** rng.uniform(-0.7, 1.1)) if rng.random() < 0.6 else SIDE, *tissue.shape)
    y, x = (rng.integers(length - span + 1) for length in tissue.shape)
    grey = cv2.resize(tissue[y : y + span, x : x + span], (SIDE, SIDE))
    if rng.random() < 0.25:  # the crisp speckle of older scanners, also seen at a fan's slant
        grain = _noise(rng, *rng.permutation([rng.uniform(2, 9), rng.uniform(1, 3)]))
        grey = np.clip(grey * (1 + rng.uniform(0.05, 0.4) * grain), 0, 255).astype(np.uint8)
    if rng.random() < 0.25:
        turn = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), rng.uniform(-90, 90), 1)
        grey = cv2.warpAffine(grey, turn, (SIDE, SIDE), borderMode=int(rng.choice([0, cv2.BORDER_REFLECT])))
    floor = rng.uniform(0, 0.3) * (rng.random() < 0.3)
    curve = np.clip(np.linspace(0, 1, 256) - floor, 0, 1) ** rng.uniform(0.65, 1.4) * rng.uniform(0.8, 1.9)
    tint = rng.uniform(0.7, 1.4, 3) if rng.random() < 0.2 else np.ones(3)
    table = (255 * curve.clip(0, 1)[:, None] ** tint).astype(np.uint8)
    picture: Rgb = table.take(grey[:, :: rng.choice([-1, 1])], axis=0)
    if rng.random() < 0.25:  # the screen around the image, or a banner
        edge, plain = rng.integers(SIDE // 4, SIDE + 40), rng.random() < 0.6
        part = np.rot90(picture, int(rng.integers(4)))[:edge]
        part[:] = 0 if plain else rng.uniform(0.3, 1, 3) * rng.uniform(20, 255)
    return picture


def _flow(rng: Generator, picture: Rgb) -> None:
    """Colour Doppler: jets, mosaics and branching vessels."""
    grain = 3 * 7 ** rng.random()
    across, down = grain * 2 ** rng.uniform(-1, 1, 2)
    field = _noise(rng, across, down) + 0.3 * _noise(rng, 3, 2.5)
    extent = _noise(rng, 50, 50)
    depth = 0.45 - np.abs(field) + 0.3 * np.minimum(extent, 0) if rng.random() < 0.4 else field + extent - 0.5
    speed = 600 * depth if rng.random() < 0.5 else 128 + 70 * _noise(rng, across, down)
    if rng.random() < 0.35:  # turbulence: the speed wraps round from one small cell to the next
        speed = (speed + rng.uniform(30, 140) * _noise(rng, *rng.uniform(1.5, 7, 2))) % 256
        depth = depth + rng.uniform(0, 2)
    colours = _FLOW_MAPS[rng.integers(len(_FLOW_MAPS))].take(speed.clip(0, 255).astype(np.uint8), axis=0)
    np.copyto(picture, colours, where=(depth > 0)[..., None])


def _graphic(rng: Generator, picture: Rgb) -> None:
    """Calipers with their dotted line, a colour box, an ECG trace, or a ruler's ticks."""
    colour, kind, width = _ink_colour(rng).tolist(), rng.integers(5), int(rng.choice([1, 1, 2]))
    ends = rng.integers(-10, SIDE + 10, (2, 2))
    a, b = ends.tolist()
    if kind <= 1:
        for end in (a, b):
            marker = [cv2.MARKER_CROSS, cv2.MARKER_TILTED_CROSS][kind]
            cv2.drawMarker(picture, end, colour, marker, int(rng.integers(7, 17)), width)
        for x, y in np.linspace(ends[0], ends[1], int(rng.integers(0, 18))).astype(int).tolist():
            cv2.rectangle(picture, (x, y), (x + width - 1, y + width - 1), colour, -1)
    elif kind == 2:
        cv2.rectangle(picture, a, (b[0] + 60, b[1] + 60), colour, width)
        cv2.line(picture, b, rng.integers(-60, SIDE + 60, 2).tolist(), colour, width)
    elif kind == 3:
        beats = rng.normal(0, 1, 33) + rng.normal(0, 14, 33) * (rng.random(33) < 0.15)
        trace = np.column_stack([np.arange(33) * 4, a[1] + beats]).astype(np.int32)
        cv2.polylines(picture, [trace], False, colour, width)
    else:
        for y in range(a[1] % 10, SIDE, rng.integers(8, 40)):
            cv2.line(picture, (a[0], y), (a[0] + 3 * width, y), colour, width)


def degrade(rng: Generator, picture: Rgb) -> Rgb:
    """Resize and compress, as archives and screenshots do."""
    if rng.random() < 0.25:
        picture = np.asarray(cv2.GaussianBlur(picture, (3, 3), rng.uniform(0.4, 0.8)), np.uint8)
    if rng.random() < 0.5:
        _, packed = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 96))])
        picture = np.asarray(cv2.imdecode(packed, cv2.IMREAD_COLOR), np.uint8)
    return picture


def paint_sample(
    rng: Generator, tissue: NDArray[np.uint8], inks: Sequence[Ink]
) -> tuple[Rgb, NDArray[np.uint8]]:
    """Return a square of `SIDE` pixels, and a mask that is 255 in the box of each line of text."""
    picture, mask = _ground(rng, tissue), np.zeros((SIDE, SIDE), np.uint8)
    if rng.random() < 0.35:
        _flow(rng, picture)
    for _ in range(rng.choice([0, 0, 1, 2])):
        _graphic(rng, picture)
    y = int(rng.integers(-8, 70))
    sideways = rng.random() < 0.05
    for _ in range(rng.choice([0, 1, 1, 2, 3])):
        ink = inks[int(rng.integers(len(inks)))]
        x = int(rng.integers(min(SIDE - ink.shape[1], 0) - 6, max(SIDE - ink.shape[1], 0) + 12))
        corner, turned = ((y, x), np.rot90(ink, rng.choice([1, 3]))) if sideways else ((x, y), ink)
        if box := type_on(rng, picture, turned, *corner):
            mask[box.grown(1, 1).slices] = 255
        y += ink.shape[0] + int(rng.integers(4, 40))
    return degrade(rng, picture), mask
