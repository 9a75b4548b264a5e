"""Learning from planted nodules, with real patients kept back to report on."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from typing import Generic, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from thyroview.analysis.card import DataCredit, LabelKind, ModelCard, Score, write_card
from thyroview.analysis.run import analyze
from thyroview.geometry import Points, mask_to_contours
from thyroview.imaging.series import Series
from thyroview.simulation.ct.nodules import Margin
from thyroview.training.augment import other_tone
from thyroview.training.data.case import DataError
from thyroview.training.data.fingerprints import fingerprint
from thyroview.training.evaluation import metrics
from thyroview.training.finish import card_score
from thyroview.training.fit import Network, Sample, Samples, predict
from thyroview.training.job import TrainingJob
from thyroview_plugins.nodule_ct.close_up import Tracer, trace
from thyroview_plugins.nodule_ct.components import on_canvas
from thyroview_plugins.nodule_ct.sections import Grey, Settings, Values
from thyroview_plugins.nodule_ct.training.close_ups import close_up_sample, rough_close_up, traceable
from thyroview_plugins.nodule_ct.training.lesson import any_view
from thyroview_plugins.nodule_ct.training.planted import Planter, real_backgrounds
from thyroview_plugins.nodule_ct.training.trials import Trial, planted_trials

CAVEAT = "trained on simulated nodules"
_SAMPLES_TO_CHECK = 384
_NECKS = 600
_TRIALS_FOR_CUTS, _TRIALS_TO_REPORT = 120, 150
Made = TypeVar("Made")


@dataclass(frozen=True)
class _Bank(Generic[Made]):
    """Samples that are made at first use and kept: planting takes longer than a training step."""

    count: int
    get: Callable[[int], Made]


def _section(planter: Planter, rng: np.random.Generator) -> tuple[Grey, Grey]:
    """Return three slices, and the middle one's mask as packed bits."""
    planted = planter.draw(rng)
    mask = np.zeros(planted.image.shape[:2], bool)
    for _, own in planted.nodules:
        mask |= own
    return planted.image, np.packbits(mask, axis=1)


def _nodule(tracer: Tracer, planter: Planter, rng: np.random.Generator) -> tuple[Grey, Points, Margin]:
    """Return a nodule as the tracer outlines it. A true outline gives the class away, and is not there in use."""
    planted = planter.draw_one(rng)
    nodule, mask = planted.nodules[0]
    outline = trace(planted.image, rough_close_up(mask.view(np.uint8), planter.pixel_mm, rng), tracer)
    return (
        planted.image[..., 1].copy(),
        mask_to_contours(mask)[0] if outline is None else outline,
        nodule.margin,
    )


