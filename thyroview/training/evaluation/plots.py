"""The report's plots and pictures, as PNG files."""

import io
from collections.abc import Sequence

import cv2
import numpy as np
from matplotlib.figure import Figure

from thyroview.export.screenshot import encode_picture, screenshot
from thyroview.training.evaluation import metrics
from thyroview.training.evaluation.figures import Section
from thyroview.training.evaluation.observe import Observation

_TRUTH_COLOUR = (80, 230, 120)


def curves(sections: Sequence[Section]) -> bytes:
    """Return the ROC curves beside the calibration curves."""
    figure = Figure(figsize=(9, 4.6), layout="constrained")
    roc, calibration = figure.subplots(1, 2)
    for section in sections:
        name = section.subject.card.name.replace("$", r"\$")
        roc.plot(
            *metrics.roc_curve(section.truth, section.scores)[:2],
            label=f" {name}: AUC {section.figures['auc']}",
        )
        mean, share, counts = metrics.calibration(section.truth, section.scores)
        (line,) = calibration.plot(mean, share, linewidth=1)
        calibration.scatter(mean, share, 10 + 200 * counts / counts.sum(), color=line.get_color())
    roc.set(title="ROC", xlabel="1 − specificity", ylabel="Sensitivity")
    calibration.set(title="Calibration", xlabel="Mean score", ylabel="Share positive (dot size: cases)")
    for axes in (roc, calibration):
        axes.plot((0, 1), (0, 1), color="0.7", linestyle=":", zorder=0)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", frameon=False)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=110, metadata={"Software": None})
    return file.getvalue()


def mistake_picture(section: Section, mistake: Observation) -> bytes:
    """Return the de-identified frame as JPEG, with the model's answer and the true outlines in green."""
    case = mistake.member.case
    frame = case.load()
    given = None if mistake.region is None else case.regions[mistake.region].outline
    picture = np.array(screenshot(frame, section.subject.ask(frame, contour=given).findings))
    outlines = [region.outline.round().astype(np.int32) for region in case.regions]
    cv2.polylines(picture, outlines, True, _TRUTH_COLOUR, 1, cv2.LINE_AA)
    return encode_picture(picture, ".jpg")
