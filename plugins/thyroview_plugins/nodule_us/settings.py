"""What the card tells the plugin about its two networks."""

from dataclasses import dataclass

FINDER = "finder"
READER = "reader"
FINDER_STRIDE = 4
READER_STRIDE = 2


@dataclass(frozen=True)
class Settings:
    finder_size: tuple[int, int]  # width, height
    reader_side: int
    reader_share: float = 0.6  # of the mixed logit; the finder gives the rest
    least_confidence: float = 0.0  # a candidate below this is not proposed
