"""What the last report was written with, offered again for the next."""

from dataclasses import dataclass
from typing import ClassVar

from thyroview.findings.exam import System


@dataclass(frozen=True)
class RecordSettings:
    section: ClassVar[str] = "record"
    author: str = ""
    system: System = System.ACR
