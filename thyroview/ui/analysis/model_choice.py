"""A drop-down list of a plugin's models."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtWidgets import QComboBox

from thyroview.ui.analysis.library import Offer


class ModelChoice(QComboBox):
    """A choice is the folder of an installed model, or None for the plugin's own."""

    def __init__(self, offer: Offer, choice: str | None, chosen: Callable[[str | None], object]) -> None:
        super().__init__()
        self.setAccessibleName(f"Model for {offer.manifest.title}")
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        own = "Built in" if offer.manifest.classes else "None"
        self.addItem(f"{offer.shipped.card.name} (shipped)" if offer.shipped else own, "")
        for model in offer.installed:
            self.addItem(f"{model.card.name} ({model.folder.name})", str(model.folder))
        if choice and self.findData(choice) < 0:
            self.addItem(f"{Path(choice).name} (missing)", choice)
        self.setCurrentIndex(self.findData(choice or ""))
        self.currentIndexChanged.connect(lambda index: chosen(self.itemData(index) or None))
