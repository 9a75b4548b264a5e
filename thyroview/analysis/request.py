"""What a plugin is asked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from thyroview.geometry import Box, Points
from thyroview.imaging.frame import Frame
from thyroview.imaging.series import Series

OptionValue = bool | int | float | str
Progress = Callable[[int, int], None]
"""Called with (steps done, steps in all). It raises `Cancelled` to stop the work."""


def ignore_progress(done: int, total: int) -> None:
    """Report to nobody."""


@dataclass(frozen=True, eq=False)
class Request:
    """A frame and at most one of `box`, `point` and `contour`, all finite and touching that frame."""

    frame: Frame
    series: Series | None = None
    """Given to a plugin that needs a series or follows a cine; `frame` is then one of its frames."""
    box: Box | None = None
    point: tuple[float, float] | None = None
    contour: Points | None = None
    options: Mapping[str, OptionValue] = field(default_factory=dict)
    """Checked against the manifest. An option with no default is absent unless the user set it."""
    progress: Progress = ignore_progress
    """Long work calls this every second or so: it is also how the host tells work from a hang."""
