"""What to train, as the arguments of `thyroview train`."""

from dataclasses import dataclass

STORE, SHIPPED = "store", "shipped"
"""The command's words for the cases outlined in ThyroView, and for the plugin's own model."""


@dataclass(frozen=True)
class Order:
    """The same order with the same folder resumes."""

    recipe: str = ""
    data: tuple[str, ...] = ()
    out: str = ""
    epochs: int = 0
    """0 is the recipe's own number."""
    options: str = ""
    """NAME=VALUE, separated by spaces."""
    start_from: str = ""
    """A model folder or `SHIPPED`; empty for ImageNet."""
    classes: str = ""
    """NAME=LABEL,LABEL for each class, separated by a semicolon."""

    @property
    def arguments(self) -> list[str]:
        words = ["train", self.recipe, *self.data, f"--out={self.out}"]
        words += [f"--class={each.strip()}" for each in self.classes.split(";") if each.strip()]
        words += [f"--epochs={self.epochs}"] if self.epochs else []
        words += [f"--from={self.start_from}"] if self.start_from else []
        return words + [f"--option={option}" for option in self.options.split()]
