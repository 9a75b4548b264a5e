"""An evaluation as JSON, as text and as one HTML page. None holds a path, a file's name or an identity."""

import base64
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from html import escape

from thyroview import __version__
from thyroview.training.evaluation.cohort import Cohort
from thyroview.training.evaluation.figures import TITLES, Section
from thyroview.training.evaluation.observe import Mode, Observation

REPORT_FORMAT = 1
WORST = 6
_MEANING = {
    Mode.OUTLINE: "The model is given each true outline, or the ellipse in a true box.",
    Mode.UNAIDED: "The model is given the frame. Its first finding counts, and finding nothing scores 0.",
    Mode.BOX: "The model outlines what is in the true box, loosened by 0 to 25% on each side.",
}
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1040px; margin: 2em auto; padding: 0 1em; color: #1c2330 }
h2 { margin-top: 2em; border-bottom: 1px solid #ccd2dc } img { max-width: 100% }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .25em 1.5em .25em 0; border-bottom: 1px solid #e6e9ef }
.warning { background: #fff3cd; padding: .6em 1em } figure { margin: 0 } figcaption { font-size: 13px }
.pictures { display: grid; grid-template-columns: repeat(auto-fill, minmax(320px, 1fr)); gap: 1em }
"""


def worst_mistakes(section: Section) -> list[Observation]:
    """Return the wrong labels that the model was surest of; without labels, its worst outlines."""
    threshold = section.subject.card.threshold
    wrong = [each for each in section.labelled if (each.score >= threshold) != each.truth]
    if section.labelled or section.mode is Mode.BOX:
        return sorted(wrong, key=lambda each: -abs(each.score - bool(each.truth)))[:WORST]
    missed = [each for each in section.answered if each.found is False]
    return sorted(missed, key=lambda each: each.outline.dice if each.outline else 0)[:WORST]


@dataclass(frozen=True)
class Report:
    cohort: Cohort
    sections: Sequence[Section]

    def as_json(self) -> dict[str, object]:
        dataset, members = self.cohort.dataset, self.cohort.members
        return {
            "format": REPORT_FORMAT,
            "thyroview": __version__,
            "data": {
                "name": dataset.name,
                "credit": dataset.credit,
                "labels": dataset.label_kind.value,
                "images": len(members),
                "patients": len({member.patient for member in members}),
                "left_out": self.cohort.left_out,
                "trained_on_but_included": self.cohort.seen_included,
            },
            "warnings": self._warnings(),
            "results": [_section_fields(section) for section in self.sections],
        }

    def as_text(self) -> str:
        lines = [*self._data_lines(), *self._warnings()]
        for section in self.sections:
            lines += ["", f"{section.subject.card.name}, {section.mode}: {_coverage(section)}"]
            lines += [f"  {TITLES[name]:52} {figure}" for name, figure in section.figures.items()]
        return "\n".join(lines)

    def as_html(self) -> str:
        parts = [
            '<!doctype html><html lang="en"><meta charset="utf-8"><title>ThyroView evaluation</title>',
            f"<style>{_STYLE}</style><h1>Evaluation</h1>",
            *(_tag("p", line) for line in self._data_lines()),
            *(f'<p class="warning">{escape(warning)}</p>' for warning in self._warnings()),
            _tag(
                "p",
                "Brackets hold 95% intervals, from drawing whole patients. A score is not a patient's risk.",
            ),
        ]
        for mode in Mode:
            if compared := [section for section in self.sections if section.mode is mode]:
                parts += [_tag("h2", mode.capitalize()), _tag("p", _MEANING[mode]), *_comparison(compared)]
                parts += (part for section in compared for part in _details(section))
        parts.append(_tag("p", f"ThyroView {__version__}. Research software, not a medical device."))
        return "\n".join([*parts, "</html>"])

    def _data_lines(self) -> list[str]:
        dataset, members = self.cohort.dataset, self.cohort.members
        patients = len({member.patient for member in members})
        return [
            f"{dataset.name}: {len(members)} images of {patients} patients; labels: {dataset.label_kind}.",
            *filter(None, [dataset.credit]),
            *(f"Left out, {count}: {cause}." for cause, count in self.cohort.left_out.items()),
        ]

    def _warnings(self) -> list[str]:
        warnings = []
        if self.cohort.seen_included:
            warnings.append(
                f"A model was trained on {self.cohort.seen_included} of these images, so its figures flatter it."
            )
        for subject in dict.fromkeys(section.subject for section in self.sections):
            card = subject.card
            if card.caveat:
                warnings.append(f"{card.name}: {card.caveat}.")
            if card.networks and not card.fingerprints:
                warnings.append(
                    f"{card.name} does not say which images it was trained on, so none could be left out."
                )
            if subject.classes is None and self.cohort.dataset.classes:
                warnings.append(
                    f"{card.name} has other classes than the data, so only its outlines are scored."
                )
            elif subject.classes == ("0", "1") != card.classes:
                warnings.append(f"The label 0 is read as {card.classes[0]}, and 1 as {card.classes[1]}.")
        return warnings


def _section_fields(section: Section) -> dict[str, object]:
    card = section.subject.card
    return {
        "plugin": card.plugin,
        "model": card.name,
        "options": dict(section.subject.options),
        "mode": section.mode.value,
        "classes": card.classes,
        "thresholds": {"label": card.threshold, "low": card.low.threshold, "high": card.high.threshold},
        "asked": section.asked,
        "answered": len(section.answered),
        "labelled": len(section.labelled),
        "declined": section.declined,
        "nothing_found": section.nothing_found,
        "confusion": asdict(section.confusion) if section.labelled else None,
        "figures": {name: asdict(figure) for name, figure in section.figures.items()},
        "worst_cases": [each.member.number for each in worst_mistakes(section)],
        "cases": [
            {
                "case": each.member.number,
                "patient": each.member.patient,
                "truth": each.truth,
                "score": each.score,
            }
            | {"band": each.band, "found": each.found, "dice": each.outline and each.outline.dice}
            for each in section.answered
        ],
    }


def _coverage(section: Section) -> str:
    declined = sum(section.declined.values())
    by_others = section.asked - declined - len(section.answered)
    counts = {
        "without a class": len(section.answered) - len(section.labelled) if section.labelled else 0,
        "declined": declined,
        "declined by another model": by_others,
        "with nothing found": section.nothing_found,
    }
    rest = "".join(f", {count} {what}" for what, count in counts.items() if count)
    return f"{len(section.answered)} of {section.asked} answered{rest}"


def _tag(name: str, text: object) -> str:
    return f"<{name}>{escape(str(text))}</{name}>"


def _table(header: Iterable[object], rows: Iterable[Iterable[object]]) -> str:
    lines = [[_tag("th", cell) for cell in header], *([_tag("td", cell) for cell in row] for row in rows)]
    return "<table>" + "".join(f"<tr>{''.join(line)}</tr>" for line in lines) + "</table>"


def _image(content: bytes, kind: str, description: str) -> str:
    return f'<img alt="{escape(description)}" src="data:image/{kind};base64,{base64.b64encode(content).decode()}">'


def _comparison(sections: Sequence[Section]) -> Iterator[str]:
    from thyroview.training.evaluation.plots import curves

    rows: list[Sequence[object]] = [("Cases", *map(_coverage, sections))]
    for name, title in TITLES.items():
        if any(name in section.figures for section in sections):
            rows.append((title, *(section.figures.get(name, "") for section in sections)))
    yield _table(("", *(section.subject.card.name for section in sections)), rows)
    if ranked := [section for section in sections if "auc" in section.figures]:
        yield _image(curves(ranked), "png", "ROC and calibration curves")


def _details(section: Section) -> Iterator[str]:
    from thyroview.training.evaluation.plots import mistake_picture

    card, counts, mistakes = section.subject.card, section.confusion, worst_mistakes(section)
    if section.labelled or section.declined or mistakes:
        yield _tag("h3", card.name)
    if section.labelled:
        negative, positive = card.classes
        header = (f"Confusion matrix at {card.threshold:.3g}", f"Called {negative}", f"Called {positive}")
        yield _table(
            header, [(f"Truly {negative}", counts.tn, counts.fp), (f"Truly {positive}", counts.fn, counts.tp)]
        )
    if section.declined:
        yield _table(("Declined because", "Cases"), section.declined.items())
    if mistakes:
        yield _tag("p", "The worst mistakes. True outlines are green.") + '<div class="pictures">'
        for each in mistakes:
            truth = "" if each.truth is None else f"truly {card.classes[each.truth]}, "
            caption = f"Case {each.member.number}: {truth}" + (
                f"score {each.score:.2f}" if each.findings else "nothing found"
            )
            picture = _image(mistake_picture(section, each), "jpeg", caption)
            yield f"<figure>{picture}{_tag('figcaption', caption)}</figure>"
        yield "</div>"
