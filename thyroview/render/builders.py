"""Scene items for a frame, from models' findings and from what the store holds."""

from collections.abc import Collection, Iterable, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from thyroview.analysis.panels import OutlinePanel
from thyroview.analysis.result import Band, Finding, Stamp
from thyroview.findings.answer import Answer
from thyroview.findings.marks import Form, Outline
from thyroview.findings.measure import measure, ruler_label
from thyroview.findings.reading import FrameFindings
from thyroview.geometry import Points
from thyroview.imaging.frame import Frame
from thyroview.imaging.window import Window
from thyroview.render import colours
from thyroview.render.colours import Colour
from thyroview.render.scene import (
    Caliper,
    Heatmap,
    HotRegion,
    Item,
    LegendEntry,
    Note,
    Picture,
    Pointer,
    Scene,
    Shape,
)

_heatmaps: WeakKeyDictionary[Finding, Heatmap] = WeakKeyDictionary()


def band_colour(stamp: Stamp, band: Band) -> Colour:
    if band is Band.INDETERMINATE:
        return colours.INDETERMINATE
    if stamp.speaks_of_malignancy:
        return colours.HIGH_SUSPICION if band is Band.HIGH else colours.LOW_SUSPICION
    return colours.POSITIVE_CLASS if band is Band.HIGH else colours.NEGATIVE_CLASS


def finding_colour(finding: Finding) -> Colour:
    return band_colour(finding.stamp, finding.band)


def finding_words(finding: Finding) -> str:
    return f"{finding.verdict}, score {finding.score:.2f}"


def mm_per_column(frame: Frame) -> float | None:
    """Return the scale for a scale bar: None unless one scale holds for all of the frame's tissue."""
    scales = frame.calibration.scales
    return scales[0][0] if scales and np.allclose(scales, scales[0], rtol=1e-3, atol=0) else None


def frame_scene(frame: Frame, window: Window | None = None, items: Iterable[Item] = ()) -> Scene:
    """Return the frame as displayed, with its orientation letters and scale bar."""
    letters = frame.plane.edge_letters if frame.plane else None
    picture = Picture(frame.display(window))
    return Scene(picture, tuple(items), letters=letters, mm_per_column=mm_per_column(frame))


def contour_on(index: int, finding: Finding) -> Points | None:
    """Return a finding's outline on the frame at `index`."""
    return finding.contour if finding.frame_index == index else finding.sections.get(index)


def findings_on(index: int, findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.frame_index == index or index in finding.sections]


def finding_items(frame: Frame, findings: Iterable[Finding], selected: Finding | None = None) -> list[Item]:
    """Draw as proposals, dashed, those findings that lie on this frame."""
    items: list[Item] = []
    for finding in findings_on(frame.index, findings):
        contour, own_frame = contour_on(frame.index, finding), finding.frame_index == frame.index
        items += _explanation(finding) if own_frame else []
        items.append(_legend(finding))
        if contour is not None:
            label = (finding_words(finding), f"{measure(frame, contour).label}, proposed")
            colour, chosen = finding_colour(finding), finding is selected
            items.append(Shape(contour, colour, dashed=True, selected=chosen, filled=True, label=label))
            items += _votes(finding) if own_frame else []
    return items


def stored_items(frame: Frame, stored: FrameFindings, selected: Collection[str | None] = ()) -> list[Item]:
    """Draw the marks with their answers, and accepted answers about the whole frame, but no proposals.

    `selected` holds ids of marks or nodules.
    """
    items: list[Item] = []
    for outline in stored.outlines:
        answers = [answer for answer in stored.answers if answer.outline_id == outline.id]
        chosen = outline.id in selected or outline.nodule_id in selected
        items += _outline_items(outline, stored.nodules[outline.nodule_id].title, answers, chosen)
    for answer in stored.answers:
        if answer.accepted and not answer.outline_id:
            items += [*_explanation(answer.finding), _legend(answer.finding)]
    for ruler in stored.rulers:
        length = ruler_label(frame, ruler.start, ruler.end)
        items.append(Caliper(ruler.start, ruler.end, length, selected=ruler.id in selected))
    items += [Pointer(arrow.start, arrow.end, selected=arrow.id in selected) for arrow in stored.arrows]
    items += [Note(text.position, text.text, selected=text.id in selected) for text in stored.texts]
    return items


def _outline_items(outline: Outline, title: str, answers: Sequence[Answer], selected: bool) -> list[Item]:
    current = [answer for answer in answers if not answer.stale]
    findings = [answer.finding for answer in current]
    interpolated = outline.form is Form.INTERPOLATED
    label = [f"{title}, interpolated" if interpolated else title, outline.size.label]
    label += [finding_words(a.finding) + ("" if a.accepted else ", proposed") for a in current]
    if answers and not current:
        label.append("Changed since it was scored")
    # Where models disagree, the colour is that of the more worrying answer.
    lead = max(findings, key=lambda f: (f.stamp.speaks_of_malignancy, list(Band).index(f.band)), default=None)
    colour = finding_colour(lead) if lead else colours.DRAWN
    shape = Shape(
        outline.points, colour, dashed=interpolated, selected=selected, filled=bool(lead), label=tuple(label)
    )
    items: list[Item] = [shape, *map(_legend, findings)]
    for answer in current:
        contour = answer.finding.contour
        if outline.form is Form.BOX and contour is not None and len(contour) > 4:
            items.append(Shape(contour, finding_colour(answer.finding), dashed=not answer.accepted))
        items += _votes(answer.finding)
    explained = [finding for finding in findings if finding.has_heatmap]
    return [*(_explanation(explained[-1]) if explained else []), *items]


def _legend(finding: Finding) -> LegendEntry:
    words = f"Whole frame: {finding_words(finding)}" if finding.whole_frame else finding.verdict
    return LegendEntry(finding_colour(finding), f"{words} ({finding.stamp.name})")


def _explanation(finding: Finding) -> list[Item]:
    regions: list[Item] = [HotRegion(points) for points in finding.hot_regions]
    if finding not in _heatmaps:
        if (packed := finding.packed().packed_heatmap) is None:
            return regions
        _heatmaps[finding] = Heatmap(packed)
    return [_heatmaps[finding], *regions]


def _votes(finding: Finding) -> list[Item]:
    """Colour the outline by the class that each of its points voted for."""
    pair = [band_colour(finding.stamp, band) for band in (Band.LOW, Band.HIGH)]
    items: list[Item] = []
    for panel in finding.panels:
        if isinstance(panel, OutlinePanel):
            votes = tuple(pair[value >= 0.5] for value in panel.values.tolist())
            items.append(Shape(panel.points, point_colours=votes))
            items += [
                LegendEntry(colour, f"Along the outline: {name}")
                for colour, name in zip(pair, finding.stamp.classes, strict=True)
            ]
    return items
