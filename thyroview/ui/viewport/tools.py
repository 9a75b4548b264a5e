"""The tools that a mouse button can carry."""

from dataclasses import dataclass
from enum import StrEnum

CLICK_TRAVEL = 4.0
"""A press that moves less than this on the screen is a click. A pen never lands quite still."""


class Tool(StrEnum):
    WINDOW = "window"
    PAN = "pan"
    ZOOM = "zoom"
    SCROLL = "scroll"
    SELECT = "select"
    ASSIST = "assist"
    FREEHAND = "freehand"
    CURVE = "curve"
    ELLIPSE = "ellipse"
    BOX = "box"
    RULER = "ruler"
    ARROW = "arrow"
    TEXT = "text"
    CALIBRATE = "calibrate"

    @property
    def caption(self) -> str:
        """The name in menus."""
        return _WORDS[self][0]

    @property
    def hint(self) -> str:
        """One line on how to use it."""
        return _WORDS[self][1]


_WORDS = {
    Tool.WINDOW: ("Window/level", "Drag sideways for contrast, up and down for brightness"),
    Tool.PAN: ("Pan", "Drag to move the image"),
    Tool.ZOOM: ("Zoom", "Drag up to zoom in at the pointer"),
    Tool.SCROLL: ("Scroll frames", "Drag up and down to move through the frames"),
    Tool.SELECT: ("Select", "Click a mark to select it; drag it, or one of its points, to change it"),
    Tool.ASSIST: (
        "Assisted outline",
        "Click a nodule, or drag a loose box round it, and the model outlines it",
    ),
    Tool.FREEHAND: ("Freehand", "Trace the margin; start and end on an outline to redraw that part"),
    Tool.CURVE: ("Smooth curve", "Click round the margin; Enter or a click on the first point closes it"),
    Tool.ELLIPSE: ("Ellipse", "Drag from corner to corner"),
    Tool.BOX: ("Box", "Drag from corner to corner"),
    Tool.RULER: ("Ruler", "Drag, or click each end"),
    Tool.ARROW: ("Arrow", "Drag from the tail to the tip"),
    Tool.TEXT: ("Text", "Click, type, and press Enter"),
    Tool.CALIBRATE: ("Calibrate", "Click both ends of a known length, such as two marks of the depth scale"),
}

NAVIGATION = (Tool.WINDOW, Tool.PAN, Tool.ZOOM, Tool.SCROLL)


@dataclass(frozen=True)
class MouseButtons:
    """What a drag with each of the other buttons does: one of `NAVIGATION`. Left carries the active tool."""

    middle: Tool = Tool.PAN
    right: Tool = Tool.ZOOM
