"""`thyroview plugins`: list plugins and models, or install a model."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path

from thyroview.analysis.card import ModelCard, read_card
from thyroview.analysis.discovery import (
    Broken,
    InstalledModel,
    Plugin,
    discover,
    install_model,
    installed_models,
    models_folder,
    plugins_folder,
)
from thyroview.analysis.errors import ModelError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--install", type=Path, metavar="DIR", help="first copy this model to the user's folder"
    )
    parser.add_argument("--json", action="store_true", help="print manifests and cards as JSON")


def run(args: argparse.Namespace) -> int:
    if args.install:
        install_model(args.install)
    catalogue = discover()
    models, broken = installed_models()
    broken = [*catalogue.broken, *broken]
    shipped = []
    for plugin in catalogue.plugins.values():
        try:
            shipped += (
                [InstalledModel(plugin.shipped_model, read_card(plugin.shipped_model))]
                if plugin.shipped_model
                else []
            )
        except ModelError as error:
            broken.append(Broken(f"the model of {plugin.name}", str(error)))
    broken += [
        Broken(model.folder.name, f"its plugin {model.card.plugin} is not installed")
        for model in models
        if model.card.plugin not in catalogue.plugins
    ]
    listed = [
        (plugin, [model for model in (*shipped, *models) if model.card.plugin == name])
        for name, plugin in catalogue.plugins.items()
    ]
    if args.json:
        print(
            json.dumps(
                {"plugins": [_fields(*each) for each in listed], "broken": list(map(asdict, broken))},
                indent=1,
            )
        )
        return 0
    for plugin, own in listed:
        _describe(plugin, own)
    for each in broken:
        print(f"broken: {each.name}: {each.error}")
    print(f"\nYour plugins go in {plugins_folder()}, and your models in {models_folder()}.")
    return 0


def _fields(plugin: Plugin, models: list[InstalledModel]) -> dict[str, object]:
    cards = [
        model.card.model_dump(mode="json", exclude={"fingerprints", "settings", "head"})
        | {"folder": str(model.folder), "shipped": model.folder == plugin.shipped_model}
        for model in models
    ]
    return plugin.manifest.model_dump(mode="json") | {"models": cards}


def _describe(plugin: Plugin, models: list[InstalledModel]) -> None:
    manifest = plugin.manifest
    print(f"{plugin.name}: {manifest.title} ({', '.join(manifest.modalities)}; needs a {manifest.needs})")
    for title, names in (("options", manifest.options), ("recipes", manifest.recipes)):
        if names:
            print(f"  {title}: {', '.join(names)}")
    for model in models:
        source = "shipped" if model.folder == plugin.shipped_model else f"--model {model.folder.name}"
        print(f"  model ({source}): {_summary(model.card)}")


def _summary(card: ModelCard) -> str:
    figure = "".join(f"{score.name} {score.value:.3f} on {score.data}" for score in card.scores[:1])
    return "; ".join(filter(None, (card.name, " or ".join(card.classes), card.caveat, figure)))
