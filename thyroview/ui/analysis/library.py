"""The plugins and models that the window can offer. Importing this is slow: do it in the background."""

from dataclasses import dataclass

from thyroview.analysis.card import ModelCard, read_card
from thyroview.analysis.discovery import DEFAULT_PLUGINS, Broken, InstalledModel, discover, installed_models
from thyroview.analysis.errors import ModelError
from thyroview.analysis.manifest import Manifest, Runs
from thyroview.analysis.result import Stamp


@dataclass(frozen=True)
class Offer:
    """A plugin with its own model, if it ships one, and those that the user installed for it."""

    manifest: Manifest
    shipped: InstalledModel | None
    installed: tuple[InstalledModel, ...]

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def automatic(self) -> bool:
        return self.manifest.runs is Runs.AUTOMATICALLY

    @property
    def models(self) -> tuple[InstalledModel, ...]:
        return (self.shipped, *self.installed) if self.shipped else self.installed

    @property
    def stand_in(self) -> str | None:
        """For a plugin that has no model of its own, the folder of an installed one."""
        lacking = self.shipped is None and self.manifest.classes is None
        return str(self.installed[0].folder) if lacking and self.installed else None

    def card(self, choice: str | None) -> ModelCard | None:
        """Return the card of the model in the folder `choice`, or by default of the shipped one."""
        if not choice:
            return self.shipped.card if self.shipped else None
        return next((model.card for model in self.installed if str(model.folder) == choice), None)


@dataclass(frozen=True)
class Library:
    offers: tuple[Offer, ...]
    broken: tuple[Broken, ...]

    def offer(self, name: str) -> Offer | None:
        return next((offer for offer in self.offers if offer.name == name), None)

    def reading(self, modality: str) -> list[Offer]:
        """Return the plugins for a modality, its default first."""
        offers = [offer for offer in self.offers if modality in offer.manifest.modalities]
        return sorted(offers, key=lambda offer: offer.name != DEFAULT_PLUGINS.get(modality))

    def card_of(self, stamp: Stamp) -> ModelCard | None:
        """Return the card of the very model that gave an answer, if it is still there."""
        cards = (model.card for offer in self.offers for model in offer.models)
        return next((card for card in cards if card.stamp() == stamp), None)


def read_library() -> Library:
    catalogue = discover()
    installed, broken = installed_models()
    offers = []
    for plugin in catalogue.plugins.values():
        shipped = None
        try:
            if folder := plugin.shipped_model:
                shipped = InstalledModel(folder, read_card(folder))
        except ModelError as error:
            broken.append(Broken(plugin.name, str(error)))
        own = tuple(model for model in installed if model.card.plugin == plugin.name)
        offers.append(Offer(plugin.manifest, shipped, own))
    return Library(tuple(offers), (*catalogue.broken, *broken))
