"""What models made from other models share."""

from pathlib import Path

from thyroview.analysis.card import CARD_FILE, ModelCard
from thyroview.analysis.discovery import Plugin
from thyroview.analysis.errors import ModelError
from thyroview.analysis.model import Model


def refuse_taken(folder: Path) -> None:
    if (folder / CARD_FILE).exists() or any(folder.glob("*.onnx")):
        raise ModelError(f"{folder} already holds a model. Choose another folder.")


def share_networks(plugin: Plugin, model: Model, folder: Path) -> ModelCard:
    """Return the model's card for use in `folder`. Shipped networks are referred to, and any others copied."""
    base = None
    for name in model.card.networks:
        content = model.network_bytes(name)
        if plugin.shipped_model and model.network_path(name).parent.samefile(plugin.shipped_model):
            base = plugin.model().card.name
        else:
            (folder / f"{name}.onnx").write_bytes(content)
    return model.card.changed(base=base)