class SimulatedLesson:
    """The last patient is kept out of training, unless there is only one."""

    segmenter_epochs = 6
    classifier_epochs = 3

    def __init__(self, job: TrainingJob, scans: Sequence[Series], settings: Settings, sections: int) -> None:
        self._job, self._sections = job, sections
        self._tracing = threading.Lock()  # samples are drawn on several threads
        self.settings = replace(settings, neighbours=True, outline_level=0.7, traced=True)
        necks = [(scan, backgrounds) for scan in scans if (backgrounds := real_backgrounds(scan, settings))]
        if not necks:
            raise DataError("None of these CT series passes through the neck.")
        last = necks[-1][0]
        kept_back = [pair for pair in necks if pair[0] is last or pair[0].patient.id == last.patient.id != ""]
        learnt = [pair for pair in necks if pair not in kept_back]
        if not learnt:
            learnt, kept_back = kept_back, []
        job.say(f"{len(learnt)} series to plant nodules in, {len(kept_back)} to report on")
        self._learnt, self._kept_back = [scan for scan, _ in learnt], [scan for scan, _ in kept_back]
        job.claim_checkpoints(" ".join(scan.uid for scan in self._learnt))
        count = min(job.limit or _NECKS, _NECKS)
        unseen = range(0) if kept_back else range(_NECKS, _NECKS + 50)
        self._planters = {
            False: Planter([backgrounds for _, backgrounds in learnt], range(count), self.settings),
            True: Planter([backgrounds for _, backgrounds in kept_back], unseen, self.settings),
        }

    def _bank(
        self, held_out: bool, size: int, make: Callable[[Planter, np.random.Generator], Made]
    ) -> _Bank[Made]:
        count = self._job.limit or (_SAMPLES_TO_CHECK if held_out else size)
        planter = self._planters[held_out]
        return _Bank(
            count, cache(lambda index: make(planter, np.random.default_rng((self._job.seed, index))))
        )

    def sections(self, held_out: bool) -> Samples:
        bank = self._bank(held_out, self._sections, _section)

        def draw(index: int, rng: np.random.Generator) -> Sample:
            image, packed = bank.get(index)
            mask = np.unpackbits(packed, axis=1)
            if not held_out:
                shift, flip = rng.integers(-5, 6, 2), int(rng.integers(2))
                move = np.array(
                    [[1 - 2 * flip, 0, flip * (len(mask) - 1) + shift[0]], [0, 1, shift[1]]], float
                )
                image, mask = (
                    np.asarray(
                        cv2.warpAffine(x, move, mask.shape, None, cv2.INTER_NEAREST, cv2.BORDER_REFLECT),
                        np.uint8,
                    )
                    for x in (other_tone(image, rng, 0.25), mask)
                )
            return (image,), (mask[..., None],)

        return Samples(bank.count, draw)

    def close_ups(self) -> Samples:
        bank, pixel_mm = self._bank(False, self._sections, traceable), self._planters[False].pixel_mm
        return Samples(bank.count, lambda index, rng: close_up_sample(*bank.get(index), pixel_mm, rng))

    def canvases(self, held_out: bool, tracer: Network | None) -> Samples:
        def logits(close_ups: Values) -> Values:
            with self._tracing:
                return predict(tracer, [close_ups])[0]

        bank = self._bank(held_out, self._sections // 2, partial(_nodule, logits))

        def draw(index: int, rng: np.random.Generator) -> Sample:
            grey, outline, margin = bank.get(index)
            canvas = on_canvas(grey, outline)
            canvas = canvas if held_out else any_view(canvas, rng)
            return (canvas[..., None],), (np.array([margin is Margin.IRREGULAR]),)

        return Samples(bank.count, draw)

    def finish(self, name: str, notes: tuple[str, ...]) -> ModelCard:
        slices = [frame for scan in self._learnt for frame in scan]
        card = ModelCard(
            plugin=self._job.plugin,
            recipe=self._job.recipe,
            name=name,
            classes=(Margin.SMOOTH, Margin.IRREGULAR),
            label_kind=LabelKind.SIMULATED,
            caveat=CAVEAT,
            settings=asdict(self.settings),
            threshold=0.5,
            screened=False,
            data=(
                DataCredit(name="CT slices with planted nodules", cases=len(slices)),
                DataCredit(name="Simulated necks", cases=min(self._job.limit or _NECKS, _NECKS)),
            ),
            command=self._job.command,
            notes=notes,
            fingerprints=tuple(sorted({fingerprint(frame) for frame in slices})),
        )
        card = write_card(self._job.out, card)
        low, high = metrics.fit_cuts(*_labels(self._trials(self._learnt, _TRIALS_FOR_CUTS)))
        card = card.changed(low=low, high=high)
        if trials := self._trials(self._kept_back, _TRIALS_TO_REPORT):
            card = self._with_figures(card, trials)
        return write_card(self._job.out, card)

    def _trials(self, scans: Sequence[Series], count: int) -> list[tuple[Margin, Trial]]:
        each = -(-min(self._job.limit or count, count) // max(len(scans), 1))
        trials = (
            trial for scan in scans for trial in planted_trials(scan, each, self._job.out, self._job.seed)
        )
        return list(tqdm(trials, "scoring", each * len(scans), unit="scan", mininterval=2, delay=1))

    def _with_figures(self, card: ModelCard, trials: Sequence[tuple[Margin, Trial]]) -> ModelCard:
        data = "nodules of 6 to 16 mm planted in a patient left out of training"
        truth, scores = _labels(trials)
        found = [trial for _, trial in trials if trial.finding]
        figures = []
        for name, statistic, columns in (
            ("AUC of the margin", metrics.auc, (truth, scores)),
            ("Accuracy of the margin", np.mean, (truth == (scores >= card.threshold),)),
            ("Share found", np.mean, ([trial.finding is not None for _, trial in trials],)),
            ("IoU of those found, largest section", np.mean, ([trial.section_iou for trial in found],)),
            ("IoU of those found, whole volume", np.mean, ([trial.volume_iou for trial in found],)),
        ):
            if len(columns[0]):
                estimate = metrics.estimate(statistic, *columns)
                figures += card_score(name, estimate, data, len(columns[0]))
                self._job.say(f"{name}: {estimate} on {len(columns[0])} {data}")
        stray = max(len(analyze(scan, model=self._job.out).findings) for scan in self._kept_back)
        self._job.say(f"Findings in that patient's untouched scan: {stray}")
        figures.append(Score(name="Findings in an untouched scan", value=stray, data="the same patient"))
        return card.changed(
            low=metrics.measure_cut(truth, scores, card.low.threshold),
            high=metrics.measure_cut(truth, scores, card.high.threshold),
            measured_on=f"{len(scores)} simulated {data}",
            scores=figures,
        )


def _labels(trials: Sequence[tuple[Margin, Trial]]) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Return whether each nodule that was found is irregular, and its score."""
    pairs = [(margin is Margin.IRREGULAR, trial.finding.score) for margin, trial in trials if trial.finding]
    return np.array([truth for truth, _ in pairs], bool), np.array([score for _, score in pairs], float)
