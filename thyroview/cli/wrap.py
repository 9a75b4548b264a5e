"""`thyroview wrap`: make a model folder from a classifier or segmenter that was trained elsewhere."""

import argparse
from pathlib import Path

from thyroview.analysis.wrapping import Crop, Scale
from thyroview.cli import arguments
from thyroview.cli.train import require_training
from thyroview.training.wrap import KERAS_SUFFIXES, Description, wrap


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("network", type=Path, help="a .onnx, .keras or .h5 file")
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="the model folder")
    parser.add_argument(
        "--scale",
        required=True,
        type=Scale,
        choices=list(Scale),
        help="the pixel values that it was trained on",
    )
    parser.add_argument(
        "--classes", nargs=2, metavar=("NEGATIVE", "POSITIVE"), help="in the order of its outputs"
    )
    parser.add_argument("--positive-first", action="store_true", help="its outputs run the other way round")
    parser.add_argument("--name", default="Wrapped network", help="shown with its answers")
    parser.add_argument("--crop", type=Crop, choices=list(Crop), default=Crop.IMAGE, help="what it is shown")
    parser.add_argument("--margin", type=float, default=0.0, help="around a nodule, as a share of its box")
    parser.add_argument(
        "--size", nargs=2, type=arguments.positive, metavar=("HEIGHT", "WIDTH"), help="if it takes any"
    )
    parser.add_argument(
        "--output", choices=("logits", "probabilities"), help="default: as its last layer shows"
    )
    parser.add_argument(
        "--unscreened", action="store_true", help="answer on input unlike thyroid ultrasound too"
    )
    arguments.add_modality(parser)
    parser.add_argument("--json", action="store_true", help="print the card as JSON")


def run(args: argparse.Namespace) -> int:
    if args.network.suffix.casefold() in KERAS_SUFFIXES:
        require_training(exporting=True)
    description = Description(
        name=args.name,
        scale=args.scale,
        classes=args.classes and tuple(args.classes),
        positive_first=args.positive_first,
        crop=args.crop,
        margin=args.margin,
        size=args.size and tuple(args.size),
        gives_logits=args.output and args.output == "logits",
        modality=args.modality or "US",
        screened=not args.unscreened,
    )
    card = wrap(args.network, description, args.out)
    facts = ", ".join(f"{name} {value}" for name, value in card.settings.items())
    print(
        card.model_dump_json()
        if args.json
        else f"{card.name} is in {args.out} ({facts}).\nMeasure it, and cut its bands, with: "
        f"thyroview evaluate {card.plugin} DATA --model {args.out} --refit DIR"
    )
    return 0
