"""What every benchmark shares: a result row, a timer and the public data's place."""

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    """One measurement, beside its baseline from the same run where it has one."""

    name: str
    value: float
    unit: str = "ms"
    baseline: float | None = None
    baseline_name: str = ""
    target: str = ""


def median_ms(action: Callable[[], object], repeats: int = 5, warm_up: int = 1) -> float:
    """Return the median wall-clock time of `action`."""
    times = []
    for _ in range(warm_up + repeats):
        start = time.perf_counter()
        action()
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times[warm_up:])


def public_data() -> Path:
    """Return the folder that holds tn5000, ddti, ct and dicom."""
    return Path(os.environ["THYROVIEW_DATA"])
