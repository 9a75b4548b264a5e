"""What a report says. The PDF and the text for the clipboard print the same words."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, field

from thyroview.export.report_images import KeyImage, key_images
from thyroview.findings.answer import Answer
from thyroview.findings.exam import Axes, Exam
from thyroview.findings.reading import Reader
from thyroview.findings.sizes import describe_volume
from thyroview.findings.summary import INCIDENTAL_RULE, NoduleSummary, Summary, summarize
from thyroview.imaging.series import Series
from thyroview.render.scene import NOTICE

MODEL_HEADING = "Model output (not part of the assessment)"
FOOTER = f"{NOTICE}. No radiologist has checked its guideline tables."


@dataclass(frozen=True)
class NoduleRow:
    title: str
    location: str
    size: str
    findings: tuple[str, ...]
    categories: tuple[str, ...]
    """The exam's chosen system first."""
    advice: str


@dataclass(frozen=True, eq=False)
class Report:
    """It keeps the patient's identity, and holds nothing that the clinician has not accepted."""

    summary: Summary
    answers: tuple[tuple[str, Answer], ...]
    """Each after the name of what it is about."""
    images: tuple[KeyImage, ...] = ()
    undecided: int = 0
    """How many models' answers were left out for not being accepted."""
    printed_on: datetime.date = field(default_factory=datetime.date.today)

    @property
    def title(self) -> str:
        return "Thyroid findings on CT" if self.summary.exam.modality == "CT" else "Thyroid ultrasound report"

    @property
    def header(self) -> list[tuple[str, str]]:
        exam = self.summary.exam
        person, age = exam.patient, "" if exam.age is None else f"{exam.age} y"
        return [
            ("Patient", person.name or "not recorded"),
            ("ID", person.id or "not recorded"),
            ("Born", str(person.birth_date or "not recorded")),
            ("Age, sex", ", ".join(filter(None, [age, person.sex])) or "not recorded"),
            ("Exam date", str(exam.date or "not recorded")),
        ]

    @property
    def gland(self) -> list[tuple[str, str]]:
        exam = self.summary.exam
        rows = [
            ("Indication", exam.indication),
            ("Right lobe", _lobe(exam.right_lobe)),
            ("Left lobe", _lobe(exam.left_lobe)),
            ("Isthmus", f"{exam.isthmus_mm:.1f} mm" if exam.isthmus_mm else ""),
            ("Neck nodes", self.summary.nodes),
            ("Clinical risk factors", _yes_no(exam.clinical_risk)),
            ("Limited life expectancy", _yes_no(exam.limited_life_expectancy)),
        ]
        return [(name, value) for name, value in rows if value]

    @property
    def nodules(self) -> list[NoduleRow]:
        return [_row(each, self.summary.exam) for each in self.summary.nodules]

    @property
    def impression(self) -> str:
        outdated = "\n(Written before the findings last changed.)" if self.summary.impression_outdated else ""
        return self.summary.impression + outdated

    @property
    def open_points(self) -> list[str]:
        """What the clinician should see to before signing."""
        points = [] if self.summary.exam.patient.name else ["No patient is named."]
        for each in self.summary.nodules:
            gaps = {
                "side not set": each.nodule.side is None,
                "an axis is not measured": each.sizes.provisional,
                "worksheet incomplete": any(category.pending for category in each.categories.values()),
                "reconsider the composition": bool(each.doubt),
                "your advice predates a change": each.advice_outdated,
            }
            if any(gaps.values()):
                points.append(f"{each.nodule.title}: {', '.join(gap for gap in gaps if gaps[gap])}.")
        if self.summary.exam.age is None:
            points.append("The patient’s age is not recorded.")
        if any(image.picture is None for image in self.images):
            points.append("A key image’s file has moved: open it again.")
        if self.undecided:
            points.append(f"Models’ answers left out as not accepted: {self.undecided}.")
        return points

    @property
    def model_output(self) -> list[str]:
        """One line an answer, then each model's caveat once."""
        lines, caveats = [], {}
        for subject, answer in self.answers:
            finding, stamp = answer.finding, answer.finding.stamp
            lines.append(f"{subject}: {finding.verdict}, score {finding.score:.2f} ({stamp.name}).")
            unvalidated = "" if stamp.site_validated else "Not evaluated on this site's cases."
            caveats[stamp.name] = " ".join(filter(None, [stamp.caveat, unvalidated]))
        lines += [f"{name}: {caveat}" for name, caveat in caveats.items() if caveat]
        if lines:
            lines.append("A score is not the patient's risk, and never cancels a guideline's FNA.")
        return list(dict.fromkeys(lines))


