"""Gestures that draw an outline, or ask the model for one."""

from thyroview import geometry
from thyroview.findings.answer import Answer
from thyroview.findings.marks import Form, Outline
from thyroview.geometry import Point, Points, as_points
from thyroview.render.colours import DRAWN, MUTED
from thyroview.render.scene import Handles, Item, Line, Shape
from thyroview.ui.viewport.events import OutlineWanted
from thyroview.ui.viewport.figures import Figure, redrawn, traced
from thyroview.ui.viewport.gestures.base import At, Gesture
from thyroview.ui.viewport.sheet import REACH, Sheet
from thyroview.ui.viewport.tools import CLICK_TRAVEL

_LIVE_POINTS = 160


class _Drawing(Gesture):
    def select_instead(self) -> None:
        """Treat a click that drew nothing as a choice of what lies under it."""
        if target := self.sheet.target_at(self.start.point):
            self.sheet.state.pick(target)


class Freehand(_Drawing):
    """A stroke that starts and ends on an outline redraws that part of it."""

    def __init__(self, sheet: Sheet, at: At) -> None:
        super().__init__(sheet, at)
        self.trail = [at.point]
        self._touched = self._outline_near(at.point, 1.25 * REACH)

    def move(self, at: At) -> None:
        super().move(at)
        if at.point != self.trail[-1]:
            self.trail.append(at.point)

    def finish(self) -> None:
        if not self.dragged:
            self.select_instead()
            return
        stroke, zoom = as_points(self.trail), self.sheet.view().zoom
        old = self._touched or self._outline_near(self.start.point, 5 * REACH)
        figure = redrawn(self.sheet.figure(old).points, stroke, zoom) if old else None
        if figure is None:
            old, figure = None, traced(stroke, zoom)
        if not self.sheet.is_speck(figure.points):
            self.sheet.save_outline(figure, old)

    def items(self) -> list[Item]:
        stroke = as_points(self.trail)
        if len(stroke) > _LIVE_POINTS:  # so that a long stroke keeps up with the hand
            stroke = geometry.resample(stroke, _LIVE_POINTS, closed=False)
        if self._touched:
            return [Shape(stroke, closed=False)]
        closing = Line(self.trail[-1], self.trail[0], DRAWN, dashed=True)
        return [closing, *self.measured(Figure(stroke), closed=False)]

    def _outline_near(self, point: Point, reach: float) -> Outline | Answer | None:
        shapes = [each for each in self.sheet.targets if isinstance(each, Outline | Answer)]
        nearest = min(shapes, key=lambda each: self.sheet.gap(each, point), default=None)
        return nearest if nearest and self.sheet.gap(nearest, point) <= reach else None


class Curve(Gesture):
    """Each release adds a point. One on the first point, or on the last as in a double click, closes it."""

    def __init__(self, sheet: Sheet, at: At) -> None:
        super().__init__(sheet, at)
        self.knots: list[Point] = []

    def release(self, at: At) -> bool:
        if not self._on_an_end(at.point):
            self.knots.append(at.point)
            return False
        return self.worth_keeping

    def back(self) -> bool:
        del self.knots[-1:]
        return bool(self.knots)

    @property
    def worth_keeping(self) -> bool:
        return len(self.knots) >= 3

    def finish(self) -> None:
        if self.worth_keeping and not self.sheet.is_speck((figure := Figure.curve(self.knots)).points):
            self.sheet.save_outline(figure)

    def items(self) -> list[Item]:
        closing = self._on_an_end(self.now.point)
        knots = as_points(self.knots if closing else [*self.knots, self.now.point])
        return [*self.measured(Figure.curve(knots)), Handles(knots, active=0 if closing else None)]

    def _on_an_end(self, point: Point) -> bool:
        return bool(self.knots) and (
            self.near(point, self.knots[0], REACH) or self.near(point, self.knots[-1], CLICK_TRAVEL)
        )


class _Spanning(_Drawing):
    form: Form

    def shape(self, box: geometry.Box) -> Points:
        raise NotImplementedError

    @property
    def figure(self) -> Figure:
        return Figure(self.shape(geometry.bounding_box([self.start.point, self.now.point])), self.form)

    def finish(self) -> None:
        if not self.dragged:
            self.select_instead()
        elif not self.sheet.is_speck(self.figure.points):
            self.sheet.save_outline(self.figure)

    def items(self) -> list[Item]:
        return self.measured(self.figure) if self.dragged else []


class Ellipse(_Spanning):
    form = Form.ELLIPSE

    def shape(self, box: geometry.Box) -> Points:
        return geometry.ellipse_points(box)


class Rectangle(_Spanning):
    form = Form.BOX

    def shape(self, box: geometry.Box) -> Points:
        return geometry.box_points(box)


class Assist(Rectangle):
    """A click, or a loose box, for the model to outline. A click on an outline selects it."""

    def finish(self) -> None:
        sheet, points = self.sheet, self.figure.points
        if not sheet.is_speck(points):
            wanted = OutlineWanted(sheet.series, sheet.frame, box=geometry.bounding_box(points))
            sheet.state.outline_wanted.emit(wanted)
        elif sheet.target_at(self.start.point):
            self.select_instead()
        elif self.near(self.start.point, tuple(sheet.view().to_frame(self.start.device).tolist()), REACH):
            sheet.state.outline_wanted.emit(OutlineWanted(sheet.series, sheet.frame, point=self.start.point))

    def items(self) -> list[Item]:
        return [Shape(self.figure.points, MUTED, dashed=True)] if self.dragged else []
