"""From a worksheet to a category in each system. No radiologist has checked these tables."""

from dataclasses import dataclass

from thyroview.findings.exam import System
from thyroview.findings.worksheet import Composition, Echogenicity, Focus, Margin, Shape, Worksheet

UNCLASSIFIED = "unclassified"
ATA_PATTERNS = {5: "high suspicion", 4: "intermediate suspicion", 3: "low suspicion", 2: "very low suspicion"}

_COMPOSITION_POINTS = {
    Composition.MIXED: 1,
    Composition.SOLID: 2,
    Composition.CALCIFIED: 2,
    Composition.UNDETERMINED: 2,
}
_ECHOGENICITY_POINTS = {
    Echogenicity.HYPERECHOIC: 1,
    Echogenicity.ISOECHOIC: 1,
    Echogenicity.UNDETERMINED: 1,
    Echogenicity.HYPOECHOIC: 2,
    Echogenicity.VERY_HYPOECHOIC: 3,
}


@dataclass(frozen=True)
class Category:
    """`level` runs from 1 to 5. It is None where no row fits, and while something is `pending`."""

    system: System
    level: int | None = None
    points: int | None = None
    pending: str = ""
    """What the clinician must answer or correct before there is a category."""

    @property
    def name(self) -> str:
        if self.level is None:
            return "incomplete" if self.pending else UNCLASSIFIED
        if self.system is System.ATA:
            return ATA_PATTERNS.get(self.level, "benign")
        return f"TR{self.level}" if self.system is System.ACR else f"category {self.level}"

    def describe(self) -> str:
        points = "" if self.points is None else f" ({self.points} points)"
        return f"{self.system}: {self.name}{points}"


def categorize(sheet: Worksheet, system: System) -> Category:
    if sheet.echogenicity is Echogenicity.ANECHOIC and sheet.composition not in (None, Composition.CYSTIC):
        return Category(system, pending="Only a cystic nodule is anechoic: correct the worksheet.")
    if system is System.ACR and _takes_no_points(sheet):
        return Category(system, 1, 0)
    if sheet.unanswered:
        return Category(system, pending=f"Unanswered: {', '.join(sheet.unanswered)}.")
    if system is System.ACR:
        points = _acr_points(sheet)
        return Category(system, 5 if points >= 7 else min(points, 4), points)
    if system is System.ATA:
        return _ata(sheet)
    rows = {level for level, fits in (_eu if system is System.EU else _korean)(sheet).items() if fits}
    if 2 in rows:  # a specific exception to the general row 3
        rows.discard(3)
    return Category(system, max(rows, default=None))


def doubt(sheet: Worksheet) -> str:
    """Return a request to reconsider where a benign composition goes with a suspicious feature."""
    suspicious = (
        sheet.irregular
        or sheet.shape is Shape.TALLER
        or sheet.echogenicity is Echogenicity.VERY_HYPOECHOIC
        or bool((sheet.foci or frozenset()) - {Focus.COMET_TAIL})
    )
    if suspicious and _takes_no_points(sheet):
        return f"A suspicious feature is recorded: reconsider whether the nodule is {sheet.composition}."
    return ""


def _takes_no_points(sheet: Worksheet) -> bool:
    return sheet.spongiform or sheet.composition is Composition.CYSTIC


def _acr_points(sheet: Worksheet) -> int:
    assert sheet.composition and sheet.echogenicity
    return (
        _COMPOSITION_POINTS[sheet.composition]
        + _ECHOGENICITY_POINTS[sheet.echogenicity]
        + 3 * (sheet.shape is Shape.TALLER)
        + (3 if sheet.margin is Margin.EXTRATHYROIDAL else 2 * sheet.irregular)
        + sheet.has(Focus.MACROCALCIFICATION)
        + 2 * (sheet.has(Focus.PERIPHERAL) or sheet.has(Focus.EXTRUDING_RIM))
        + 3 * sheet.has(Focus.PUNCTATE)
    )


def _eu(sheet: Worksheet) -> dict[int, bool]:
    oval_and_smooth = sheet.shape is Shape.WIDER and sheet.margin is Margin.SMOOTH
    return {
        2: sheet.composition in (Composition.CYSTIC, Composition.SPONGIFORM),
        3: oval_and_smooth and sheet.iso_or_hyperechoic,
        4: oval_and_smooth and sheet.echogenicity is Echogenicity.HYPOECHOIC,
        5: sheet.shape is not Shape.WIDER
        or sheet.irregular
        or sheet.has(Focus.PUNCTATE)
        or sheet.echogenicity is Echogenicity.VERY_HYPOECHOIC,
    }


def _korean(sheet: Worksheet) -> dict[int, bool]:
    suspicious = sheet.has(Focus.PUNCTATE) or sheet.shape is Shape.TALLER or sheet.irregular
    solid_hypoechoic = sheet.composition is Composition.SOLID and sheet.hypoechoic
    milder = sheet.partly_cystic or sheet.iso_or_hyperechoic
    return {
        2: (sheet.spongiform and sheet.iso_or_hyperechoic)
        or (sheet.partly_cystic and sheet.has(Focus.COMET_TAIL))
        or sheet.composition is Composition.CYSTIC,
        3: milder,
        4: solid_hypoechoic or (milder and suspicious) or sheet.composition is Composition.CALCIFIED,
        5: solid_hypoechoic and suspicious,
    }


def _ata(sheet: Worksheet) -> Category:
    suspicious = (
        sheet.irregular
        or sheet.shape is Shape.TALLER
        or sheet.has(Focus.PUNCTATE)
        or sheet.has(Focus.EXTRUDING_RIM)
    )
    solid, mixed = sheet.composition is Composition.SOLID, sheet.composition is Composition.MIXED
    if mixed and not suspicious and sheet.eccentric_solid_part is None:
        return Category(System.ATA, pending="Unanswered: eccentric solid part.")
    rows = {
        1: sheet.composition is Composition.CYSTIC,
        2: sheet.partly_cystic and not suspicious,
        3: not suspicious
        and ((solid and sheet.iso_or_hyperechoic) or (mixed and sheet.eccentric_solid_part)),
        4: not suspicious and solid and sheet.hypoechoic and sheet.margin is Margin.SMOOTH,
        5: suspicious and (solid or sheet.partly_cystic) and sheet.hypoechoic,
    }
    return Category(System.ATA, max((level for level, fits in rows.items() if fits), default=None))
