"""A study's results as tables, a plot, one self-contained page, CSV and JSON."""

import base64
import io
from collections.abc import Iterator
from dataclasses import asdict
from html import escape
from pathlib import Path
from typing import NamedTuple

import numpy as np

from thyroview.export.files import write_file
from thyroview.export.table import csv_bytes
from thyroview.reader_study.results import Comparison, Performance, Results, results
from thyroview.reader_study.sitting import readings
from thyroview.reader_study.study import FORMAT, Study
from thyroview.render.scene import NOTICE

_UNAIDED, _AIDED, _MODEL = "#8a94a3", "#14907f", "#7a4bc2"
_STYLE = """
body { font: 14px/1.5 system-ui, sans-serif; max-width: 1040px; margin: 2em auto } img { width: 100% }
table { border-collapse: collapse; width: 100%; margin-bottom: 2em }
th, td { text-align: left; padding: .2em .5em; border-bottom: 1px solid #ddd }
"""
_HOW = (
    "Recall, precision and F1 are means over the two classes. A group's figures pool its readers' answers.",
    "p is from an exact two-sided test that flips the sign of each case's gain, which for one reader is "
    "McNemar's. It and the 95% interval (a bootstrap over cases) hold for these readers, not for readers in "
    "general, and are not corrected for the number of rows.",
    "The answer with help always came second, so its gain includes that of a second look.",
)


class Table(NamedTuple):
    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]


def figures(performance: Performance) -> dict[str, float]:
    counts = performance.counts
    return {
        "Accuracy": counts.accuracy,
        "Recall": performance.recall,
        "Precision": performance.precision,
        "F1": performance.f1,
        "Sensitivity": counts.sensitivity,
        "Specificity": counts.specificity,
    }


def _who(found: Results) -> list[tuple[str, Comparison]]:
    groups = [
        (f"{each.name} ({each.readers} reader{'s' * (each.readers > 1)})", each) for each in found.groups
    ]
    return groups + [(f"{each.name} ({each.group})", each) for each in found.readers]


def tables(found: Results) -> tuple[Table, Table]:
    def line(name: str, help_given: str, performance: Performance) -> tuple[str, ...]:
        counts, seconds = performance.counts, performance.median_seconds
        shares = (f"{100 * value:.2f}" for value in figures(performance).values())
        tally = f"{counts.tp} / {counts.fn} / {counts.fp} / {counts.tn}"
        return name, help_given, *shares, tally, "" if seconds is None else f"{seconds:.1f}"

    def test(name: str, each: Comparison) -> tuple[str, ...]:
        low_high = " to ".join(f"{100 * end:+.1f}" for end in each.gain.interval or ())
        p = "< 0.001" if each.p_value < 0.001 else f"{each.p_value:.3f}"
        return (
            name,
            str(each.corrected),
            str(each.misled),
            f"{100 * each.gain.value:+.2f}",
            low_high or "–",
            p,
        )

    rows = [
        row
        for name, each in _who(found)
        for row in (line(name, "without", each.unaided), line("", "with", each.aided))
    ]
    return (
        Table(
            "Without help, with help, and the model alone (%)",
            ("Who", "Help", *figures(found.model), "TP / FN / FP / TN", "Median s"),
            (line("Model alone", "", found.model), *rows),
        ),
        Table(
            "Did help change accuracy?",
            ("Who", "Corrected", "Misled", "Gain, points", "95% interval", "p"),
            tuple(test(name, each) for name, each in _who(found)),
        ),
    )


def summary(found: Results) -> Iterator[str]:
    design, (negative, positive) = found.design, found.design.model.classes
    yield (
        f"{design.count} cases: {design.count - found.positives} {negative} and {found.positives} {positive}, "
        f"the positive class. The model is {design.model.name}. {design.model.caveat}"
    ).strip()
    for reading in found.unfinished:
        yield f"{reading.reader} has read {reading.cases_done} of {design.count} cases, and is not counted."


def notes(found: Results) -> tuple[str, ...]:
    return *found.design.notes, *_HOW


