"""Every export format, and the two destinations that they serve."""

from enum import StrEnum


class Format(StrEnum):
    PNG = "png"
    FIGURE = "figure"
    MP4 = "mp4"
    CSV = "csv"
    LABELME = "labelme"
    NIFTI = "nifti"
    PDF = "pdf"
    TEXT = "text"
    SC = "sc"
    SEG = "seg"
    SR = "sr"

    @property
    def keeps_identity(self) -> bool:
        """True for the patient's record. The others are for sharing, and carry none."""
        return self in (Format.PDF, Format.TEXT, Format.SC, Format.SEG, Format.SR)
