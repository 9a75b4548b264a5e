"""Drags that change the view and nothing that is stored."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from thyroview.geometry import Point
from thyroview.imaging.window import Window
from thyroview.ui.viewport.tools import CLICK_TRAVEL, Tool

if TYPE_CHECKING:
    from thyroview.ui.viewport.canvas import Canvas


class Navigation:
    """Points are on the screen. Until the pointer has left its place, the press may still be a click."""

    def __init__(self, canvas: Canvas, start: Point) -> None:
        self.canvas = canvas
        self.start = self.last = start
        self.dragged = False

    def move(self, to: Point) -> None:
        self.dragged = self.dragged or math.dist(to, self.start) > CLICK_TRAVEL
        if self.dragged:
            self.apply(to[0] - self.last[0], to[1] - self.last[1])
            self.last = to

    def apply(self, dx: float, dy: float) -> None:
        raise NotImplementedError


class Pan(Navigation):
    def apply(self, dx: float, dy: float) -> None:
        self.canvas.set_view(self.canvas.view.panned(dx, dy))


class Zoom(Navigation):
    """In mid-stroke the image follows the pointer, so that the line goes on from where it stopped."""

    def apply(self, dx: float, dy: float) -> None:
        factor, view = math.exp(-dy / 150), self.canvas.view
        if self.canvas.mid_stroke:
            self.canvas.set_view(view.zoomed(factor, self.last).panned(dx, dy))
        else:
            self.canvas.set_view(view.zoomed(factor, self.start))


class Level(Navigation):
    """Steps are shares of the width, so that a narrow window is as easy to set as a wide one."""

    def apply(self, dx: float, dy: float) -> None:
        if (frame := self.canvas.frame) is not None:
            width, level = self.canvas.window_level or frame.window
            usual = frame.window.width
            width = min(max(width * math.exp(dx / 300), usual / 500), usual * 100)
            self.canvas.set_window_level(Window(width, level + dy * max(width, usual / 20) / 400))


class Scroll(Navigation):
    _travel = 0.0

    def apply(self, dx: float, dy: float) -> None:
        self._travel += dy / 6
        if steps := int(self._travel):
            self._travel -= steps
            self.canvas.scrolled.emit(steps)


NAVIGATIONS: dict[Tool, type[Navigation]] = {
    Tool.WINDOW: Level,
    Tool.PAN: Pan,
    Tool.ZOOM: Zoom,
    Tool.SCROLL: Scroll,
}
