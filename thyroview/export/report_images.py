"""A report's key images: the clinician's marks on the tissue, with no model output."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PySide6.QtGui import QImage, QPainter

from thyroview.errors import LoadError
from thyroview.findings.image import Image
from thyroview.findings.reading import FrameFindings, Reader
from thyroview.findings.summary import Summary
from thyroview.geometry import Box, bounding_box, box_points
from thyroview.imaging.frame import Frame
from thyroview.imaging.scan_area import scan_panels
from thyroview.imaging.series import Series
from thyroview.imaging.window import CT_PRESETS
from thyroview.render.builders import frame_scene, stored_items
from thyroview.render.painter import canvas, paint
from thyroview.render.view import View

SIZE = 880, 660
_MOST_UNPICKED = 4
_CT_SURROUNDINGS_MM = 45


@dataclass(frozen=True, eq=False)
class KeyImage:
    """`picture` is None where the source file is no longer found."""

    caption: str
    picture: QImage | None


def key_images(casebook: Reader, summary: Summary, opened: Sequence[Series]) -> tuple[KeyImage, ...]:
    """Return the images that the clinician picked, or else those that the nodules were measured on."""
    images = {image.id: image for image in casebook.store.find(Image, exam_id=summary.exam.id)}
    views = [(rank, view) for each in summary.nodules for rank, view in enumerate(each.sizes.views)]
    keys = {key for key, image in images.items() if image.key_image}
    if not keys:  # every nodule's first view before any second one
        ranked = dict.fromkeys(view.frame_key for _, view in sorted(views, key=lambda pair: pair[0]))
        keys = set(list(ranked)[:_MOST_UNPICKED])
    order = dict.fromkeys([*(view.frame_key for _, view in views), *images])
    return tuple(_key_image(casebook.on_frame(key), images[key], opened) for key in order if key in keys)


def _key_image(stored: FrameFindings, image: Image, opened: Sequence[Series]) -> KeyImage:
    subjects = [
        ", ".join(filter(None, [stored.nodules[o.nodule_id].title, o.plane])) for o in stored.outlines
    ]
    caption = "; ".join(subjects) or "Key image"
    try:
        frame = image.load(opened)
    except LoadError:
        return KeyImage(caption, None)
    # A chest scan's own window is for the lungs, and shows no thyroid.
    window = CT_PRESETS["Thyroid"] if frame.has_hounsfield_units else None
    if window:
        caption += f" (W {window.width:.0f}, L {window.level:.0f})"
    if image.manual_spacing:
        caption += " (manual calibration)"
    picture = canvas(*SIZE)
    with QPainter(picture) as painter:
        scene = frame_scene(frame, window, stored_items(frame, replace(stored, answers=())))
        view = View.fit_box(_shown(frame, stored), *SIZE, frame.pixel_aspect)
        paint(painter, scene, replace(view, text_scale=2.8))
    return KeyImage(caption, picture)


def _shown(frame: Frame, stored: FrameFindings) -> Box:
    """Return the part worth the paper: the tissue, or on CT the nodules' surroundings, and every mark."""
    marks = [outline.points for outline in stored.outlines]
    marks += [np.array([ruler.start, ruler.end]) for ruler in stored.rulers]
    marks += [np.array([arrow.start, arrow.end]) for arrow in stored.arrows]
    if frame.plane and marks:
        return bounding_box(np.vstack(marks)).grown(
            *(_CT_SURROUNDINGS_MM / mm for mm in frame.plane.spacing_mm)
        )
    return bounding_box(np.vstack([*marks, *map(box_points, scan_panels(frame))]))
