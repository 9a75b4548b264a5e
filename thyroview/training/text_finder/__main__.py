"""Rebuild the text finder: python -m thyroview.training.text_finder DATA --out DIR."""

import argparse
from itertools import islice
from pathlib import Path

import numpy as np

from thyroview.training.job import TrainingJob
from thyroview.training.text_finder.recipe import train

_LINES_OF_TEXT = 5000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tn5000, ddti and ct")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--lettering", type=Path, help="a lettering.npz drawn on a computer with more fonts")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--limit", type=int, help="images of each data set, for a trial run")
    parser.add_argument("--from", dest="start", type=Path, help="an earlier run's checkpoints folder")
    parser.add_argument("--fit-only", action="store_true")
    args = parser.parse_args()
    inks = args.lettering or args.out / "lettering.npz"
    if not inks.exists():
        from thyroview.training.text_finder.lettering import installed_fonts, lettering

        inks.parent.mkdir(parents=True, exist_ok=True)
        lines = lettering(np.random.default_rng(0), installed_fonts(held_out=False))
        np.savez_compressed(inks, *islice(lines, _LINES_OF_TEXT))
    data = args.data / "tn5000", args.data / "ddti"
    job = TrainingJob(
        "text-finder",
        "",
        data,
        args.out,
        args.epochs,
        limit=args.limit,
        start_from=args.start,
        fit_only=args.fit_only,
    )
    train(job, args.data / "ct", inks)


if __name__ == "__main__":
    main()
