"""A nodule's sonographic features, recorded finely enough to drive every risk system."""

from dataclasses import dataclass
from enum import StrEnum


class Composition(StrEnum):
    CYSTIC = "cystic"
    SPONGIFORM = "entirely spongiform"
    MOSTLY_SPONGIFORM = "mostly spongiform"
    MIXED = "mixed cystic and solid"
    SOLID = "solid"
    CALCIFIED = "entirely calcified"
    UNDETERMINED = "cannot be determined"


class Echogenicity(StrEnum):
    """Of the solid part, where there is one."""

    ANECHOIC = "anechoic"
    HYPERECHOIC = "hyperechoic"
    ISOECHOIC = "isoechoic"
    HYPOECHOIC = "hypoechoic"
    VERY_HYPOECHOIC = "very hypoechoic"
    UNDETERMINED = "cannot be determined"


class Shape(StrEnum):
    """On the transverse image, along the beam against across it."""

    WIDER = "wider-than-tall"
    ROUND = "round"
    TALLER = "taller-than-wide"


class Margin(StrEnum):
    SMOOTH = "smooth"
    ILL_DEFINED = "ill-defined"
    LOBULATED = "lobulated"
    IRREGULAR = "irregular"
    EXTRATHYROIDAL = "extrathyroidal extension"
    UNDETERMINED = "cannot be determined"


class Focus(StrEnum):
    COMET_TAIL = "large comet-tail"
    MACROCALCIFICATION = "macrocalcification"
    PERIPHERAL = "peripheral calcification"
    EXTRUDING_RIM = "rim with extruding tissue"
    PUNCTATE = "punctate foci"


@dataclass(frozen=True)
class Worksheet:
    """`None` is unanswered. An empty set of foci is the answer "none"."""

    composition: Composition | None = None
    echogenicity: Echogenicity | None = None
    shape: Shape | None = None
    margin: Margin | None = None
    foci: frozenset[Focus] | None = None
    eccentric_solid_part: bool | None = None

    @property
    def unanswered(self) -> tuple[str, ...]:
        names = ("composition", "echogenicity", "shape", "margin", "foci")
        return tuple(name for name in names if getattr(self, name) is None)

    @property
    def spongiform(self) -> bool:
        return self.composition in (Composition.SPONGIFORM, Composition.MOSTLY_SPONGIFORM)

    @property
    def partly_cystic(self) -> bool:
        return self.spongiform or self.composition is Composition.MIXED

    @property
    def hypoechoic(self) -> bool:
        return self.echogenicity in (Echogenicity.HYPOECHOIC, Echogenicity.VERY_HYPOECHOIC)

    @property
    def iso_or_hyperechoic(self) -> bool:
        return self.echogenicity in (Echogenicity.ISOECHOIC, Echogenicity.HYPERECHOIC)

    @property
    def irregular(self) -> bool:
        return self.margin in (Margin.LOBULATED, Margin.IRREGULAR, Margin.EXTRATHYROIDAL)

    def has(self, focus: Focus) -> bool:
        return focus in (self.foci or ())

    def describe(self) -> str:
        """Return the answered features as a phrase for a report."""
        parts: list[str] = []
        for name in ("composition", "echogenicity", "shape", "margin"):
            value = getattr(self, name)
            if value in (Margin.SMOOTH, Margin.ILL_DEFINED, Margin.LOBULATED, Margin.IRREGULAR):
                parts.append(f"{value} margin")
            elif value is not None:
                parts.append(f"{name} {value}" if value.name == "UNDETERMINED" else value)
        if self.composition is Composition.MIXED and self.eccentric_solid_part:
            parts.insert(1, "eccentric solid part")
        if self.foci is not None:
            parts += [focus for focus in Focus if focus in self.foci] or ["no echogenic foci"]
        return ", ".join(parts)
