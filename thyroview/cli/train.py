"""`thyroview train`: run a plugin's recipe, or carry on where it stopped."""

import argparse
import os
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

from thyroview.analysis.card import read_card
from thyroview.analysis.discovery import Plugin, find_recipe, model_folder
from thyroview.cli import arguments
from thyroview.errors import ThyroViewError
from thyroview.training.job import CHECKPOINTS_FOLDER, TrainingJob


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", help="a plugin's name, or follicular")
    parser.add_argument("data", nargs="+", type=Path, help="folders, label tables, or the word store")
    parser.add_argument(
        "--out", required=True, type=Path, help="the model folder; the same command resumes it"
    )
    parser.add_argument("--epochs", type=arguments.positive, help="in place of the recipe's own number")
    parser.add_argument("--seed", type=int, default=0, help="for the split, the order and the first weights")
    arguments.add_options(parser, "recipe")
    arguments.add_classes(parser)
    parser.add_argument(
        "--from",
        dest="start_from",
        metavar="MODEL",
        help="start from this model, or from the word shipped; one without checkpoints gets a new head",
    )
    parser.add_argument(
        "--head-only", action="store_true", help="with --from: fit only a new head, in any case"
    )
    parser.add_argument(
        "--limit", type=arguments.positive, help="use this many images of each data set, for a trial"
    )
    parser.add_argument(
        "--fit-only", action="store_true", help="stop before the export, which needs TensorFlow"
    )
    parser.add_argument("--json", action="store_true", help="print the card as JSON")


def require_training(exporting: bool) -> None:
    """Say how to get Keras and TensorFlow where they are missing, and keep them quiet where they are not."""
    if not all(map(find_spec, ("keras", "tensorflow", "tf2onnx") if exporting else ("keras",))):
        raise ThyroViewError(
            'This needs the train extra. In a clone of ThyroView, run: pip install ".[train]"'
        )
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


def run(args: argparse.Namespace) -> int:
    plugin, module = find_recipe(args.recipe)
    start = _earlier_model(plugin, args.start_from or (arguments.SHIPPED if args.head_only else None))
    job = TrainingJob(
        recipe=args.recipe,
        plugin=plugin.name,
        data=tuple(args.data),
        out=args.out,
        epochs=args.epochs,
        seed=args.seed,
        given_options=dict(args.option),
        limit=args.limit,
        start_from=start / CHECKPOINTS_FOLDER if start else None,
        classes=tuple(args.classes),
        fit_only=args.fit_only,
    )
    if start and (args.head_only or not (start / CHECKPOINTS_FOLDER).is_dir()):
        from thyroview.training.adapt import adapt

        base = plugin.model(start)
        job.say(
            f"Fitting a new head on {base.card.name}. The recipe's epochs and options play no part in that."
        )
        adapt(replace(job, epochs=None, given_options={}), plugin, base)
    else:
        require_training(exporting=not job.fit_only)
        plugin.module(module).train(job)
    if not job.fit_only:
        card = read_card(job.out)
        print(card.model_dump_json(exclude={"fingerprints"}) if args.json else f"{card.name} is in {job.out}")
    return 0


def _earlier_model(plugin: Plugin, choice: str | None) -> Path | None:
    if choice not in (arguments.SHIPPED, plugin.name):
        return model_folder(choice) if choice else None
    if plugin.shipped_model is None:
        raise ThyroViewError(f"{plugin.name} comes without a model to start from.")
    return plugin.shipped_model
