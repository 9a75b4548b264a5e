"""A plugin's answer. Coordinates are (x, y) in the frame's pixels, (0, 0) the top-left pixel's centre."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from thyroview.analysis.packed_heatmap import PackedHeatmap
from thyroview.analysis.panels import Panel
from thyroview.geometry import Points


class Band(StrEnum):
    """Where a score lies against the model's two cuts."""

    LOW = "low"
    INDETERMINATE = "indeterminate"
    HIGH = "high"


@dataclass(frozen=True)
class Cut:
    """A threshold, with what calling `score >= threshold` positive achieved, where that was measured."""

    threshold: float
    sensitivity: float | None = None
    specificity: float | None = None


@dataclass(frozen=True)
class Stamp:
    """What must travel with an answer to say which model gave it and what it means. Plain data only."""

    plugin: str
    name: str
    classes: tuple[str, str]
    """The negative class, then the positive one."""
    speaks_of_malignancy: bool
    """Only then may the answer be worded as suspicion, and drawn in blue and red."""
    caveat: str = ""
    """Shown with every finding, on screen and in exports."""
    low: Cut = Cut(0.5)
    high: Cut = Cut(0.5)
    measured_on: str = ""
    """The data behind the cuts' figures and `auc`."""
    auc: float | None = None
    site_validated: bool = False
    """Whether those data were the site's own cases."""

    def verdict(self, band: Band, label: str) -> str:
        """Return the words for an answer: "High suspicion" of malignancy, or else the class's own name."""
        if self.speaks_of_malignancy:
            return f"{band.value.capitalize()} suspicion"
        return f"Indeterminate, nearer {label}" if band is Band.INDETERMINATE else label


@dataclass(frozen=True)
class Value:
    """A named figure that comes with a finding, such as a volume or a tally."""

    name: str
    value: float | str
    unit: str = ""

    def __str__(self) -> str:
        shown = self.value if isinstance(self.value, str) else f"{self.value:.4g}"
        return f"{self.name}: {shown} {self.unit}".rstrip()


@dataclass(frozen=True, eq=False)
class Finding:
    """One nodule, or one whole frame, with its score. Plugins make it with `Model.finding`."""

    score: float
    """0..1 toward the model's positive class. Not a patient's risk."""
    label: str
    band: Band
    stamp: Stamp
    contour: Points | None = None
    """N x 2; in a series, the largest section. None from a whole-frame classifier."""
    frame_index: int = 0
    heatmap: NDArray[np.float32] | None = None
    """H x W in 0..1, over the frame at `frame_index`."""
    confidence: float = 1.0
    """0..1 that this is a nodule at all. Findings are ordered by it."""
    sections: Mapping[int, Points] = field(default_factory=dict)
    """The outline on each frame of a cine or volume that shows it, by frame index."""
    spread: tuple[float, float] | None = None
    """The lower and upper end of the score over those frames."""
    hot_regions: tuple[Points, ...] = ()
    """Outlines of where the network looked. They are not the nodule's border, and are never drawn as one."""
    seen: NDArray[np.uint8] | None = None
    """The exact crop that the network was given, grey or RGB."""
    features: NDArray[np.float32] | None = None
    """The pooled vector under the score, from which a new head can be fitted."""
    panels: tuple[Panel, ...] = ()
    values: tuple[Value, ...] = ()
    packed_heatmap: PackedHeatmap | None = None
    """Set by the store, which keeps it in place of `heatmap`."""

    @property
    def has_heatmap(self) -> bool:
        return self.heatmap is not None or self.packed_heatmap is not None

    def packed(self) -> "Finding":
        """Return the finding as it is stored."""
        if self.heatmap is None:
            return self
        return replace(self, heatmap=None, packed_heatmap=PackedHeatmap.of(self.heatmap))

    @property
    def whole_frame(self) -> bool:
        """Whether the answer is about the frame, and not about one nodule on it."""
        return self.contour is None

    @property
    def verdict(self) -> str:
        return self.stamp.verdict(self.band, self.label)


@dataclass(frozen=True, eq=False)
class Result:
    """Findings, most confident first, or the reason why the plugin gives no answer for this input."""

    findings: list[Finding] = field(default_factory=list)
    declined: str | None = None
    note: str = ""
    """A sentence about the whole answer, such as what finding nothing does not mean."""
    panels: tuple[Panel, ...] = ()
    device: str = ""
    """Set by the host: where the networks ran, such as "CPU" or "GPU (WebGPU)"."""
    device_notice: str = ""
    """Set by the host: why a GPU that was tried is not in use."""
