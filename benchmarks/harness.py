"""What every benchmark shares: a result row, a timer and the public data's place."""

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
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


def _figure(value: float, unit: str) -> str:
    return (
        f"{value:,.{0 if abs(value) >= 100 or value == int(value) else 1 if abs(value) >= 1 else 3}f} {unit}"
    )


def _line(row: Row, size: str) -> str:
    compared = ("", "")
    if row.baseline is not None:
        ratio = f"{row.baseline / row.value:.2f}" if row.value else ""
        compared = (f"{row.baseline_name}: {_figure(row.baseline, row.unit)}", ratio)
    return f"| {' | '.join((row.name, size, _figure(row.value, row.unit), *compared, row.target))} |"


def print_rows(area: str, size: str) -> None:
    """Run one area, printing each row as a line of a Markdown table."""
    for row in import_module(f"benchmarks.{area}").run(size):
        print(_line(row, size), flush=True)
