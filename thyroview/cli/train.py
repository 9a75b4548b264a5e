"""`thyroview train`: run a plugin's recipe, or carry on where it stopped."""

import argparse
import os
from importlib.util import find_spec
from pathlib import Path

from thyroview.analysis.card import read_card
from thyroview.analysis.discovery import find_recipe, model_folder
from thyroview.errors import ThyroViewError
from thyroview.training.job import CHECKPOINTS_FOLDER, TrainingJob


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", help="a plugin's name, or follicular")
    parser.add_argument("data", nargs="+", type=Path, help="data sets: folders or label tables")
    parser.add_argument(
        "--out", required=True, type=Path, help="the model folder; the same command resumes it"
    )
    parser.add_argument("--epochs", type=_positive, help="in place of the recipe's own number")
    parser.add_argument("--seed", type=int, default=0, help="for the split, the order and the first weights")
    parser.add_argument(
        "--option",
        action="append",
        default=[],
        type=_setting,
        metavar="NAME=VALUE",
        help="a setting of the recipe",
    )
    parser.add_argument(
        "--from", dest="start_from", metavar="MODEL", help="start from this model, not from ImageNet"
    )
    parser.add_argument("--limit", type=_positive, help="use this many images of each data set, for a trial")
    parser.add_argument(
        "--fit-only", action="store_true", help="stop before the export, which needs TensorFlow"
    )
    parser.add_argument("--json", action="store_true", help="print the card as JSON")


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name.strip(), value.strip()


def run(args: argparse.Namespace) -> int:
    plugin, module = find_recipe(args.recipe)
    job = TrainingJob(
        recipe=args.recipe,
        plugin=plugin.name,
        data=tuple(args.data),
        out=args.out,
        epochs=args.epochs,
        seed=args.seed,
        given_options=dict(args.option),
        limit=args.limit,
        start_from=model_folder(args.start_from) / CHECKPOINTS_FOLDER if args.start_from else None,
        fit_only=args.fit_only,
    )
    if not all(
        find_spec(name) for name in (("keras",) if job.fit_only else ("keras", "tensorflow", "tf2onnx"))
    ):
        raise ThyroViewError(
            'Training needs the train extra. In a clone of ThyroView, run: pip install ".[train]"'
        )
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    plugin.module(module).train(job)
    if not job.fit_only:
        card = read_card(job.out)
        print(card.model_dump_json(exclude={"fingerprints"}) if args.json else f"{card.name} is in {job.out}")
    return 0
