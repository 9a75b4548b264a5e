"""Fingerprints by which the same picture is known again, after rescaling or compression too."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from thyroview.imaging.frame import Frame

# Of 256 bits. In TN5000, copies differ in at most 8 and neighbouring frames of one scan in about 40.
_MOST_DIFFERENT_BITS = 24


def fingerprint(frame: Frame) -> str:
    """Return 64 hexadecimal digits: the signs of the picture's coarse structure. No picture can be made from them."""
    small = cv2.resize(frame.grey, (64, 64), interpolation=cv2.INTER_AREA).astype(np.float32)
    coarse = np.asarray(cv2.dct(small), np.float32)[1:17, 1:17]
    return np.packbits(coarse > np.median(coarse)).tobytes().hex()


def twins(first: Sequence[str], second: Sequence[str]) -> list[tuple[int, int]]:
    """Return the index pairs of fingerprints that show the same picture."""
    ours, theirs = _signs(first), _signs(second).T
    pairs: list[tuple[int, int]] = []
    for start in range(0, len(ours), 1024):
        rows, columns = np.nonzero(ours[start : start + 1024] @ theirs >= 256 - 2 * _MOST_DIFFERENT_BITS)
        pairs.extend(zip((rows + start).tolist(), columns.tolist(), strict=True))
    return pairs


def _signs(fingerprints: Sequence[str]) -> NDArray[np.float32]:
    bits = np.unpackbits(np.frombuffer(bytes.fromhex("".join(fingerprints)), np.uint8))
    return bits.reshape(-1, 256).astype(np.float32) * 2 - 1
