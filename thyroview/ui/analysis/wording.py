"""The sentences that go with a model's answer. None of them may say more than was measured."""

from collections.abc import Mapping

from thyroview.analysis.result import Band, Cut, Finding, Result, Stamp

NOTHING_FOUND = "The model proposes no nodule here. That does not rule one out."
WHOLE_FRAME = "About the whole frame, not about one nodule."


def remark(result: Result) -> str:
    """Return what a search has to say besides its findings."""
    if result.declined:
        return no_answer(result)
    return result.note if result.findings else result.note or NOTHING_FOUND


def no_answer(result: Result) -> str:
    return f"No answer: {result.declined or result.note or 'the model gave no score for this.'}"


def evidence(finding: Finding) -> str:
    """Return the measured sensitivity and specificity of the cut behind the band, and their data."""
    stamp = finding.stamp
    cuts = {"low": stamp.low, "high": stamp.high}
    if finding.band is not Band.INDETERMINATE:
        cuts = {finding.band.value: cuts[finding.band.value]}
    figures = [f"{name.capitalize()} cut {_figures(cut)}." for name, cut in cuts.items() if _is_measured(cut)]
    if not figures:
        return "The sensitivity and specificity of this model have not been measured."
    return " ".join([*figures, f"Measured on {stamp.measured_on.rstrip('.') or 'unnamed data'}."])


def cautions(finding: Finding) -> str:
    stamp = finding.stamp
    said = []
    beyond_cuts = finding.score < stamp.low.threshold or stamp.high.threshold <= finding.score < 1
    if finding.band is Band.INDETERMINATE and beyond_cuts:
        said.append("The answer flips on a small change of outline or frame.")
    said.append("A score is not this patient’s risk.")
    if not stamp.site_validated:
        said.append("Not yet evaluated on this site’s cases.")
    if finding.band is Band.LOW and stamp.speaks_of_malignancy:
        said.append("Low suspicion never cancels a guideline’s FNA.")
    return " ".join(said)


def accuracy(stamp: Stamp) -> str:
    return "AUC not measured" if stamp.auc is None else f"AUC {stamp.auc:.3f}"


def agreement(findings: Mapping[str, Finding]) -> tuple[bool, str]:
    """Compare answers, given by their plugins' titles. Return whether any conflict, and a sentence.

    Only models that tell the same two classes apart can agree or disagree.
    """
    questions: dict[tuple[str, ...], dict[str, Finding]] = {}
    for title, finding in findings.items():
        questions.setdefault(tuple(name.casefold() for name in finding.stamp.classes), {})[title] = finding
    conflict, sentences = False, []
    for answers in (each for each in questions.values() if len(each) > 1):
        verdicts: dict[str, list[str]] = {}
        for title, finding in answers.items():
            verdicts.setdefault(finding.verdict.lower(), []).append(title)
        sides = "; ".join(f"{verdict} from {', '.join(titles)}" for verdict, titles in verdicts.items())
        if len(verdicts) == 1:
            sentences.append(f"{len(answers)} models agree: {next(iter(verdicts))}.")
        else:
            conflict = True
            opposed = {Band.LOW, Band.HIGH} <= {finding.band for finding in answers.values()}
            sentences.append(f"The models {'contradict each other' if opposed else 'disagree'}: {sides}.")
    if len(questions) > 1:
        sentences.append("Models that were taught different classes are not compared.")
    return conflict, " ".join(sentences)


def _is_measured(cut: Cut) -> bool:
    return cut.sensitivity is not None and cut.specificity is not None


def _figures(cut: Cut) -> str:
    return f"{cut.threshold:.2f}: sensitivity {cut.sensitivity:.0%}, specificity {cut.specificity:.0%}"
