"""Arguments that several commands share."""

import argparse
import math

from thyroview.geometry import Box

SHIPPED = "shipped"
"""Where a model is named, this word stands for the plugin's own."""


def positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name.strip(), value.strip()


def box(text: str) -> Box:
    try:
        numbers = [float(part) for part in text.split(",")]
    except ValueError:
        numbers = []
    if len(numbers) != 4 or not all(map(math.isfinite, numbers)):
        raise argparse.ArgumentTypeError(f"{text!r} is not X0,Y0,X1,Y1")
    return Box(*numbers)


def add_options(parser: argparse.ArgumentParser, owner: str) -> None:
    parser.add_argument(
        "--option",
        action="append",
        default=[],
        type=setting,
        metavar="NAME=VALUE",
        help=f"a setting of the {owner}",
    )


def add_modality(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--modality", type=str.upper, choices=("US", "CT"), help="what plain pictures are (default: US)"
    )


def add_classes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--class",
        dest="classes",
        action="append",
        default=[],
        metavar="NAME[=LABEL,...]",
        help="a class and the data's labels that count as it; give it twice, the negative class first",
    )
