"""Which gesture a left press begins."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from thyroview.errors import ThyroViewError
from thyroview.findings.answer import Answer
from thyroview.findings.marks import Arrow, Form, Outline, Ruler
from thyroview.ui.viewport.gestures.base import At, Gesture
from thyroview.ui.viewport.gestures.editing import grab, handle_at
from thyroview.ui.viewport.gestures.notes import Calibrate, Measure, PointOut, Write
from thyroview.ui.viewport.gestures.outlines import Assist, Curve, Ellipse, Freehand, Rectangle
from thyroview.ui.viewport.sheet import Sheet, Target
from thyroview.ui.viewport.tools import Tool

_OUTLINING: dict[Tool, Callable[[Sheet, At], Gesture]] = {
    Tool.ASSIST: Assist,
    Tool.FREEHAND: Freehand,
    Tool.CURVE: Curve,
    Tool.ELLIPSE: Ellipse,
    Tool.BOX: Rectangle,
}
_POINTING: dict[Tool, Callable[[Sheet, At], Gesture]] = {Tool.RULER: Measure, Tool.ARROW: PointOut}
_FORMS = {Tool.CURVE: Form.CURVE, Tool.ELLIPSE: Form.ELLIPSE, Tool.BOX: Form.BOX}


def offers_handles(tool: Tool, target: Target) -> bool:
    """A drawing tool takes hold only of its own kind, so that a ruler can start on an outline."""
    if tool in (Tool.SELECT, Tool.WINDOW):
        return True
    if isinstance(target, Outline | Answer):
        return tool is Tool.ASSIST or (isinstance(target, Outline) and _FORMS.get(tool) is target.form)
    return (tool, type(target)) in ((Tool.RULER, Ruler), (Tool.ARROW, Arrow))


def with_handles(sheet: Sheet) -> list[Target]:
    """Return what offers handles: the selected mark, and the proposal whose turn it is."""
    wanted = {each.id for each in (sheet.selected, sheet.undecided) if each}
    return [each for each in sheet.targets if each.id in wanted and offers_handles(sheet.state.tool, each)]


def held_by_handle(sheet: Sheet, at: At) -> Target | None:
    return next((each for each in with_handles(sheet) if handle_at(sheet, each, at) is not None), None)


def begin(sheet: Sheet, at: At, canvas: QWidget) -> Gesture | None:
    """Return the gesture for the active tool, or None where the press only changes the view."""
    tool = sheet.state.tool
    if target := held_by_handle(sheet, at) or (sheet.target_at(at.point) if tool is Tool.SELECT else None):
        return grab(sheet, at, target)
    if sheet.reformat and (tool in _OUTLINING or tool is Tool.CALIBRATE):
        raise ThyroViewError("Outline on the scanned slices; this plane follows. Rulers work in every plane.")
    if start := _OUTLINING.get(tool) or _POINTING.get(tool):
        return start(sheet, at)
    if tool is Tool.TEXT:
        return Write(sheet, at, canvas)
    return Calibrate(sheet, at, canvas) if tool is Tool.CALIBRATE else None
