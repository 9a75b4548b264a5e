"""A plugin for the user's folder whose behaviour a test sets through a file beside it."""

from thyroview.analysis.card import DataCredit, LabelKind, ModelCard, Score, write_card
from thyroview.analysis.result import Cut

NODULE_BOX = (60, 50, 140, 110)

MANIFEST = """
name = "{name}"
title = "{title}"
interface = 1
modalities = ["{modality}"]
needs = "{needs}"
runs = "{runs}"
outlines = {outlines}
follows_cine = true

[options.shift]
type = "number"
title = "Shift"
minimum = -0.5
maximum = 0.5
step = 0.1

[options.rule]
type = "choice"
title = "Rule"
choices = ["keep", "flip"]
default = "keep"
"""

PLUGIN = f"""
import os
import time
from pathlib import Path

import numpy as np

from thyroview import geometry
from thyroview.analysis import panels
from thyroview.analysis.result import Result

HERE = Path(__file__).parent


def analyze(request, model):
    behaviour = (HERE / "behaviour").read_text()
    if behaviour == "raise":
        raise RuntimeError("<b>boom</b>")
    if behaviour == "die":
        os._exit(3)
    while (HERE / "behaviour").read_text() in ("wait", "hang"):
        if behaviour == "wait":
            request.progress(1, 4)
        time.sleep(0.01)
    if behaviour == "decline":
        return Result(declined="This is not a thyroid.")
    if behaviour == "nothing" and request.contour is None and not (request.box or request.point):
        return Result()
    score = model.card.settings["score"] + request.options.get("shift", 0)
    score = 1 - score if request.options["rule"] == "flip" else score
    contour = request.contour
    if contour is None:
        x, y = request.point or (0, 0)
        around = request.point and geometry.Box(x - 15, y - 10, x + 15, y + 10)
        contour = geometry.ellipse_points(around or request.box or geometry.Box(*{NODULE_BOX}))
    heat = geometry.contour_to_mask(contour, request.frame.grey.shape).astype(np.float32)
    samples = np.linspace(0, 1, 30) ** 2
    shown = (
        panels.PicturePanel("Spectrum", request.frame.grey[:64, :64].copy()),
        panels.TablePanel("Networks", ("Name", "Score"), (("<i>first</i>", "0.5"),)),
        panels.PlotPanel("Votes", "shift", "share", curves=(panels.Curve("votes", samples, samples[::-1]),)),
        panels.PlotPanel(
            "Shape", violins=(panels.Violin("benign", samples),), markers=(panels.Marker("this", y=0.4),)
        ),
        panels.OutlinePanel("Margin", contour, np.linspace(0, 1, len(contour)), patch_size=20),
    )
    details = dict(contour=contour, heatmap=heat, seen=request.frame.grey[:32, :32].copy(), panels=shown)
    if model.card.settings["whole_frame"]:
        details["contour"] = None
    elif request.series:
        details |= dict(frame_index=2, sections=dict.fromkeys((1, 2, 3), contour), spread=(score - 0.05, score))
    return Result([model.finding(score, **details)])
"""


def card_for(plugin, name, score, whole_frame=False):
    return ModelCard(
        plugin=plugin,
        name=name,
        classes=("benign", "malignant"),
        label_kind=LabelKind.SUPPLIED,
        settings={"score": score, "whole_frame": whole_frame},
        low=Cut(0.3, 0.96, 0.71),
        high=Cut(0.7, 0.82, 0.93),
        measured_on="the probe set",
        data=(DataCredit(name="Probe set", credit="Made up by the tests", cases=10),),
        scores=(Score(name="AUC", value=0.875, interval=(0.8, 0.9)),),
    )


class Probe:
    def __init__(self, home, name, score, *, automatic=False, whole_frame=False, ct=False):
        self.folder = home / "plugins" / name
        self.folder.mkdir(parents=True)
        runs = "automatically" if automatic else "on request"
        reads = {"modality": "CT", "needs": "series"} if ct else {"modality": "US", "needs": "frame"}
        outlines = str(automatic or ct).lower()
        manifest = MANIFEST.format(name=name, title=name.title(), runs=runs, outlines=outlines, **reads)
        (self.folder / "manifest.toml").write_text(manifest)
        (self.folder / "plugin.py").write_text(PLUGIN)
        write_card(self.folder / "model", card_for(name, f"{name} model", score, whole_frame))
        self.behave("answer")

    def behave(self, behaviour):
        """One of answer, nothing, decline, raise, die, hang, and wait (which reports progress)."""
        draft = self.folder / "draft"
        draft.write_text(behaviour)
        draft.replace(self.folder / "behaviour")
