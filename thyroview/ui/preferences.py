"""What the window remembers between runs."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

from thyroview.errors import ThyroViewError
from thyroview.render.scene import DEFAULT_OPACITY
from thyroview.settings import Section, load_settings, save_settings
from thyroview.ui.viewport.tools import MouseButtons
from thyroview.ui.workspace import Level, Workspace

S = TypeVar("S", bound=Section)


@dataclass(frozen=True)
class WindowSettings:
    section: ClassVar[str] = "window"
    recent: tuple[str, ...] = ()
    buttons: MouseButtons = MouseButtons()  # noqa: RUF009 (frozen)
    overlay_opacity: float = DEFAULT_OPACITY
    heatmaps: bool = True
    geometry: str = ""
    """Qt's record of the window's place and size, in hexadecimal."""
    propose: bool = True
    """Whether nodules are looked for, unasked, on each ultrasound frame and cine that is shown."""


def remembered(workspace: Workspace, kind: type[S]) -> S:
    """Return stored settings; where they cannot be read, say so and go on with the defaults."""
    try:
        return load_settings(kind)
    except (ThyroViewError, OSError) as error:
        workspace.notify(str(error), Level.WARNING)
        return kind()


def remember(workspace: Workspace, kind: type[S], **changes: Any) -> None:
    """Store some fields, keeping what another window saved in the others."""
    try:
        save_settings(replace(load_settings(kind), **changes))
    except (ThyroViewError, OSError) as error:
        workspace.notify(f"The setting was not saved: {error}", Level.WARNING)
