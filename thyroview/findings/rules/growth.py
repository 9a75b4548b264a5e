"""The ACR rule for significant growth, applied to sizes as printed."""

import math
from dataclasses import dataclass

from thyroview.findings.exam import Axes, printed


@dataclass(frozen=True)
class Growth:
    significant: bool | None
    """None where missing axes leave the question open."""
    volume_change: float | None
    """As a fraction of the earlier volume."""

    def describe(self) -> str:
        verdict = {True: "significant growth", False: "no significant growth", None: "growth not assessable"}
        if self.volume_change is None:
            return f"{verdict[self.significant]} (an axis is missing)"
        # Rounded down, so that 49.6% never reads as the threshold of 50%.
        return f"{verdict[self.significant]} (volume {math.floor(self.volume_change * 100 + 1e-9):+d}%)"


def growth(earlier: Axes, later: Axes) -> Growth:
    """Growth is significant at 20% and 2 mm in each of two dimensions, or at 50% in volume."""
    # Whole tenths of a millimetre keep the comparisons exact at the thresholds.
    pairs = [
        (round(printed(before) * 10), round(printed(after) * 10))
        for before, after in zip(earlier.values, later.values, strict=True)
        if before and after and printed(before)
    ]
    two_grew = sum(after - before >= 20 and 5 * after >= 6 * before for before, after in pairs) >= 2
    if len(pairs) < 3:
        return Growth(two_grew or None, None)
    old, new = (math.prod(sizes) for sizes in zip(*pairs, strict=True))
    return Growth(two_grew or 2 * new >= 3 * old, new / old - 1)
