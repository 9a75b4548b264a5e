"""The published ultrasound methods: the cascade against TensorFlow, and a long outline's vote."""

from collections.abc import Callable, Iterator
from itertools import cycle

import cv2
import numpy as np

import thyroview
from benchmarks.harness import Row, median_ms, public_data
from thyroview.geometry import Box, ellipse_points
from thyroview.imaging.frame import Frame
from thyroview_plugins.margin_vote.patches import outline_pixels

_SIZE = (718, 500)


def run(size: str) -> Iterator[Row]:
    repeats = 5 if size == "small" else 30
    folder = public_data() / "tn5000"
    names = (folder / "ImageSets" / "Main" / "val.txt").read_text().split()[:repeats]
    loaded = [thyroview.load(folder / "JPEGImages" / f"{name}.jpg")[0][0].grey for name in names]
    pictures = cycle([cv2.resize(picture, _SIZE) for picture in loaded])

    def timed(plugin: str, contour: np.ndarray | None = None) -> float:
        def ask() -> None:
            # A new frame each time, so that the scan area and the input check are paid for too.
            result = thyroview.analyze(Frame.from_array(next(pictures)), plugin, contour=contour)
            assert result.findings, result.declined

        return median_ms(ask, repeats, warm_up=2)

    outline = ellipse_points(Box(150, 60, 560, 348))
    pixels = len(outline_pixels(outline, _SIZE[::-1]))
    yield Row(f"Margin vote, {pixels:,}-pixel outline", timed("margin-vote", outline), target="within 150 ms")
    yield Row("Attention, one frame", timed("attention"))
    cascade = timed("cascade")
    yield Row(
        "Cascade, one frame with crop, FFT and heatmap",
        cascade,
        baseline=median_ms(tensorflow_networks(), repeats, warm_up=2),
        baseline_name="its two networks alone under tf.function",
        target="2x faster",
    )


def tensorflow_networks() -> Callable[[], object]:
    """Return one pass of both networks. Their time does not depend on the weights, which are random here."""
    import tensorflow as tf

    from thyroview_plugins.cascade.decision import NETWORKS
    from thyroview_plugins.cascade.recipe import Options

    options = Options()
    networks = [design.for_export(design.build(False)) for design in map(options.design, NETWORKS)]
    image = tf.random.uniform((1, options.size, options.size, 1), 0, 255)
    both = tf.function(lambda x: [network(x, training=False)[0] for network in networks])
    return lambda: [logit.numpy() for logit in both(image)]
