"""How many names typed on tissue get past the blanking, and how much clean tissue it costs."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from benchmarks.harness import Row, median_ms, public_data
from thyroview.imaging.frame import Frame
from thyroview.imaging.scan_area import scan_panels, shareable_mask, text_mask
from thyroview.training.data.tn5000 import read_tn5000
from thyroview.training.text_finder.lettering import installed_fonts, lettering
from thyroview.training.text_finder.painting import degrade, type_on


def run(size: str) -> Iterator[Row]:
    """These images, and all fonts but those built into Pillow and OpenCV, were not trained on."""
    count = 40 if size == "small" else 400
    cases = [case for case in read_tn5000(public_data() / "tn5000").cases if case.held_back][:: 400 // count]
    rng = np.random.default_rng(1)
    inks = islice(lettering(rng, installed_fonts(held_out=True)), count)
    left, lost = [], []
    for case, ink in zip(cases, inks, strict=False):
        frame, nodule = case.load(), case.regions[0].box
        lost.append(text_mask(frame)[nodule.slices].mean())
        panel, clean = scan_panels(frame)[0], np.dstack([frame.grey] * 3)
        x = panel.x0 + rng.random() * max(panel.width - ink.shape[1], 0)
        y = panel.y0 + rng.random() * max(panel.height - ink.shape[0], 0)
        if box := type_on(rng, clean, ink, int(x), int(y)):
            kept = shareable_mask(Frame.from_array(degrade(rng, clean)))[box.slices]
            left.append(kept[ink[: len(kept), : kept.shape[1]] > 127].mean())
    for name, limit in (("any", 0), ("over a tenth", 0.1), ("over half", 0.5)):
        yield Row(
            f"Typed lines with {name} of their ink left", sum(x > limit for x in left), f"of {len(left)}"
        )
    yield Row("Area of a nodule's box blanked as text, mean", 100 * float(np.mean(lost)), "%")
    yield Row("Blanking one frame", median_ms(lambda: shareable_mask(cases[0].load())))
