"""A plugin's `manifest.toml`: all that the host knows of it without running its code."""

import tomllib
from collections.abc import Mapping
from enum import StrEnum
from numbers import Real
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError, model_validator

from thyroview.analysis.errors import PluginError, RequestError, first_problem
from thyroview.analysis.request import OptionValue

INTERFACE = 1
MANIFEST_FILE = "manifest.toml"
Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_-]{0,63}$")]
Text = Annotated[str, Field(min_length=1, max_length=200)]


class Needs(StrEnum):
    """The least that a plugin can work on."""

    FRAME = "frame"
    CONTOUR = "contour"
    SERIES = "series"


class Runs(StrEnum):
    """When the viewer starts a plugin."""

    AUTOMATICALLY = "automatically"
    ON_REQUEST = "on request"


class Part(BaseModel):
    """A frozen record that refuses fields it does not know, so that a misspelling is noticed."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class _Option(Part):
    title: Text
    help: str = ""


class ChoiceOption(_Option):
    type: Literal["choice"]
    choices: tuple[Text, ...] = Field(min_length=1)
    default: str | None = None

    def parse(self, value: object) -> str:
        for choice in self.choices:
            if choice.casefold() == str(value).casefold():
                return choice
        raise ValueError(f"must be one of {', '.join(self.choices)}")


class NumberOption(_Option):
    type: Literal["number"]
    minimum: FiniteFloat
    maximum: FiniteFloat
    step: float = Field(default=0.1, gt=0)
    default: float | None = None
    """None leaves the value to the model: the plugin reads the setting of the same name in its card."""

    def parse(self, value: object) -> float:
        if not isinstance(value, Real | str) or not self.minimum <= float(value) <= self.maximum:
            raise ValueError(f"must be a number from {self.minimum:g} to {self.maximum:g}")
        return float(value)


class SwitchOption(_Option):
    type: Literal["switch"]
    default: bool | None = False

    def parse(self, value: object) -> bool:
        if str(value).casefold() not in ("true", "false"):
            raise ValueError("must be true or false")
        return str(value).casefold() == "true"


Option = Annotated[ChoiceOption | NumberOption | SwitchOption, Field(discriminator="type")]


class Manifest(Part):
    name: Name
    title: Text
    interface: int
    modalities: tuple[Text, ...] = Field(min_length=1)
    needs: Needs
    description: str = ""
    runs: Runs = Runs.ON_REQUEST
    outlines: bool = False
    """Whether it finds and outlines nodules itself, unaided or from a box or point."""
    follows_cine: bool = False
    """Whether it takes a whole cine in `Request.series`. Otherwise the host asks it frame by frame."""
    options: dict[Name, Option] = Field(default_factory=dict)
    recipes: dict[Name, str] = Field(default_factory=dict)
    """Training recipes, each with the name of its module inside the plugin's package."""
    protocol: str | None = None
    """The module that repeats a paper's experiment, with `run(job) -> TablePanel`."""
    classes: tuple[Text, Text] | None = None
    """Only for a plugin that works without a model folder: its negative and its positive class."""

    @model_validator(mode="after")
    def _defaults_are_allowed(self) -> Self:
        try:
            self.resolve_options({})
        except RequestError as error:
            raise ValueError(f"the default of {error}") from None
        return self

    def resolve_options(self, given: Mapping[str, object]) -> dict[str, OptionValue]:
        """Return the defaults overlaid with `given`, whose values may be text from a command line."""
        if unknown := set(given) - set(self.options):
            known = ", ".join(self.options) or "none"
            raise RequestError(f"{self.name} has no option {min(unknown)!r} (its options: {known})")
        resolved: dict[str, OptionValue] = {}
        for name, option in self.options.items():
            value = given.get(name, option.default)
            try:
                if value is not None:
                    resolved[name] = option.parse(value)
            except ValueError as error:
                raise RequestError(f"option {name!r}: {error}") from None
        return resolved


def read_manifest(package: Path) -> Manifest:
    """Read and check the manifest in a plugin's package folder."""
    try:
        fields = tomllib.loads((package / MANIFEST_FILE).read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise PluginError(f"{MANIFEST_FILE} cannot be read: {error}") from None
    if fields.get("interface", INTERFACE) != INTERFACE:
        raise PluginError(
            f"it is written for plugin interface {fields['interface']!r}, and this ThyroView has {INTERFACE}"
        )
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        raise PluginError(f"{MANIFEST_FILE}: {first_problem(error)}") from None
