"""What models made from other models share."""

from pathlib import Path

from thyroview.analysis.card import CARD_FILE, ModelCard
from thyroview.analysis.errors import ModelError
from thyroview.analysis.model import Model


def refuse_taken(folder: Path) -> None:
    if (folder / CARD_FILE).exists() or any(folder.glob("*.onnx")):
        raise ModelError(f"{folder} already holds a model. Choose another folder.")


def copy_networks(model: Model, folder: Path) -> ModelCard:
    """Return the model's card for use in `folder`, which gets its own networks: an upgrade may replace shipped ones."""
    for name in model.card.networks:
        (folder / f"{name}.onnx").write_bytes(model.network_bytes(name))
    return model.card.changed(base=None)
