"""A frame through nodule-us, everything included, against the cascade paper's two networks in TensorFlow."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import thyroview
from benchmarks.harness import Row, median_ms, public_data
from benchmarks.papers import tensorflow_networks
from thyroview.simulation.ultrasound_demo import write_demo_study
from thyroview.training.data.tn5000 import read_tn5000


def run(size: str) -> Iterator[Row]:
    count = 20 if size == "small" else 200
    cases = [case for case in read_tn5000(public_data() / "tn5000").cases if case.held_back][:: 400 // count]

    def timed(outlined: bool) -> float:
        # A new frame each time, so that the scan area and the input check are paid for too.
        asked = iter([(case.load(), case.regions[0].outline if outlined else None) for case in cases])

        def ask() -> None:
            frame, contour = next(asked)
            thyroview.analyze(frame, contour=contour)

        return median_ms(ask, count - 2, warm_up=2)

    unaided, outlined = timed(False), timed(True)
    with tempfile.TemporaryDirectory() as scratch:
        write_demo_study(Path(scratch))
        cine = next(series for series in thyroview.load(scratch) if series.frame_times_ms)
        sweep = median_ms(lambda: thyroview.analyze(cine), 3) / len(cine)
    baseline = median_ms(tensorflow_networks(), count, warm_up=2)
    for name, time, target in (
        ("Find, outline and score a frame", unaided, "2x faster"),
        ("Score an outline", outlined, ""),
        ("A sweep, for each frame", sweep, ""),
    ):
        yield Row(name, time, "ms", baseline, "ResNet50 + InceptionV3 under tf.function", target)
