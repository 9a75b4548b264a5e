"""A nodule's three axes and volume, gathered from its outlines and from typed sizes."""

from collections.abc import Sequence
from dataclasses import dataclass

from thyroview.findings.exam import Axes, Nodule, printed
from thyroview.findings.marks import Outline, Plane
from thyroview.findings.sections import Solid, solid
from thyroview.findings.worksheet import Shape


@dataclass(frozen=True, eq=False)
class Sizes:
    """A typed axis takes the place of a measured one in `axes`."""

    axes: Axes
    measured: Axes
    typed: bool
    largest_mm: float | None
    """What the guidelines' thresholds apply to. On CT it is the largest axial diameter."""
    volume_ml: float | None
    provisional: bool
    """Whether an unmeasured axis could yet be the largest."""
    solid: Solid | None
    views: tuple[Outline, ...]
    """The outlines that the sizes were read from."""
    suggested_shape: Shape | None

    def describe(self) -> str:
        """Such as "14.2 × 9.0 × 16.1 mm, 1.08 mL (typed)"."""
        known = [value for value in self.axes.values if value is not None]
        unplaced = [view for view in self.views if view.plane is None]
        if not known:
            if not self.views:
                return "not measured"
            size = self.views[0].size
            parts = [size.label, "plane not set" if size.in_mm else "uncalibrated"]
        else:
            parts = [self.axes.describe()]
            if unplaced and self.largest_mm and self.largest_mm > max(known):
                parts.append(f"{self.largest_mm:.1f} mm on a view with no plane set")
        if self.volume_ml is not None:
            parts.append(describe_volume(self.volume_ml))
        origins = ["typed"] * self.typed + ["manual calibration"] * any(v.size.manual for v in self.views)
        return ", ".join(parts) + (f" ({'; '.join(origins)})" if origins else "")


def describe_volume(millilitres: float) -> str:
    return f"{millilitres:.{2 if millilitres >= 0.095 else 3}f} mL"


def sizes_of(nodule: Nodule, outlines: Sequence[Outline]) -> Sizes:
    """Take the longest outline of each plane. One whose plane is not set gives no axis, only a diameter."""

    def longest(plane: Plane | None) -> Outline | None:
        views = [outline for outline in outlines if outline.plane is plane]
        return max(views, key=lambda view: (view.size.in_mm, view.size.long.length), default=None)

    transverse, sagittal, unplaced = longest(Plane.TRANSVERSE), longest(Plane.SAGITTAL), longest(None)
    stack = solid(outlines)
    measured = Axes(
        _long_mm(transverse),
        transverse.size.short.length if transverse and transverse.size.in_mm else None,
        _long_mm(sagittal) or (stack.length_mm if stack else None),
    )
    axes = Axes(*(own or seen for own, seen in zip(nodule.typed.values, measured.values, strict=True)))
    typed = any(nodule.typed.values)
    diameters = [*axes.values, None if all(nodule.typed.values) else _long_mm(unplaced)]
    if nodule.modality == "CT":
        diameters = [axes.long, axes.short] if axes.long else [_long_mm(unplaced)]
    return Sizes(
        axes,
        measured,
        typed,
        largest_mm=max(filter(None, diameters), default=None),
        volume_ml=stack.volume_ml if stack and not typed else axes.volume_ml,
        provisional=not (axes.long if nodule.modality == "CT" else all(axes.values)),
        solid=stack,
        views=tuple(filter(None, [transverse, sagittal, unplaced])),
        suggested_shape=_shape(transverse) if transverse and nodule.modality != "CT" else None,
    )


def _long_mm(outline: Outline | None) -> float | None:
    return outline.size.long.length if outline and outline.size.in_mm else None


def _shape(transverse: Outline) -> Shape:
    height, width = printed(transverse.size.height), printed(transverse.size.width)
    return Shape.ROUND if height == width else Shape.TALLER if height > width else Shape.WIDER
