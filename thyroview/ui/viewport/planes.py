"""Links a viewport of scanned slices to two others that show the remaining planes through one point."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QObject

from thyroview.errors import ThyroViewError
from thyroview.imaging.series import Series
from thyroview.imaging.volume import Volume
from thyroview.render.colours import MUTED
from thyroview.render.scene import Item, Line, Shape
from thyroview.ui.background import Background
from thyroview.ui.viewport.reformats import COORDINATE, Body, Reformats, bodies, cut
from thyroview.ui.viewport.state import SharedState
from thyroview.ui.viewport.viewport import Viewport

_GAP = 14
"""The crosshair leaves this much of the screen clear on each side of its point."""


class LinkedPlanes(QObject):
    """`point` is the crosshair in patient coordinates. All three viewports share one window."""

    def __init__(self, state: SharedState, series: Series, source: Viewport, others: list[Viewport]) -> None:
        super().__init__(state)
        self.series, self.source, self.others = series, source, others
        self.point = np.zeros(3)
        self._state = state
        self._volume: Volume | None = None
        self._stacks: dict[Viewport, Reformats] = {}
        self._bodies: list[Body] = []
        self._following = False
        self._background = Background(self, "volume")
        for viewport in others:
            viewport.clear("Reading the slices…")
        self._background.submit(self._read, self._link)

    def follow_casebook(self) -> None:
        if self._volume:
            self._bodies = list(bodies(self._state.casebook, self.series, self._volume))

    def go_to(self, point: ArrayLike) -> None:
        """Put the crosshair at patient coordinates, and bring each plane through it."""
        if self._volume is None:
            return
        self.point = np.asarray(point, dtype=float).clip(*self._volume.bounds)
        self._following = True
        self.source.set_index(round(self._volume.locate(self.point)[0]))
        for viewport, stack in self._stacks.items():
            viewport.set_index(stack.index_through(self.point))
        self._following = False
        for viewport in (self.source, *self.others):
            viewport.board.update()

    def go_to_body(self, body_id: str | None) -> None:
        """Put the crosshair in the middle of a nodule's or proposal's section on the scanned slice."""
        for body in self._bodies:
            if body.id == body_id and self.source.index in body.rings:
                self.go_to(body.rings[self.source.index].mean(axis=0))

    def close(self) -> None:
        self._background.close()
        self.source.board.guides = list
        self._volume = None
        self.deleteLater()

    def _read(self) -> Volume | ThyroViewError:
        try:
            return Volume.from_series(self.series, self._report)
        except ThyroViewError as error:
            return error

    def _report(self, done: float) -> None:
        if self._background.closed:
            raise ThyroViewError("Closed before all slices were read.")

    def _link(self, volume: Volume | ThyroViewError) -> None:
        if isinstance(volume, ThyroViewError):
            for viewport in self.others:
                viewport.clear(f"This plane cannot be shown.\n{volume}")
            return
        self._volume = volume
        self.follow_casebook()
        _, height, width = volume.values.shape
        self.point = volume.to_patient(self.source.index, ((width - 1) / 2, (height - 1) / 2))
        scanned = int(np.abs(volume.planes[0].normal).argmax())
        axes = [axis for axis in sorted(COORDINATE) if COORDINATE[axis] != scanned]
        for viewport, axis in zip(self.others, axes, strict=True):
            stack = self._stacks[viewport] = Reformats(self.series, volume, axis)
            viewport.show_series(self.series, stack.index_through(self.point), stack)
            viewport.board.set_window_level(self.source.window_level)
        for viewport in (self.source, *self.others):
            viewport.board.guides = partial(self._guides, viewport)
            viewport.moved.connect(self._moved)
            viewport.board.pointed.connect(self._pointed)
            viewport.board.window_changed.connect(self._share_window)
        self.go_to(self.point)
        self._follow_selection()
        self._state.selection_changed.connect(self._follow_selection)

    def _follow_selection(self) -> None:
        if not any(viewport.board.mid_stroke for viewport in (self.source, *self.others)):
            self.go_to_body(self._state.selection.proposal or self._state.selection.nodule)

    def _speaker(self) -> Viewport | None:
        """Return the viewport whose signal, or whose board's, is being handled."""
        speaking = (each for each in (self.source, *self.others) if self.sender() in (each, each.board))
        return next(speaking, None) if self._volume else None

    def _moved(self) -> None:
        if self._following or self._volume is None or (viewport := self._speaker()) is None:
            return
        point = self.point.copy()
        if stack := self._stacks.get(viewport):
            point[stack.coordinate] = stack.position_mm(viewport.index)
        elif viewport.series is self.series:
            # Along a patient axis, not the slices' normal: under gantry tilt that would move another plane.
            plane = self._volume.planes[viewport.index]
            main = np.abs(plane.normal).argmax()
            point[main] += (plane.position_mm - point @ plane.normal) / plane.normal[main]
            self.point = point
            for other in self.others:
                other.board.update()
            return
        self.go_to(point)

    def _pointed(self, x: float, y: float) -> None:
        if (viewport := self._speaker()) and viewport.frame and viewport.frame.plane:
            self.go_to(viewport.frame.plane.to_patient((x, y)))

    def _share_window(self) -> None:
        if viewport := self._speaker():
            for each in (self.source, *self.others):
                each.board.set_window_level(viewport.window_level)

    def _guides(self, viewport: Viewport) -> list[Item]:
        frame = viewport.frame
        if frame is None or frame.plane is None or self._volume is None:
            return []
        x, y = frame.plane.to_pixels(self.point).tolist()
        across, down = (_GAP / scale for scale in viewport.board.view.scale)
        arms = [
            ((min(-0.5, x - across), y), (x - across, y)),
            ((x + across, y), (max(frame.width - 0.5, x + across), y)),
            ((x, min(-0.5, y - down)), (x, y - down)),
            ((x, y + down), (x, max(frame.height - 0.5, y + down))),
        ]
        items: list[Item] = [Line(start, end, MUTED) for start, end in arms]
        selection = self._state.selection
        for body in self._bodies if viewport is not self.source else ():
            selected = body.id in (selection.nodule, selection.proposal)
            items += [
                Shape(
                    points,
                    body.colour,
                    dashed=body.proposed,
                    selected=selected,
                    filled=True,
                    label=(body.title,) if not part and (selected or not body.proposed) else (),
                )
                for part, points in enumerate(cut(body, self._volume, frame.plane))
            ]
        return items
