"""The shared input check has no manifest of its own, so its recipe is listed in this plugin's."""

from thyroview_plugins.screening.recipe import train

__all__ = ["train"]
