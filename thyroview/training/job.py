"""What a recipe is asked to do. A recipe is a module with `def train(job: TrainingJob) -> None`."""

import dataclasses
import hashlib
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pydantic import TypeAdapter, ValidationError

from thyroview.analysis.errors import first_problem
from thyroview.errors import ThyroViewError
from thyroview.training.data.case import Dataset
from thyroview.training.data.reading import read_dataset
from thyroview.training.data.splits import TEST_SHARE, Split, split_cases

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

CHECKPOINTS_FOLDER = "checkpoints"
Options = TypeVar("Options", bound="DataclassInstance")


@dataclass(frozen=True)
class TrainingJob:
    recipe: str
    plugin: str
    data: tuple[Path, ...]
    out: Path
    epochs: int | None = None
    seed: int = 0
    given_options: Mapping[str, str] = field(default_factory=dict)
    limit: int | None = None  # images of each data set, for a trial run
    start_from: Path | None = None  # the checkpoints of an earlier model
    classes: tuple[str, ...] = ()  # as `--class` gives them
    fit_only: bool = False  # the recipe returns before it exports

    @property
    def checkpoints(self) -> Path:
        return self.out / CHECKPOINTS_FOLDER

    @property
    def command(self) -> str:
        """The command line that makes this model, without the paths, which may name a person."""
        words = ["thyroview", "train", self.recipe, *["DATA"] * len(self.data), "--out", "DIR"]
        for flag, value in (("--epochs", self.epochs), ("--seed", self.seed), ("--limit", self.limit)):
            words += [flag, str(value)] if value else []
        words += [word for text in self.classes for word in ("--class", text)]
        words += ["--from", "MODEL"] if self.start_from else []
        for name, text in sorted(self.given_options.items()):
            words += ["--option", f"{name}={'PATH' if '/' in text or chr(92) in text else text}"]
        return shlex.join(words)

    def options(self, kind: type[Options]) -> Options:
        """Return the `--option` values as the recipe's own dataclass, whose defaults fill in the rest."""
        known = [option.name for option in dataclasses.fields(kind)]
        given = {name.replace("-", "_"): text for name, text in self.given_options.items()}
        if unknown := set(given) - set(known):
            raise ThyroViewError(
                f"{self.recipe} has no option {min(unknown)!r} (its options: {', '.join(known)})."
            )
        try:
            return TypeAdapter(kind).validate_python(given)
        except ValidationError as error:
            raise ThyroViewError(f"Option {first_problem(error)}") from None

    def read(self, modality: str | None = None) -> list[Dataset]:
        """Read the data sets, and print what was found and what was left out."""
        datasets = []
        for path in self.data:
            dataset = read_dataset(path, modality, self.classes)
            if self.limit:
                shuffled = sorted(dataset.cases, key=lambda case: hashlib.sha256(case.name.encode()).digest())
                dataset = dataclasses.replace(dataset, cases=tuple(shuffled[: self.limit]))
            self.say(dataset.summary())
            datasets.append(dataset)
        return datasets

    def split(
        self, test_share: float = TEST_SHARE, fold: tuple[int, int] | None = None, modality: str | None = None
    ) -> Split:
        """Read and split the data sets, and make sure that any checkpoints in `out` are this run's."""
        split = split_cases(self.read(modality), self.seed, test_share, fold)
        self.say(split.summary())
        self.claim_checkpoints(" ".join(f"{case.name} {case.label}" for case in split.fit))
        return split

    def claim_checkpoints(self, cases: str = "") -> None:
        """Refuse to resume from checkpoints of other cases or settings: the card would describe the wrong run."""
        signature = hashlib.sha256(f"{self.command} {cases}".encode()).hexdigest()
        marker = self.checkpoints / "run.txt"
        if any(self.checkpoints.glob("*.npz")) and (not marker.is_file() or marker.read_text() != signature):
            raise ThyroViewError(f"{self.out} holds a run with other data or settings. Choose another --out.")
        self.checkpoints.mkdir(parents=True, exist_ok=True)
        marker.write_text(signature)

    def say(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)
