"""Runs the cascade on a frame, and shows the way that the frame took."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from thyroview.analysis.model import Model
from thyroview.analysis.panels import Marker, Panel, PicturePanel, PlotPanel, TablePanel, Tone, Violin
from thyroview.analysis.request import Request
from thyroview.analysis.result import Result, Value
from thyroview.geometry import Box
from thyroview.imaging.frame import Frame
from thyroview_plugins.cascade.crop import thyroid_region
from thyroview_plugins.cascade.decision import NETWORKS, Rule, Settings, fuse
from thyroview_plugins.cascade.spectrum import fft_score, power_spectrum, spectrum_picture
from thyroview_plugins.screening import decline_reason
from thyroview_plugins.whole_frame.grad_cam import Answer, ask, grad_cam, to_peak
from thyroview_plugins.whole_frame.views import Map, View, marked_box, panels_with, whole_frame_note


@dataclass(frozen=True, eq=False)
class Way:
    """One tissue image's way through the cascade. `answers` is empty where the FFT score decided."""

    view: View
    power: NDArray[np.float64]
    fft_score: float
    answers: tuple[Answer, ...]
    score: float


def analyze(request: Request, model: Model) -> Result:
    frame, mark = request.frame, marked_box(request)
    if reason := decline_reason(frame, model):
        return Result(declined=reason)
    settings = model.settings(Settings)
    rule = Rule(str(request.options.get("fusion", settings.fusion)))
    panels = panels_with(frame, [mark] if mark else [])
    way = max((_follow(frame, panel, rule, model) for panel in panels), key=lambda way: way.score)
    features = np.concatenate([answer.features for answer in way.answers]) if way.answers else None
    positive = model.adapted(way.score, features) >= model.card.threshold
    missed = mark is not None and not way.view.box.contains(mark.centre)
    finding = model.finding(
        way.score,
        unstable=missed,
        heatmap=_heatmap(way, positive, frame),
        seen=way.view.image,
        features=features,
        panels=_panels(way, rule, model),
        values=(Value("Decided by", f"both networks, {rule} rule" if way.answers else "the FFT score"),),
    )
    note = "The marked nodule lies outside the region that was scored." if missed else ""
    return Result([finding], note=note or whole_frame_note(len(panels)))


def _follow(frame: Frame, panel: Box, rule: Rule, model: Model) -> Way:
    settings = model.settings(Settings)
    view = View.of(frame, thyroid_region(frame, panel, settings.threshold_share), settings.size)
    power = power_spectrum(view.image)
    share = fft_score(power, settings.radius)
    # A refitted head reads the networks' features, so no frame may pass them by.
    score = None if model.card.head else settings.shortcut.decide(share)
    if score is not None:
        return Way(view, power, share, (), score)
    answers = tuple(ask(model, name, view.image) for name in NETWORKS)
    return Way(view, power, share, answers, settings.scaled(rule, *(answer.score for answer in answers)))


def _heatmap(way: Way, positive: bool, frame: Frame) -> Map | None:
    """Return the mean of the networks' Grad-CAM for the class that won."""
    if not way.answers:
        return None
    maps = [cv2.resize(grad_cam(answer.evidence, positive), (70, 70)) for answer in way.answers]
    return to_peak(way.view.on_frame(np.mean(maps, axis=0, dtype=np.float32), frame))


def _panels(way: Way, rule: Rule, model: Model) -> tuple[Panel, ...]:
    settings = model.settings(Settings)
    shortcut, (negative, positive) = settings.shortcut, model.card.classes
    thresholds = [
        Marker(f"{negative} below", y=shortcut.low, tone=Tone.NEGATIVE) if shortcut.low > 0 else None,
        Marker(f"{positive} above", y=shortcut.high, tone=Tone.POSITIVE) if shortcut.high < 1 else None,
    ]
    verdict = "ambiguous" if way.answers else negative if way.fft_score < shortcut.low else positive
    reach = f"Thresholds {shortcut.low:.3f} and {shortcut.high:.3f}."
    if not any(thresholds):
        reach += " No narrower pair was safe on held-out frames, so every frame goes on to the networks."
    rows = [("FFT score", f"{way.fft_score:.3f}: {verdict}")]
    if way.answers:
        scores = [answer.score for answer in way.answers]
        rows += [(title, f"{score:.3f}") for title, score in zip(NETWORKS.values(), scores, strict=True)]
        rows.append((f"Fused by {rule}", f"{fuse(rule, *scores):.3f}"))
    rows.append(("On the common scale", f"{way.score:.3f}"))
    classes = zip(model.card.classes, settings.fft_quantiles, (Tone.NEGATIVE, Tone.POSITIVE), strict=True)
    return (
        PicturePanel("1. Thyroid region", way.view.image, "The box of the largest bright component."),
        PicturePanel(
            "2. Power spectrum",
            spectrum_picture(way.power, settings.radius),
            f"{way.fft_score:.1%} of the power lies inside the circle.",
        ),
        PlotPanel(
            "3. FFT score",
            y_label="Share of power inside the circle",
            violins=tuple(Violin(name, values, tone) for name, values, tone in classes if values),
            markers=(*filter(None, thresholds), Marker("this frame", y=way.fft_score)),
            caption=reach,
        ),
        TablePanel(
            "4. Decision",
            ("Step", "Result"),
            tuple(rows),
            f"These scores point to {positive}. The paper's point to {negative}, and name the rules.",
        ),
    )
