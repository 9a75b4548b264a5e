"""The one check for input that no thyroid ultrasound model should answer."""

from thyroview_plugins.screening.check import decline_reason

__all__ = ["decline_reason"]
