"""The windows behind the keys 0 to 4."""

from typing import NamedTuple

from thyroview.imaging.window import CT_PRESETS, Window


class Preset(NamedTuple):
    name: str
    window: Window | None
    """In HU. None is the file's own window."""


PRESETS = (Preset("As saved", None), *(Preset(name, window) for name, window in CT_PRESETS.items()))