def plot(found: Results) -> bytes:
    """Return a PNG: each group's accuracy as bars, and each reader's move in sensitivity and specificity."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4.4), layout="constrained")
    bars, moves = figure.subplots(1, 2, width_ratios=(3, 2))
    places, width = np.arange(len(found.groups)), 0.36
    for shift, name, colour, sides in (
        (-width / 2, "Without help", _UNAIDED, [each.unaided for each in found.groups]),
        (width / 2, "With help", _AIDED, [each.aided for each in found.groups]),
    ):
        heights = [100 * side.counts.accuracy for side in sides]
        bars.bar_label(bars.bar(places + shift, heights, width, color=colour, label=name), fmt="%.1f")
    alone = 100 * found.model.counts.accuracy
    bars.bar_label(bars.bar([len(places)], [alone], width, color=_MODEL, label="Model alone"), fmt="%.1f")
    bars.set_xticks(
        [*places, len(places)], [*(each.name for each in found.groups), "Model"], parse_math=False
    )
    bars.set(title="By experience group", ylabel="Accuracy, %", ylim=(0, 106))
    for each in found.readers:
        before, after = _operating_point(each.unaided), _operating_point(each.aided)
        moves.annotate("", after, before, arrowprops={"arrowstyle": "->", "color": _UNAIDED})
        moves.scatter(*zip(before, after, strict=True), color=[_UNAIDED, _AIDED], zorder=3)
        moves.annotate(each.name, before, (5, -10), textcoords="offset points", fontsize=8, parse_math=False)
    moves.scatter(*_operating_point(found.model), color=_MODEL, marker="D", zorder=4)
    moves.plot((0, 100), (0, 100), color="0.8", linestyle=":", zorder=0)
    moves.set(
        title="By reader",
        xlabel="100 − specificity, %",
        ylabel="Sensitivity, %",
        xlim=(-3, 103),
        ylim=(-3, 106),
    )
    for axes in (bars, moves):
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=150, metadata={"Software": None})
    return file.getvalue()


def _operating_point(performance: Performance) -> tuple[float, float]:
    return 100 - 100 * performance.counts.specificity, 100 * performance.counts.sensitivity


def as_text(found: Results) -> str:
    lines = list(summary(found))
    for table in tables(found):
        widths = [max(map(len, column)) for column in zip(table.columns, *table.rows, strict=True)]
        lines += ["", table.title]
        lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in (table.columns, *table.rows)]
    return "\n".join([*lines, "", *notes(found)])


def as_json(found: Results) -> dict[str, object]:
    def performance(each: Performance) -> dict[str, object]:
        return {name.lower(): value for name, value in figures(each).items()} | asdict(each)

    def comparison(each: Comparison) -> dict[str, object]:
        return asdict(each) | {"unaided": performance(each.unaided), "aided": performance(each.aided)}

    return {
        "format": FORMAT,
        "cases": found.design.count,
        "positives": found.positives,
        "classes": found.design.model.classes,
        "model": {"name": found.design.model.name} | performance(found.model),
        "groups": [comparison(each) for each in found.groups],
        "readers": [comparison(each) for each in found.readers],
        "unfinished": [each.reader for each in found.unfinished],
        "notes": notes(found),
    }


def as_html(found: Results, png: bytes) -> str:
    def cells(tag: str, row: tuple[str, ...]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row) + "</tr>"

    parts = ['<!doctype html><html lang="en"><meta charset="utf-8"><title>Reader study</title>']
    parts += [
        f"<style>{_STYLE}</style><h1>Reader study</h1>",
        *(f"<p>{escape(line)}</p>" for line in summary(found)),
    ]
    parts.append(
        f'<img alt="Accuracy by group, and by reader" src="data:image/png;base64,{base64.b64encode(png).decode()}">'
    )
    for table in tables(found):
        parts += [
            f"<h2>{table.title}</h2><table>",
            cells("th", table.columns),
            *(cells("td", row) for row in table.rows),
            "</table>",
        ]
    return "\n".join([*parts, *(f"<p>{escape(line)}</p>" for line in (*notes(found), f"{NOTICE}."))])


def answers_csv(study: Study) -> bytes:
    """Return one row for each finished reader and case."""
    truth, classes = study.truth(), study.design.model.classes
    header = (
        "reader",
        "group",
        "case",
        "place_in_order",
        "truth",
        "model",
        "unaided",
        "unaided_s",
        "aided",
        "aided_s",
    )
    rows = []
    for reading in filter(lambda each: each.finished, readings(study).values()):
        for place, index in enumerate(reading.order):
            first, second = reading.replies[2 * place : 2 * place + 2]
            known = classes[truth.positive[index]], classes[truth.model_positive[index]]
            said = classes[first.positive], first.seconds, classes[second.positive], second.seconds
            rows.append((reading.reader, reading.group, index + 1, place + 1, *known, *said))
    return csv_bytes(header, rows)


def save(study: Study, folder: Path) -> Path:
    """Write the page, the plot and every answer, over no earlier file. Return the page."""
    found = results(study)
    png = plot(found)
    page = write_file(folder / "reader-study.html", as_html(found, png).encode())
    write_file(page.with_suffix(".png"), png)
    write_file(page.with_suffix(".csv"), answers_csv(study))
    return page
