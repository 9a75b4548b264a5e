"""What the canvas asks of a gesture."""

import math
from typing import NamedTuple

from thyroview.findings.marks import Form
from thyroview.findings.measure import measure
from thyroview.geometry import Point
from thyroview.render.scene import Item, Line, Shape
from thyroview.ui.viewport.figures import Figure
from thyroview.ui.viewport.sheet import Sheet, Target
from thyroview.ui.viewport.tools import CLICK_TRAVEL


class At(NamedTuple):
    """Where the pointer is: on the screen, and on the frame, whose edge it cannot leave."""

    device: Point
    point: Point


class Gesture:
    """Begins with a press. Nothing is stored before `finish`, so dropping a gesture cancels it."""

    replaces: Target | None = None
    """What is left unpainted while its new shape is shown."""
    correctable = False
    """Whether it stays open when `finish` refuses what was typed."""

    def __init__(self, sheet: Sheet, at: At) -> None:
        self.sheet = sheet
        self.start = self.now = at
        self.dragged = False

    def press(self, at: At) -> None:
        """Take a later press, in a gesture of several clicks."""

    def move(self, at: At) -> None:
        self.now = at
        self.dragged = self.dragged or math.dist(at.device, self.start.device) > CLICK_TRAVEL

    def release(self, at: At) -> bool:
        """Return whether the gesture is complete."""
        return True

    def back(self) -> bool:
        """Take the last click back; return whether anything is left."""
        return False

    @property
    def worth_keeping(self) -> bool:
        """Whether to finish it, and not drop it, when the user turns to something else."""
        return False

    def finish(self) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Remove any widget of its own."""

    def items(self) -> list[Item]:
        return []

    def near(self, a: Point, b: Point, reach: float) -> bool:
        """Tell whether two frame points lie within `reach` on the screen as it is now."""
        return math.dist(*self.sheet.view().to_device([a, b])) <= reach

    def measured(self, figure: Figure, closed: bool = True) -> list[Item]:
        """Return a figure with its axes and sizes, as they would be stored."""
        if self.sheet.is_speck(figure.points):
            return [Shape(figure.points, closed=closed)]
        size = measure(self.sheet.frame, figure.points, is_box=figure.form is Form.BOX)
        axes = [Line(chord.start, chord.end, dashed=True) for chord in (size.long, size.short)]
        return [*axes, Shape(figure.points, closed=closed, label=size.lines)]


class Unsaved(Gesture):
    """Keeps a gesture that the store refused on the screen, to be tried again or cancelled."""

    def __init__(self, refused: Gesture) -> None:
        super().__init__(refused.sheet, refused.now)
        self._refused = refused
        self.replaces = refused.replaces

    @property
    def worth_keeping(self) -> bool:
        return True

    def finish(self) -> None:
        self._refused.finish()

    def close(self) -> None:
        self._refused.close()

    def items(self) -> list[Item]:
        return self._refused.items()
