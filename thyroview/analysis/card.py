"""A model's `card.json`: what it was taught, how to feed it, and how well it did."""

import hashlib
import json
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, JsonValue, ValidationError, model_validator

from thyroview.analysis.errors import ModelError, first_problem
from thyroview.analysis.manifest import Name, Part, Text
from thyroview.analysis.result import Band, Cut, Stamp

CARD_FORMAT = 1
CARD_FILE = "card.json"
MAX_CARD_BYTES = 64 * 2**20
Checksum = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]


class LabelKind(StrEnum):
    """Where the training labels came from."""

    PATHOLOGY = "biopsy or histology"
    GRADES = "radiologists' grades"
    SIMULATED = "simulated"
    SUPPLIED = "as supplied by the user"
    NONE = "none"


class DataCredit(Part):
    """A data set that the model was trained on. It names no path and no patient."""

    name: Text
    credit: str = ""
    cases: int | None = None


class Score(Part):
    """A measured figure, with its 95% interval where it has one."""

    name: Text
    """The first whose name starts with "AUC" is shown beside the model's answers."""
    value: float
    interval: tuple[float, float] | None = None
    data: str = ""
    cases: int | None = None


class Head(Part):
    """A refitted last layer: new logit = weights . features + gain * (the networks' own logit) + bias."""

    weights: tuple[float, ...] = ()
    gain: float = 1.0
    bias: float = 0.0
    keeps_meaning: bool = True
    """False where it tells other classes apart than the networks did, whose heatmaps then do not apply."""


class ModelCard(Part):
    format: int = CARD_FORMAT
    plugin: Name
    """The plugin that runs it."""
    name: Text
    classes: tuple[Text, Text]
    """The negative class, then the positive one, toward which the score points."""
    label_kind: LabelKind
    caveat: str = ""
    """A few words shown with every finding, such as "trained on simulated nodules"."""
    recipe: str = ""
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    """Preprocessing and anything else of the plugin's own, which it reads with `Model.settings`."""
    threshold: float = Field(default=0.5, ge=0, le=1)
    """From here up, the label is the positive class."""
    low: Cut = Cut(0.0)
    """Below this the band is low. A model whose cuts were never fitted is always indeterminate."""
    high: Cut = Cut(1.0)
    """From here up the band is high."""
    measured_on: str = ""
    """The data on which the cuts' sensitivity and specificity were measured."""
    site_validated: bool = False
    """Whether those were the site's own cases."""
    screened: bool = True
    """Whether input that looks unlike thyroid ultrasound is declined before this model sees it."""
    networks: dict[Name, Checksum] = Field(default_factory=dict)
    """The SHA-256 of each `<name>.onnx`."""
    base: Text | None = None
    """The name of the plugin's shipped model, where that holds the networks which this folder lacks."""
    head: Head | None = None
    data: tuple[DataCredit, ...] = ()
    command: str = ""
    notes: tuple[str, ...] = ()
    scores: tuple[Score, ...] = ()
    fingerprints: tuple[str, ...] = Field(default=(), repr=False)
    """Of the images that it was fitted or cut on, so that an evaluation can leave them out."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.classes[0].casefold() == self.classes[1].casefold():
            raise ValueError("the two classes must differ")
        if not 0 <= self.low.threshold <= self.high.threshold <= 1:
            raise ValueError("the cuts must keep 0 <= low <= high <= 1")
        return self

    @property
    def speaks_of_malignancy(self) -> bool:
        """Whether it was taught benign against malignant, on real cases."""
        taught = tuple(name.casefold() for name in self.classes) == ("benign", "malignant")
        return taught and self.label_kind not in (LabelKind.SIMULATED, LabelKind.NONE)

    def label(self, score: float) -> str:
        return self.classes[int(score >= self.threshold)]

    def band(self, score: float) -> Band:
        if score < self.low.threshold:
            return Band.LOW
        reached = score >= self.high.threshold and self.high.threshold < 1
        return Band.HIGH if reached else Band.INDETERMINATE

    def stamp(self) -> Stamp:
        return Stamp(
            plugin=self.plugin,
            name=self.name,
            classes=self.classes,
            speaks_of_malignancy=self.speaks_of_malignancy,
            caveat=self.caveat,
            low=self.low,
            high=self.high,
            measured_on=self.measured_on,
            auc=next((score.value for score in self.scores if score.name.startswith("AUC")), None),
            site_validated=self.site_validated,
        )

    def changed(self, **fields: object) -> Self:
        """Return a copy with other values in some fields, checked like a new card."""
        return self.model_validate(dict(self) | fields)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_card(folder: Path) -> ModelCard:
    """Read and check the card of a model folder."""
    path = folder / CARD_FILE
    if not path.is_file():
        raise ModelError(f"{folder} is not a model folder: it has no {CARD_FILE}")
    if path.stat().st_size > MAX_CARD_BYTES:
        raise ModelError(f"{path} is larger than {MAX_CARD_BYTES // 2**20} MB, the limit for a card")
    try:
        fields = json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise ModelError(f"{path} cannot be read: {error}") from None
    if isinstance(fields, dict) and fields.get("format", CARD_FORMAT) != CARD_FORMAT:
        raise ModelError(
            f"{path} has format {fields['format']!r}, and this ThyroView reads format {CARD_FORMAT}; "
            "a newer card needs a newer ThyroView"
        )
    try:
        return ModelCard.model_validate(fields)
    except ValidationError as error:
        raise ModelError(f"{path}: {first_problem(error)}") from None


def write_card(folder: Path, card: ModelCard) -> ModelCard:
    """Write the card with the checksum of every ONNX file in `folder`, and return what was written."""
    folder.mkdir(parents=True, exist_ok=True)
    own = {path.stem: checksum(path) for path in sorted(folder.glob("*.onnx"))}
    card = card.changed(networks=(card.networks if card.base else {}) | own)
    draft = folder / f"{CARD_FILE}.part"
    draft.write_text(card.model_dump_json(indent=1) + "\n", encoding="utf-8")
    draft.replace(folder / CARD_FILE)
    return card
