"""The user's choices about analysis."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import ClassVar


class Device(StrEnum):
    """Where networks run. `AUTO` times both once for each network; a GPU that fails is never used."""

    AUTO = "auto"
    CPU = "cpu"
    GPU = "gpu"


@dataclass(frozen=True)
class AnalysisSettings:
    section: ClassVar[str] = "analysis"
    device: Device = Device.AUTO
    models: dict[str, str] = field(default_factory=dict)
    """By plugin, the model folder that the viewer uses in place of the shipped one."""
