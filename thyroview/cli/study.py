"""`thyroview study`: prepare a blinded reader study, or report on one. Readers read in the viewer."""

import argparse
import json
import sys
from pathlib import Path

from thyroview.analysis.discovery import find_plugin
from thyroview.cli import arguments
from thyroview.reader_study import report
from thyroview.reader_study.prepare import Sampling, prepare
from thyroview.reader_study.results import results
from thyroview.reader_study.study import TRUTH_FILE, Study
from thyroview.training.data.reading import read_dataset
from thyroview.training.evaluation.observe import subject_for


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(required=True, metavar="{prepare,report}")
    making = steps.add_parser("prepare", help="draw and blind the cases, and store the model's answers")
    making.set_defaults(step=_prepare)
    making.add_argument("plugin", help="the plugin whose model helps the readers")
    making.add_argument("data", type=Path, help="a folder, a label table, or the word store")
    making.add_argument("--out", type=Path, required=True, metavar="DIR", help="a new folder for the study")
    making.add_argument("--model", metavar="DIR", help="in place of the plugin's own")
    making.add_argument(
        "--cases", type=arguments.positive, help="draw this many (default: one for each patient)"
    )
    making.add_argument("--balanced", action="store_true", help="as many cases of one class as of the other")
    making.add_argument("--seed", type=int, help="to repeat a draw")
    arguments.add_classes(making)
    arguments.add_options(making, "plugin")
    arguments.add_modality(making)
    telling = steps.add_parser("report", help="print the results of the readers who have finished")
    telling.set_defaults(step=_report)
    telling.add_argument("study", type=Path, help="the study's folder")
    telling.add_argument(
        "--out", type=Path, metavar="DIR", help="gets the page, the plot and all answers as CSV"
    )
    telling.add_argument("--json", action="store_true", help="print the results as JSON")


def run(args: argparse.Namespace) -> int:
    args.step(args)
    return 0


def _prepare(args: argparse.Namespace) -> None:
    plugin = find_plugin(args.plugin)
    dataset = read_dataset(args.data, args.modality or plugin.manifest.modalities[0], args.classes)
    print(dataset.summary(), file=sys.stderr)
    subject = subject_for(plugin, args.model, dataset, dict(args.option))
    study = prepare(dataset, subject, args.out, Sampling(args.cases, args.balanced, args.seed))
    print(*study.design.notes, sep="\n")
    print(f"{study.design.count} cases are ready in {args.out}. Readers do not need {TRUTH_FILE}.")


def _report(args: argparse.Namespace) -> None:
    study = Study.open(args.study)
    found = results(study)
    print(json.dumps(report.as_json(found), indent=1) if args.json else report.as_text(found))
    if args.out:
        print(f"The report is {report.save(study, args.out)}", file=sys.stderr)
