"""Scores a frame, and shows where the network looked and what shape that has."""

from pydantic import Field

from thyroview.analysis.manifest import Part
from thyroview.analysis.model import Model
from thyroview.analysis.panels import Marker, PlotPanel, Tone, Violin
from thyroview.analysis.request import Request
from thyroview.analysis.result import Result, Value
from thyroview_plugins.attention.shape import MEASURE_TITLES, Shape, hot_regions, measure_shape
from thyroview_plugins.screening import decline_reason
from thyroview_plugins.whole_frame.grad_cam import ask, grad_cam, to_peak
from thyroview_plugins.whole_frame.scale import Scale
from thyroview_plugins.whole_frame.views import View, marked_box, panels_with, whole_frame_note

NETWORK = "classifier"


class Spread(Part):
    """One shape measure on held-out frames: each true class's quantiles, and how far they differ."""

    negative: tuple[float, ...]
    positive: tuple[float, ...]
    auc: float
    p_value: float


class Settings(Part):
    """What an attention model's card holds."""

    size: int = Field(gt=0, le=2048)
    scale: Scale = Scale()
    spreads: tuple[Spread, Spread, Spread] | None = None
    """In the order of `Shape`."""


def analyze(request: Request, model: Model) -> Result:
    frame, mark = request.frame, marked_box(request)
    if reason := decline_reason(frame, model):
        return Result(declined=reason)
    settings = model.settings(Settings)
    views = [View.of(frame, panel, settings.size) for panel in panels_with(frame, [mark] if mark else [])]
    view, answer = max(((v, ask(model, NETWORK, v.image)) for v in views), key=lambda pair: pair[1].score)
    score = settings.scale(answer.score)
    positive = model.adapted(score, answer.features) >= model.card.threshold
    heatmap = to_peak(view.on_frame(grad_cam(answer.evidence, positive), frame))
    regions = hot_regions(heatmap)
    shape = measure_shape(regions[0], frame.pixel_aspect) if regions else None
    finding = model.finding(
        score,
        heatmap=heatmap,
        hot_regions=regions,
        seen=view.image,
        features=answer.features,
        panels=_violins(shape, model) if shape else (),
        values=tuple(
            Value(f"Hot region: {title.lower()}", value)
            for title, value in zip(MEASURE_TITLES, shape or (), strict=False)
        ),
    )
    note = "The hot region is where the network looked, not a nodule's border."
    return Result([finding], note=f"{whole_frame_note(len(views))} {note}")


def _violins(shape: Shape, model: Model) -> tuple[PlotPanel, ...]:
    negative, positive = model.card.classes
    return tuple(
        PlotPanel(
            f"{title} of the hot region",
            y_label=title,
            violins=(
                Violin(negative, spread.negative, Tone.NEGATIVE),
                Violin(positive, spread.positive, Tone.POSITIVE),
            ),
            markers=(Marker("this frame", y=value),),
            caption=f"On held-out frames, this measure alone tells the classes apart with an AUC of "
            f"{max(spread.auc, 1 - spread.auc):.2f} (p = {spread.p_value:.1g}); 0.5 is chance.",
        )
        for title, value, spread in zip(
            MEASURE_TITLES, shape, model.settings(Settings).spreads or (), strict=False
        )
    )
