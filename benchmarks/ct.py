"""The CT plugin: time for a long series, and overlap with nodules from the tests' own planter."""

import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import thyroview
from benchmarks.harness import Row, median_ms, public_data
from tests.ct.second_planter import plant_solid
from thyroview.analysis.discovery import find_plugin
from thyroview.simulation.ct.neck import Grid
from thyroview.simulation.ct.nodules import SimulatedNodule, plant
from thyroview.simulation.ct.scan import simulate_scan, write_scan
from thyroview_plugins.nodule_ct.sections import Settings, in_patient, section
from thyroview_plugins.nodule_ct.training.trials import neck_of, try_scan

SLICES = 300
HELD_OUT = "lidc-0002"
DIAMETERS_MM = (6, 7, 8, 10, 12)


def run(size: str) -> Iterator[Row]:
    yield from _timings(SLICES if size == "large" else SLICES // 5)
    yield from overlaps(HELD_OUT, 20 if size == "large" else 2)


def _timings(slices: int) -> Iterator[Row]:
    heights = np.linspace(-200, 99, slices).tolist()
    scan = simulate_scan(14, heights, Grid(512, 0.7, 256, 170))
    middle = int(np.abs(heights).argmin())
    for x in (233, 279):
        plant(np.random.default_rng(x), scan, SimulatedNodule(x, 168, middle, 10, 12, -80))
    model = find_plugin("nodule-ct").model(None)
    settings = model.settings(Settings)
    with tempfile.TemporaryDirectory() as scratch:
        whole, neck = Path(scratch, "whole"), Path(scratch, "neck")
        write_scan(whole, scan, "Neck and chest")
        nearby = middle + np.linspace(-0.1, 0.1, slices) * slices
        write_scan(neck, replace(scan, hu=scan.hu[nearby.astype(int)], gap_mm=60 / slices), "Thyroid")
        calls: list[float] = []

        def analyse(folder: Path) -> None:
            calls.clear()
            thyroview.analyze(
                thyroview.load(folder)[0], progress=lambda *_: calls.append(time.perf_counter())
            )

        def segment_every_slice() -> None:
            for frame in thyroview.load(whole)[0]:
                square = in_patient(frame, (256, 170), settings.size, settings.field_mm / settings.size)
                model.network("segmenter")(
                    np.stack([section(frame, square, settings)] * 3, -1)[None].astype("f4")
                )

        yield Row(
            f"Open and analyse {slices} slices of neck and chest",
            median_ms(lambda: analyse(whole), 3),
            baseline=median_ms(segment_every_slice, 1),
            baseline_name="the segmenter alone on every slice",
            target="5000 ms for 300",
        )
        yield Row("Longest wait for progress or Cancel", float(np.diff(calls).max() * 1000))
        yield Row(
            f"The same, with the thyroid on all {slices}",
            median_ms(lambda: analyse(neck), 3),
            target="5000 ms for 300",
        )


def overlaps(patient: str, each: int, model: Path | None = None) -> Iterator[Row]:
    """Plant `each` nodules of every diameter in a real scan, one at a time. A miss counts as IoU 0."""
    series = thyroview.load(public_data() / "ct" / patient)[0]
    frames, healthy = neck_of(series)
    rng = np.random.default_rng(0)
    trials = {
        diameter: [
            try_scan(frames, *plant_solid(rng, healthy, diameter, n % 3 == 1), model) for n in range(each)
        ]
        for diameter in DIAMETERS_MM
    }
    every = [trial for group in trials.values() for trial in group]
    yield Row(f"{patient}: planted nodules found", sum(bool(t.finding) for t in every), f"of {len(every)}")
    yield Row(
        f"{patient}: largest section", float(np.mean([t.section_iou for t in every])), "IoU", target="0.855"
    )
    for diameter, group in trials.items():
        yield Row(
            f"{patient}: largest section, {diameter} mm",
            float(np.mean([t.section_iou for t in group])),
            "IoU",
        )
    yield Row(f"{patient}: whole volume", float(np.mean([t.volume_iou for t in every])), "IoU")
    untouched = thyroview.analyze(series, model=model).findings
    yield Row(f"{patient}: untouched scan", len(untouched), "findings", target="at most 1")
