"""One frame as a picture, painted off screen: the frame at the top left, and a footer under it."""

import io
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from thyroview.analysis.result import Finding
from thyroview.export.annotated import AnnotatedFrame
from thyroview.export.files import ExportError
from thyroview.geometry import Box, Mask
from thyroview.imaging.frame import Frame
from thyroview.imaging.scan_area import shareable_mask
from thyroview.render.builders import frame_scene
from thyroview.render.footer import Footer
from thyroview.render.images import ensure_application, to_rgb
from thyroview.render.painter import canvas, paint_content
from thyroview.render.scene import DEFAULT_OPACITY, Heatmap, HotRegion, Picture, Scene
from thyroview.render.view import View

MAX_PIXELS = 120_000_000
_NARROWEST = 440
"""The footer's words need this width, at normal text size."""
_LONGEST_SIDE = 30_000


@dataclass(frozen=True)
class Style:
    scale: float = 1.0
    """Picture pixels across one frame column."""
    true_shape: bool = True
    """Stretch non-square pixels to their real proportions."""
    opacity: float = DEFAULT_OPACITY
    heatmaps: bool = True
    notes: bool = False
    """Include the user's text notes, which may name the patient."""


@dataclass(frozen=True)
class Retouch:
    """The user's correction of what is blanked: a box of frame pixels to restore, or to blank as well."""

    box: Box
    restore: bool


def retouched(keep: Mask, retouches: Iterable[Retouch]) -> Mask:
    keep = keep.copy()
    for retouch in retouches:
        keep[retouch.box.slices] = retouch.restore
    return keep


def blanked(shown: NDArray[np.uint8], keep: Mask) -> NDArray[np.uint8]:
    """Return grey or RGB pixels, black outside `keep`."""
    return np.asarray(shown * (keep if shown.ndim == 2 else keep[..., None]), np.uint8)


def screenshot(frame: Frame, findings: Iterable[Finding] = (), scale: float = 1) -> NDArray[np.uint8]:
    """Return the de-identified frame with `findings`, stamped unreviewed, as H x W x 3 RGB.

    The frame stands at the top left, each of its pixels `scale` pixels wide and high. A footer follows.
    """
    annotated = AnnotatedFrame(frame, proposals=tuple(findings))
    return shareable_picture(annotated, Style(scale, true_shape=False))


def shareable_picture(annotated: AnnotatedFrame, style: Style) -> NDArray[np.uint8]:
    return compose(annotated, style, shareable_mask(annotated.frame, annotated.window))


def export_scene(annotated: AnnotatedFrame, style: Style, keep: Mask | None) -> Scene:
    """Return the scene with every pixel outside `keep` black. None keeps all, for the patient's record."""
    items = [
        i for i in annotated.items(style.notes) if style.heatmaps or not isinstance(i, Heatmap | HotRegion)
    ]
    scene = frame_scene(annotated.frame, annotated.window, items)
    if keep is not None and scene.picture is not None:
        scene = replace(scene, picture=Picture(blanked(scene.picture.pixels, keep)))
    return replace(scene, opacity=style.opacity, unreviewed=annotated.unreviewed)


def model_notes(findings: Iterable[Finding]) -> list[str]:
    """Return each model's caveat once."""
    stamps = [finding.stamp for finding in findings]
    notes = [f"{stamp.name}: {stamp.caveat}" for stamp in stamps if stamp.caveat]
    return list(dict.fromkeys(notes + ["A score is not a patient's risk."] * bool(stamps)))


def display_note(annotated: AnnotatedFrame) -> str:
    """Say where the millimetres come from and, for CT, the window."""
    frame, window = annotated.frame, annotated.window or annotated.frame.window
    scale = f"Scale from {frame.calibration.source}" if frame.calibration else "Uncalibrated: sizes in pixels"
    return f"{scale} · W {window.width:.0f} L {window.level:.0f} HU" if frame.has_hounsfield_units else scale


def picture_view(frame: Frame, style: Style) -> View:
    """Return where the frame lies in its picture. The view's height leaves out the footer."""
    if not 0 < style.scale < math.inf:
        raise ExportError(f"A picture's scale must be above zero, not {style.scale}.")
    aspect = frame.pixel_aspect if style.true_shape else 1.0
    width, height = math.ceil(frame.width * style.scale), math.ceil(frame.height * style.scale * aspect)
    text_scale = max(width / 900, 1.0)
    width = max(width, _NARROWEST)
    if width * height > MAX_PIXELS or max(width, height) > _LONGEST_SIDE:
        raise ExportError(f"A picture of {width} × {height} pixels is too large. Choose a smaller scale.")
    return View(width, height, style.scale, aspect=aspect, text_scale=text_scale)


def footer_for(annotated: AnnotatedFrame, style: Style, scene: Scene, view: View) -> Footer:
    ensure_application()
    frame, note = annotated.frame, display_note(annotated)
    if scene.letters:
        note += f" · {scene.letters.left} at the left, {scene.letters.top} at the top"
    if not style.true_shape and not math.isclose(frame.pixel_aspect, 1, rel_tol=0.01):
        note += " · Pixels are not square: the scale bar holds across only"
    return Footer(scene, [*model_notes(annotated.findings), note], view.width, view.text_scale)


def compose(
    annotated: AnnotatedFrame, style: Style, keep: Mask | None, footer_height: int = 0
) -> NDArray[np.uint8]:
    """Paint the picture, black outside `keep`, with a footer at least `footer_height` high."""
    view, scene = picture_view(annotated.frame, style), export_scene(annotated, style, keep)
    footer = footer_for(annotated, style, scene, view)
    area = QRectF(0, view.height, view.width, max(footer.height, footer_height))
    image = canvas(view.width, area.bottom())
    with QPainter(image) as painter:
        paint_content(painter, scene, view)
        footer.paint(painter, area, view.zoom)
    return to_rgb(image)


def encode_picture(rgb: NDArray[np.uint8], suffix: str) -> bytes:
    """Return a PNG or JPEG file that holds pixels and nothing else."""
    file, image = io.BytesIO(), Image.fromarray(rgb)
    match suffix.lower():
        case ".png":
            image.save(file, "PNG", compress_level=3)
        case ".jpg" | ".jpeg":
            image.save(file, "JPEG", quality=95, subsampling=0)
        case _:
            raise ExportError(f"Pictures are saved as .png or .jpg, not {suffix or 'without a suffix'}.")
    return file.getvalue()
