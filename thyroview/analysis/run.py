"""Running a plugin in this process."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from thyroview.analysis.card import read_card
from thyroview.analysis.checks import checked_request, checked_result
from thyroview.analysis.discovery import DEFAULT_PLUGINS, Plugin, find_plugin, model_folder
from thyroview.analysis.errors import PluginError, RequestError, one_line
from thyroview.analysis.manifest import Needs
from thyroview.analysis.model import Model
from thyroview.analysis.request import Progress, Request, ignore_progress
from thyroview.analysis.result import Finding, Result
from thyroview.errors import ThyroViewError
from thyroview.geometry import ellipse_points
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series, SeriesKind

HEATMAP_BUDGET_BYTES = 512 * 2**20


def analyze(
    target: Frame | Series,
    plugin: str | None = None,
    *,
    box: ArrayLike | None = None,
    point: ArrayLike | None = None,
    contour: ArrayLike | None = None,
    model: str | Path | None = None,
    options: Mapping[str, object] | None = None,
    progress: Progress = ignore_progress,
) -> Result:
    """Run a plugin on a frame or a series.

    Args:
        target: A series that the plugin cannot take whole is analysed frame by frame.
        plugin: By default the one that `model` was made for, or else the one for the target's modality.
        box: (x0, y0, x1, y1) around a nodule. A plugin that needs an outline gets the ellipse inside it.
        point: (x, y) inside a nodule.
        contour: N x 2 (x, y), scored as it is.
        model: A model folder, or an installed model's name. By default the plugin's own.
        options: Values for the options in the plugin's manifest.
        progress: Called with (done, total). It may raise `Cancelled`.
    """
    if not isinstance(target, Frame | Series):
        raise RequestError(f"analyze takes one frame or one series, not a {type(target).__name__}")
    name = plugin or plugin_for(target.modality, model)
    if name is None:
        return Result(declined=f"No plugin analyses {target.modality or 'these'} images by default.")
    found = find_plugin(name)
    settings = found.manifest.resolve_options(options or {})
    if target.modality not in found.manifest.modalities:
        wanted = " and ".join(found.manifest.modalities)
        return Result(
            declined=f"{found.manifest.title} reads {wanted} images, and this is {target.modality}."
        )
    loaded = found.model(model)

    def ask(frame: Frame, series: Series | None = None, report: Progress = progress) -> Result:
        request = checked_request(
            Request(frame, series, options=settings, progress=report), box, point, contour
        )
        return _ask(found, loaded, request)

    if isinstance(target, Frame) or len(target) == 1:
        result = ask(target if isinstance(target, Frame) else target[0])
    elif takes_whole(found, target):
        result = ask(target[0], target)
    else:
        tally = _Tally()
        for frame in target:
            progress(tally.frames, len(target))
            tally.add(ask(frame, report=lambda *_: progress(tally.frames, len(target))))
        progress(len(target), len(target))
        result = tally.result()
    ordered = sorted(result.findings, key=lambda finding: -finding.confidence)
    return with_device(replace(result, findings=ordered), loaded)


def with_device(result: Result, model: Model) -> Result:
    """Return the result with where the model's networks run."""
    networks = list(model.networks.values())
    return replace(
        result,
        device=" and ".join(sorted({network.device for network in networks} - {""})) or "CPU",
        device_notice=next((network.notice for network in networks if network.notice), ""),
    )


def plugin_for(modality: str, model: str | Path | None = None) -> str | None:
    """Return the name of the plugin to run when the user names none."""
    if model:
        return read_card(model_folder(model)).plugin
    return DEFAULT_PLUGINS.get(modality)


def takes_whole(plugin: Plugin, series: Series) -> bool:
    """Whether the plugin is given this series at once, and not frame by frame."""
    manifest = plugin.manifest
    return manifest.needs is Needs.SERIES or (manifest.follows_cine and series.kind is SeriesKind.CINE)


def _ask(plugin: Plugin, model: Model, request: Request) -> Result:
    lone_frame = request.series is None
    if plugin.manifest.needs is Needs.CONTOUR and request.contour is None:
        if request.box is None:
            return Result(declined=f"{plugin.manifest.title} needs an outline or a box around the nodule.")
        request = replace(request, box=None, contour=ellipse_points(request.box))
    index = request.frame.index
    if plugin.manifest.needs is Needs.SERIES and lone_frame:
        series = Series.from_frames([request.frame])
        request = replace(request, frame=series[0], series=series)
    try:
        result = checked_result(plugin.analyzer()(request, model), request)
    except ThyroViewError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"{plugin.manifest.title} failed: {one_line(error)}") from error
    if lone_frame:
        return replace(result, findings=[_moved(finding, index) for finding in result.findings])
    return result


def _moved(finding: Finding, index: int) -> Finding:
    sections = (
        dict.fromkeys([index], finding.contour) if finding.sections and finding.contour is not None else {}
    )
    return replace(finding, frame_index=index, sections=sections)


class _Tally:
    """Joins the answers for a series' frames."""

    def __init__(self) -> None:
        self.findings: list[Finding] = []
        self.reasons: list[str] = []
        self.note = ""
        self.frames = 0
        self.heatmap_bytes = 0

    def add(self, result: Result) -> None:
        self.frames += 1
        if result.declined:
            self.reasons.append(result.declined)
        self.note = self.note or result.note
        for finding in result.findings:
            self.heatmap_bytes += np.asarray(finding.heatmap).nbytes
            fits = self.heatmap_bytes <= HEATMAP_BUDGET_BYTES
            self.findings.append(finding if fits else replace(finding, heatmap=None, panels=()))

    def result(self) -> Result:
        if len(self.reasons) == self.frames:
            return Result(declined=self.reasons[0])
        notes = [] if self.findings else [self.note]
        if self.reasons:
            notes.append(f"{len(self.reasons)} of {self.frames} frames got no answer: {self.reasons[0]}")
        if self.heatmap_bytes > HEATMAP_BUDGET_BYTES:
            notes.append(
                "Later frames come without heatmaps, to save memory: analyse one alone to see its own."
            )
        return Result(self.findings, note=" ".join(notes).strip())
