"""Several frames on one 16:9 slide, for a tumour board."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from thyroview.export.annotated import AnnotatedFrame
from thyroview.export.files import ExportError
from thyroview.export.screenshot import Style, display_note, export_scene, model_notes
from thyroview.geometry import Box, Mask, bounding_box
from thyroview.imaging.scan_area import shareable_mask
from thyroview.imaging.series import Series
from thyroview.render.colours import PLATE, TEXT
from thyroview.render.footer import Footer
from thyroview.render.images import to_rgb
from thyroview.render.margins import paint_margins
from thyroview.render.painter import canvas, paint_content
from thyroview.render.pen import Pen, elided, qcolour
from thyroview.render.scene import Corners, Scene
from thyroview.render.view import View

SIZE = (1920, 1080)
MAX_TILES = 6
_TEXT_SCALE = 1.5
_GAP, _TITLE = 8, 40


@dataclass(frozen=True, eq=False)
class Tile:
    annotated: AnnotatedFrame
    keep: Mask
    earlier: bool = False
    """From an earlier exam than the others. The figure says so, but gives no date."""

    @property
    def title(self) -> str:
        stored = self.annotated.stored
        views = [(stored.nodules[outline.nodule_id], outline.plane) for outline in stored.outlines]
        subjects = [
            ", ".join(filter(None, [nodule.title, nodule.location, plane])) for nodule, plane in views
        ]
        return " · ".join(["Earlier exam"] * self.earlier + (subjects or [self.annotated.frame.modality]))


def shareable_tiles(frames: Sequence[tuple[Series, AnnotatedFrame]]) -> list[Tile]:
    """De-identify frames, each given after its series."""
    latest = max(filter(None, (series.study.date for series, _ in frames)), default=None)
    return [
        Tile(shown, shareable_mask(shown.frame, shown.window), series.study.date not in (None, latest))
        for series, shown in frames
    ]


def board_figure(tiles: Sequence[Tile], style: Style) -> NDArray[np.uint8]:
    """Return RGB of `SIZE`. Each tile is black outside its `keep`, and enlarged to what is left."""
    if not 1 <= len(tiles) <= MAX_TILES:
        raise ExportError(f"A figure holds 1 to {MAX_TILES} images, not {len(tiles)}.")
    width, height = SIZE
    image = canvas(width, height)
    image.fill(qcolour(PLATE))
    scenes = [export_scene(tile.annotated, style, tile.keep) for tile in tiles]
    together = Scene(items=tuple(item for scene in scenes for item in scene.items), opacity=style.opacity)
    notes = model_notes(finding for tile in tiles for finding in tile.annotated.findings)
    footer = Footer(together, notes, width, _TEXT_SCALE)
    columns = len(tiles) if len(tiles) <= 3 else math.ceil(len(tiles) / 2)
    across, down = (width - _GAP) // columns, (height - footer.height) // math.ceil(len(tiles) / columns)
    with QPainter(image) as painter:
        for place, (tile, scene) in enumerate(zip(tiles, scenes, strict=True)):
            painter.save()
            painter.translate(_GAP + place % columns * across, place // columns * down)
            _paint_tile(painter, tile, scene, across - _GAP, down - _TITLE)
            painter.restore()
        footer.paint(painter, QRectF(0, height - footer.height, width, footer.height), 1)
    return to_rgb(image)


def _paint_tile(painter: QPainter, tile: Tile, scene: Scene, width: int, height: int) -> None:
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    Pen(painter, 1.7).text(2, 8, elided(tile.title, width, 1.7, bold=True), TEXT, bold=True)
    painter.translate(QPointF(0, _TITLE))
    view = View.fit_box(_subject(tile, scene), width, height, tile.annotated.frame.pixel_aspect)
    view = replace(view, text_scale=_TEXT_SCALE)
    paint_content(painter, scene, view)
    margins = replace(
        scene, items=(), corners=Corners(bottom_left=tuple(display_note(tile.annotated).split(" · ")))
    )
    paint_margins(Pen(painter, _TEXT_SCALE), margins, view)


def _subject(tile: Tile, scene: Scene) -> Box:
    """Return the box around all that is not black, and around every outline."""
    assert scene.picture
    lit = np.atleast_3d(scene.picture.pixels).max(axis=2) > 8
    rows, columns = np.flatnonzero(lit.any(axis=1)), np.flatnonzero(lit.any(axis=0))
    if not len(rows):
        return Box(0, 0, lit.shape[1] - 1, lit.shape[0] - 1)
    corners = [(columns[0], rows[0]), (columns[-1], rows[-1])]
    return bounding_box(np.vstack([corners, *(outline.points for outline in tile.annotated.stored.outlines)]))
