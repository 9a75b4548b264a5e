"""`thyroview evaluate`: score one or more models on labelled cases."""

import argparse
import json
import sys
import tempfile
from dataclasses import asdict
from pathlib import Path

from thyroview.analysis.card import read_card
from thyroview.analysis.discovery import Plugin, find_plugin, model_folder
from thyroview.cli import arguments
from thyroview.cli.train import require_training
from thyroview.errors import ThyroViewError
from thyroview.export.files import write_file
from thyroview.training.data.case import Dataset
from thyroview.training.data.reading import read_dataset
from thyroview.training.derived import refuse_taken
from thyroview.training.evaluation.cohort import Cohort, choose_cohort
from thyroview.training.evaluation.figures import summarise
from thyroview.training.evaluation.observe import Subject, observe, subject_for
from thyroview.training.evaluation.refit import publish, refit
from thyroview.training.evaluation.report import Report, worst_mistakes
from thyroview.training.job import TrainingJob


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("plugin", help="a plugin, or several with commas to compare them on the same cases")
    parser.add_argument("data", type=Path, help="a folder, a label table, or the word store")
    parser.add_argument(
        "--model",
        action="append",
        default=[],
        metavar="DIR",
        help="in place of the plugin's own; repeat to compare",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", help="gets report.html and report.json")
    parser.add_argument(
        "--refit",
        type=Path,
        metavar="DIR",
        help="fit thresholds on half the patients, and save that model here",
    )
    arguments.add_classes(parser)
    arguments.add_options(parser, "plugin")
    arguments.add_modality(parser)
    parser.add_argument("--limit", type=arguments.positive, help="score this many images, for a trial")
    parser.add_argument("--include-seen", action="store_true", help="keep cases that a model was trained on")
    parser.add_argument(
        "--folds", action="store_true", help="train and test by the folds of the plugin's paper"
    )
    parser.add_argument("--epochs", type=arguments.positive, help="for each fold")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")


def run(args: argparse.Namespace) -> int:
    plugins = [find_plugin(name.strip()) for name in args.plugin.split(",")]
    if args.folds:
        return _run_folds(plugins[0], args)
    modality = args.modality or plugins[0].manifest.modalities[0]
    dataset = read_dataset(args.data, modality, args.classes)
    print(dataset.summary(), file=sys.stderr)
    subjects = _subjects(plugins, args, dataset)
    if args.refit:
        if len(subjects) > 1 or args.include_seen or args.option:
            raise ThyroViewError(
                "--refit takes one model, with its own settings, on cases that it was not trained on."
            )
        refuse_taken(args.refit)
    cohort = choose_cohort(dataset, [subject.card for subject in subjects], args.include_seen, args.limit)
    for reason in cohort.unreadable:
        print(f"  left out: {reason}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        if args.refit:
            to_fit, cohort = cohort.halves()
            subjects.append(refit(subjects[0], to_fit, Path(scratch)))
        report = _report(subjects, cohort)
        if args.refit:
            publish(subjects[1], report.sections, cohort, Path(scratch), args.refit)
            print(f"The model with new thresholds is in {args.refit}", file=sys.stderr)
        fields = json.dumps(report.as_json(), indent=1)
        print(fields if args.json else report.as_text())
        if args.out:
            _save(report, fields, args.out)
    return 0


def _subjects(plugins: list[Plugin], args: argparse.Namespace, dataset: Dataset) -> list[Subject]:
    """Each `--model` goes to its own plugin, and each `--option` to those that have it."""
    owners = {
        model: None if model == arguments.SHIPPED else read_card(model_folder(model)).plugin
        for model in args.model
    }
    for model, owner in owners.items():
        if owner not in (None, *(plugin.name for plugin in plugins)):
            raise ThyroViewError(f"{model} is a model for {owner}, not for {args.plugin}.")
    known = {name for plugin in plugins for name in plugin.manifest.options}
    subjects = []
    for plugin in plugins:
        options = {
            name: text for name, text in args.option if name in plugin.manifest.options or name not in known
        }
        models = [model if owner else None for model, owner in owners.items() if owner in (None, plugin.name)]
        subjects += [subject_for(plugin, model, dataset, options) for model in models or [None]]
    return subjects


def _report(subjects: list[Subject], cohort: Cohort) -> Report:
    sections = summarise(observe(subjects, cohort))
    if not any(section.figures for section in sections):
        reasons = [reason for section in sections for reason in section.declined]
        raise ThyroViewError(
            f"No case could be scored. {reasons[0] if reasons else 'None has a label or an outline.'}"
        )
    return Report(cohort, sections)


def _save(report: Report, fields: str, folder: Path) -> None:
    page = write_file(folder / "report.html", report.as_html().encode())
    write_file(page.with_suffix(".json"), fields.encode())
    shown = {
        each.member.number: each.member.case.name
        for section in report.sections
        for each in worst_mistakes(section)
    }
    # The report may be shared, so only this terminal learns which files its pictures came from.
    for number, name in sorted(shown.items()):
        print(f"Case {number} is {name}", file=sys.stderr)
    print(f"The report is {page}", file=sys.stderr)


def _run_folds(plugin: Plugin, args: argparse.Namespace) -> int:
    if not plugin.manifest.protocol:
        raise ThyroViewError(f"{plugin.name} has no paper's protocol to run.")
    if not args.out:
        raise ThyroViewError("--folds needs --out, where it keeps each finished fold.")
    require_training(exporting=False)
    job = TrainingJob(
        plugin.name,
        plugin.name,
        (args.data,),
        args.out,
        args.epochs,
        given_options=dict(args.option),
        limit=args.limit,
        classes=tuple(args.classes),
    )
    table = plugin.module(plugin.manifest.protocol).run(job)
    fields = json.dumps(asdict(table), indent=1)
    write_file(args.out / "folds.json", fields.encode())
    widths = [max(map(len, column)) for column in zip(table.columns, *table.rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (table.columns, *table.rows))
    print(fields if args.json else "\n".join([table.title, *lines, table.caption]))
    return 0
