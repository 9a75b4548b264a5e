"""`thyroview export`: write the stored findings, or a fresh result, without a window."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from thyroview.cli import arguments
from thyroview.errors import LoadError, ThyroViewError
from thyroview.export.formats import Format

if TYPE_CHECKING:
    from thyroview.analysis.request import Progress
    from thyroview.export.annotated import AnnotatedSeries
    from thyroview.imaging.series import Series


def add_arguments(parser: argparse.ArgumentParser) -> None:
    record = ", ".join(kind for kind in Format if kind.keeps_identity)
    parser.add_argument("path", type=Path, metavar="PATH", help="a file, folder or ZIP")
    parser.add_argument(
        "--format",
        required=True,
        type=str.lower,
        choices=[kind.value for kind in Format],
        help=f"{record} keep the patient's identity; the others carry none",
    )
    parser.add_argument("--out", required=True, type=Path, metavar="DIR", help="no file in it is replaced")
    parser.add_argument("--plugin", help="export this plugin's fresh, unreviewed result")
    parser.add_argument("--model", metavar="DIR", help="a model folder, or an installed model's name")
    parser.add_argument(
        "--box", type=arguments.box, metavar="X0,Y0,X1,Y1", help="around the nodule, in pixels"
    )
    arguments.add_options(parser, "plugin")
    arguments.add_modality(parser)
    parser.add_argument("--all-frames", action="store_true", help="also frames that bear no mark")
    parser.add_argument("--json", action="store_true", help="print the files as JSON")


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from thyroview.export.annotated import AnnotatedSeries
    from thyroview.findings.casebook import Casebook

    kind, fresh = Format(args.format), bool(args.plugin or args.model)
    if (args.box or args.option) and not fresh:
        raise ThyroViewError("--box and --option are for a fresh result: give --plugin too.")
    opened = _open(args.path, args.modality)
    with Casebook() as casebook, tqdm(delay=2, mininterval=1, unit="frame") as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        studies = [AnnotatedSeries.from_store(casebook, series) for series in opened]
        if fresh:
            studies = [_analysed(annotated, args, progress) for annotated in studies]
        if kind in (Format.PDF, Format.TEXT):
            from thyroview.export.report_files import write_reports

            paths = write_reports(casebook, studies, kind, args.out, fresh)
        else:
            from thyroview.export.folder import export_to_folder

            paths = export_to_folder(studies, kind, args.out, args.all_frames, progress)
    names = [str(path) for path in paths]
    print(
        json.dumps({"files": names, "keeps_identity": kind.keeps_identity}) if args.json else "\n".join(names)
    )
    return 0


def _open(path: Path, modality: str | None) -> "list[Series]":
    from thyroview.imaging.loading import Failed, Skipped, scan, why_nothing_opened
    from thyroview.imaging.series import Series

    events = list(scan([path], modality, preview=False))
    opened = [event for event in events if isinstance(event, Series)]
    failures = [event.message for event in events if isinstance(event, Failed)]
    if not opened:
        raise LoadError(why_nothing_opened(path, failures, [e for e in events if isinstance(e, Skipped)]))
    for message in failures:
        print(f"Left out: {message}", file=sys.stderr)
    return opened


def _analysed(
    annotated: "AnnotatedSeries", args: argparse.Namespace, progress: "Progress"
) -> "AnnotatedSeries":
    from thyroview.analysis.run import analyze

    result = analyze(
        annotated.series,
        args.plugin,
        box=args.box,
        model=args.model,
        options=dict(args.option),
        progress=progress,
    )
    if message := result.declined or (not result.findings and result.note):
        print(message, file=sys.stderr)
    return annotated.with_only(result.findings)
