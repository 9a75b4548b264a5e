"""What the export and import commands do."""

from dataclasses import replace
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from thyroview.export.annotated import AnnotatedFrame, AnnotatedSeries
from thyroview.export.figure import MAX_TILES, Tile, shareable_tiles
from thyroview.export.files import ExportError
from thyroview.export.folder import export_to_folder
from thyroview.export.formats import Format
from thyroview.export.importing import add_outlines, read_outlines
from thyroview.export.screenshot import Style
from thyroview.findings.image import stands_alone
from thyroview.imaging.scan_area import shareable_mask
from thyroview.imaging.series import Series, SeriesKind
from thyroview.render.scene import Shape
from thyroview.ui.exports.preview import FigureDialog, ScreenshotDialog, VideoDialog
from thyroview.ui.exports.waiting import with_progress
from thyroview.ui.record.dialogs import run_dialog
from thyroview.ui.record.fields import finish_typing
from thyroview.ui.viewport.viewport import Viewport
from thyroview.ui.widgets import counted
from thyroview.ui.workspace import Level, Workspace

_SEEKING = "Looking for burned-in text…"


def screenshot(workspace: Workspace, to_clipboard: bool = False) -> None:
    tile = _active_tile(workspace)
    _preview(workspace, ScreenshotDialog(workspace.window, [tile], _style(workspace), to_clipboard))


def figure(workspace: Workspace) -> None:
    """Lay out the viewports or, with only one in use, the exam's key images and nodules."""
    finish_typing()
    planes = workspace.grid.planes
    viewports = [*workspace.grid.viewports, *(planes.others if planes else ())]
    frames = [
        (v.series, _shown(workspace, v)) for v in viewports if v.series and v.frame and not v.isHidden()
    ]
    if len(frames) < 2:
        frames = [
            (each.series, each[index]) for each in exam_series(workspace) for index in each.telling
        ] or frames
    if len({workspace.casebook.exam(series, shown.frame).patient_key for series, shown in frames}) > 1:
        workspace.notify("These images are not all known to be one patient’s.", Level.WARNING)
    if len(frames) > MAX_TILES:
        workspace.notify(
            f"A figure holds {MAX_TILES} of these {len(frames)} images. Choose them in the viewports."
        )
    tiles = with_progress(workspace.window, _SEEKING, lambda _: shareable_tiles(frames[:MAX_TILES]))
    _preview(workspace, FigureDialog(workspace.window, tiles, _style(workspace)))


def video(workspace: Workspace) -> None:
    assert workspace.series
    if workspace.series.kind is SeriesKind.STILLS:
        raise ExportError("A video is made of a cine or a CT series. These are still images.")
    annotated, tile = _annotated(workspace, workspace.series), _active_tile(workspace)
    _preview(workspace, VideoDialog(workspace.window, annotated, tile, _style(workspace)))


def export(workspace: Workspace, kind: Format) -> None:
    finish_typing()
    studies = [annotated for annotated in exam_series(workspace) if annotated.marked]
    if not studies:
        raise ExportError("This exam has nothing to export yet. Outline a nodule or mark a key image.")
    purpose = (
        "for the patient’s record, with identity" if kind.keeps_identity else "for sharing, without identity"
    )
    if not (folder := QFileDialog.getExistingDirectory(workspace.window, f"Export {purpose}")):
        return
    paths = with_progress(
        workspace.window,
        "Exporting…",
        lambda tell: export_to_folder(studies, kind, Path(folder), progress=tell),
    )
    workspace.notify(
        f"Wrote {counted(len(paths), 'file')} to {folder}, {purpose}.", details="\n".join(map(str, paths))
    )


def import_outlines(workspace: Workspace) -> None:
    series, shown = workspace.series, workspace.grid.active.index
    assert series
    kinds = "LabelMe, masks and DICOM SEG (*.json *.nii *.nii.gz *.nrrd *.dcm);;All files (*)"
    names, _ = QFileDialog.getOpenFileNames(workspace.window, "Import outlines onto this series", "", kinds)
    if not names:
        return
    outlines = with_progress(
        workspace.window,
        "Reading outlines…",
        lambda _: [outline for name in names for outline in read_outlines(Path(name), series, shown)],
    )
    nodules = add_outlines(workspace.casebook, series, outlines)
    workspace.show(series, outlines[len(outlines) // 2].index)
    workspace.notify(f"Imported {counted(len(outlines), 'outline')} of {counted(nodules, 'nodule')}.")


def exam_series(workspace: Workspace) -> list[AnnotatedSeries]:
    """Return the findings of the active exam, in every open series that holds some of it."""
    assert workspace.series and workspace.frame
    exam, found = workspace.casebook.exam(workspace.series, workspace.frame), []
    for series in workspace.opened:
        images = workspace.casebook.images(series)
        own = {index for index, image in images.items() if image.exam_id == exam.id}
        if own:
            annotated = _annotated(workspace, series)
            if stands_alone(series):  # the folder's other pictures may be other patients'
                proposals = tuple(each for each in annotated.proposals if each.frame_index in own)
                annotated = replace(
                    annotated, stored={i: annotated.stored[i] for i in own}, proposals=proposals
                )
            found.append(annotated)
    return found


def _annotated(workspace: Workspace, series: Series) -> AnnotatedSeries:
    viewports = [workspace.grid.active, *workspace.grid.viewports]
    window = next((each.window_level for each in viewports if each.series is series), None)
    return AnnotatedSeries.from_store(workspace.casebook, series, window)


def _shown(workspace: Workspace, viewport: Viewport) -> AnnotatedFrame:
    series, frame, window = viewport.series, viewport.frame, viewport.window_level
    assert series and frame
    if not workspace.grid.overlays_visible:
        return AnnotatedFrame(frame, window=window)
    if series.index_of(frame.key) is None:
        cuts = tuple(
            replace(item, selected=False) for item in viewport.scene().items if isinstance(item, Shape)
        )
        return AnnotatedFrame(frame, workspace.casebook.on_frame(frame.key), window=window, cuts=cuts)
    return AnnotatedSeries.from_store(workspace.casebook, series, window).annotate(frame)


def _active_tile(workspace: Workspace) -> Tile:
    shown = _shown(workspace, workspace.grid.active)
    return Tile(
        shown, with_progress(workspace.window, _SEEKING, lambda _: shareable_mask(shown.frame, shown.window))
    )


def _style(workspace: Workspace) -> Style:
    return Style(opacity=workspace.grid.overlay_opacity, heatmaps=workspace.grid.heatmaps_visible)


def _preview(workspace: Workspace, dialog: ScreenshotDialog) -> None:
    if run_dialog(dialog):
        workspace.notify(dialog.outcome)
