"""The options that the published methods' recipes share. Every default is the paper's setting."""

from dataclasses import asdict, dataclass
from typing import Annotated, Literal

from pydantic import Field

from thyroview.training.fit import Schedule
from thyroview.training.job import TrainingJob


@dataclass(frozen=True)
class PaperOptions:
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 1e-4
    batch_size: Annotated[int, Field(ge=2)] = 32
    policy: Literal["constant", "one-cycle"] = "constant"
    weight_decay: Annotated[float, Field(ge=0, le=1)] = 0.0
    augment: Annotated[float, Field(ge=0, le=2)] = 0.0
    """How strongly pictures are made to look like another scanner's. At 0 they are only flipped and moved."""

    def schedule(self, epochs: int) -> Schedule:
        return Schedule(
            epochs, self.learning_rate, self.batch_size, self.policy, weight_decay=self.weight_decay
        )

    def departures(self, job: TrainingJob, default_epochs: int) -> str:
        """Return a sentence for the card on how this run differs from the defaults."""
        defaults = asdict(type(self)()) | {"epochs": default_epochs}
        chosen = asdict(self) | {"epochs": job.epochs or default_epochs}
        changes = [
            f"{name} {chosen[name]} for {value}" for name, value in defaults.items() if chosen[name] != value
        ]
        if not changes:
            return "Trained with the recipe's defaults, which follow the paper."
        return f"Differs from the recipe's defaults, which follow the paper: {'; '.join(changes)}."