def build_report(casebook: Reader, exam: Exam, opened: Sequence[Series] = ()) -> Report:
    """Gather an exam's report. Key images come from `opened`, or else from where they were last seen."""
    summary = summarize(casebook, exam)
    answers = [
        (each.nodule.title + _view(casebook, answer), answer)
        for each in summary.nodules
        for answer in casebook.answers(each.nodule.id)
    ]
    whole_frames = "+outline_id IS NULL AND frame_key IN (SELECT id FROM images WHERE exam_id = ?)"
    answers += [("Whole image", answer) for answer in casebook.store.select(Answer, whole_frames, exam.id)]
    reportable = tuple((subject, answer) for subject, answer in answers if answer.reportable)
    undecided = sum(not answer.accepted for _, answer in answers)
    return Report(summary, reportable, key_images(casebook, summary, opened), undecided)


def report_text(report: Report) -> str:
    blocks = [[report.title.upper(), *(f"{name}: {value}" for name, value in report.header)]]
    blocks.append([f"{name}: {value}" for name, value in report.gland])
    for row in report.nodules:
        details = [f"Size: {row.size}", *row.findings, *row.categories, f"Advice: {row.advice}"]
        blocks.append([f"{row.title}, {row.location}", *(f"  {line}" for line in details)])
    blocks.append(["IMPRESSION", report.impression])
    if report.model_output:
        blocks.append([MODEL_HEADING.upper(), *report.model_output])
    blocks.append(
        [f"Reported by: {report.summary.exam.author or 'not recorded'}, {report.printed_on}", FOOTER]
    )
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"


def _view(casebook: Reader, answer: Answer) -> str:
    outlines = casebook.on_frame(answer.frame_key).outlines
    return "".join(f", {each.plane}" for each in outlines if each.id == answer.outline_id and each.plane)


def _yes_no(answer: bool | None) -> str:
    return "" if answer is None else "yes" if answer else "no"


def _lobe(axes: Axes) -> str:
    if not any(axes.values):
        return ""
    return axes.describe() + ("" if axes.volume_ml is None else f", {describe_volume(axes.volume_ml)}")


def _row(each: NoduleSummary, exam: Exam) -> NoduleRow:
    nodule, solid = each.nodule, each.sizes.solid
    features = each.visit.worksheet.describe() if each.categories else ""
    findings = [
        features and f"{features[0].upper()}{features[1:]}.",
        f"Attenuation {solid.density.describe()}." if solid and solid.density else "",
        "" if nodule.invasive is None else f"Local invasion: {_yes_no(nodule.invasive)}.",
        each.doubt,
        *(comparison.describe() for comparison in each.comparisons),
        *each.pathology,
    ]
    systems = sorted(each.categories, key=lambda system: system is not exam.system)
    categories = [each.categories[system].describe() for system in systems] or [INCIDENTAL_RULE]
    advice = each.advice_text
    if each.advice_outdated:
        advice += f" (Written before the findings last changed. The guideline now: {each.guideline.text})"
    location = nodule.location or "side not set"
    return NoduleRow(
        nodule.title,
        location,
        each.sizes.describe(),
        tuple(filter(None, findings)),
        tuple(categories),
        advice,
    )
