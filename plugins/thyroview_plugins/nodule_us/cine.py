"""Following nodules through a sweep."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from thyroview.analysis.model import Model
from thyroview.analysis.request import Progress
from thyroview.analysis.result import Finding, Result, Value
from thyroview.geometry import Points, area, bounding_box, box_iou
from thyroview.imaging.series import Series
from thyroview_plugins.nodule_us.answers import NOTHING_FOUND, examine, finding_of, unaided
from thyroview_plugins.nodule_us.inference import sigmoid

_LEAST_OVERLAP = 0.25
_LONGEST_GAP = 8  # frames on which a nodule may be missed and still be the same one
_FEWEST_FRAMES = 3
_CENTRAL_AREA = 0.5  # smaller sections graze the nodule's end, and do not vote


@dataclass(frozen=True, eq=False)
class Section:
    frame_index: int
    outline: Points
    logit: float
    confidence: float
    features: NDArray[np.float32]


@dataclass
class Tracks:
    """Sections, joined from frame to frame by the overlap of their boxes."""

    tracks: list[list[Section]] = field(default_factory=list)

    def add(self, sections: list[Section]) -> None:
        """Add one frame's sections, the best matches first. Frames come in order."""
        pairs = [
            (box_iou(bounding_box(track[-1].outline), bounding_box(section.outline)), track, section)
            for section in sections
            for track in self.tracks
            if section.frame_index - track[-1].frame_index <= _LONGEST_GAP + 1
        ]
        left = list(sections)
        for overlap, track, section in sorted(pairs, key=lambda pair: -pair[0]):
            if overlap >= _LEAST_OVERLAP and section in left and track[-1].frame_index != section.frame_index:
                track.append(section)
                left.remove(section)
        self.tracks += [[section] for section in left]


def follow(series: Series, model: Model, progress: Progress) -> Result:
    """Give one finding for each nodule that lasts for several frames."""
    tracks = Tracks()
    declined: Counter[str] = Counter()
    for frame in series:
        progress(frame.index, len(series))
        found = unaided(frame, model)
        if isinstance(found, str):
            declined[found] += 1
        else:
            tracks.add(
                [Section(frame.index, n.outline, n.logit, n.confidence, n.reading.features) for n in found[1]]
            )
    progress(len(series), len(series))

    reason = declined.most_common(1)[0][0] if declined else ""
    lasting = [track for track in tracks.tracks if len(track) >= min(_FEWEST_FRAMES, len(series))]
    # A few frames of another organ can slip past the check; they must not yield a nodule.
    if declined.total() > (0.9 if lasting else 0.5) * len(series):
        return Result(declined=reason)
    notes = [] if lasting else [NOTHING_FOUND]
    if declined:
        notes.append(f"{declined.total()} of {len(series)} frames got no answer. {reason}")
    return Result([_finding(track, series, model) for track in lasting], note=" ".join(notes))


def _finding(track: list[Section], series: Series, model: Model) -> Finding:
    areas = np.array([area(section.outline) for section in track])
    largest = track[int(areas.argmax())]
    central = [
        section for section, size in zip(track, areas, strict=True) if size >= _CENTRAL_AREA * areas.max()
    ]
    low, high = np.percentile([model.adapted(float(sigmoid(s.logit)), s.features) for s in central], (10, 90))
    examination = examine(series[largest.frame_index], model)
    shown = finding_of(examination, examination.score(largest.outline), model)
    pooled = model.finding(
        sigmoid(np.mean([section.logit for section in central])),
        unstable=model.card.label(low) != model.card.label(high),
        features=np.mean([section.features for section in central], axis=0),
        contour=largest.outline,
        frame_index=largest.frame_index,
        sections={section.frame_index: section.outline for section in track},
        confidence=float(
            np.mean([section.confidence for section in track]) * len(track) / (len(track) + _FEWEST_FRAMES)
        ),
        values=(Value("Frames", len(track)),),
        heatmap=shown.heatmap,
        seen=shown.seen,
    )
    return replace(pooled, spread=(min(float(low), pooled.score), max(float(high), pooled.score)))
