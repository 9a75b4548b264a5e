from importlib.util import find_spec

import numpy as np
import pytest

from thyroview.training.evaluation import metrics
from thyroview.training.evaluation.metrics import Confusion


@pytest.mark.parametrize("seed", range(5))
def test_agreement_with_scikit_learn(seed, require):
    require(find_spec("sklearn"), "install the train extra")
    from sklearn import metrics as reference
    from sklearn.calibration import calibration_curve

    random = np.random.default_rng(seed)
    truth = random.random(200) < 0.7
    scores = np.clip(random.normal(0.35 + 0.3 * truth, 0.2), 0, 1).round(1 + seed % 3)
    called, counts = scores >= 0.5, metrics.confusion(truth, scores)
    assert [counts.tn, counts.fp, counts.fn, counts.tp] == reference.confusion_matrix(
        truth, called
    ).ravel().tolist()
    pairs = [
        (metrics.auc(truth, scores), reference.roc_auc_score(truth, scores)),
        (counts.sensitivity, reference.recall_score(truth, called)),
        (counts.specificity, reference.recall_score(~truth, ~called)),
        (counts.precision, reference.precision_score(truth, called)),
        (counts.accuracy, reference.accuracy_score(truth, called)),
        (counts.f1, reference.f1_score(truth, called)),
        (metrics.dice(truth, called), reference.f1_score(truth, called)),
        (metrics.iou(truth, called), reference.jaccard_score(truth, called)),
        (metrics.brier(truth, scores), reference.brier_score_loss(truth, scores)),
        (metrics.roc_curve(truth, scores), reference.roc_curve(truth, scores, drop_intermediate=False)),
        (metrics.calibration(truth, scores)[1::-1], calibration_curve(truth, scores, n_bins=10)),
    ]
    for ours, theirs in pairs:
        np.testing.assert_allclose(ours, theirs, atol=1e-12)
    false, true, _ = reference.roc_curve(truth, scores, drop_intermediate=False)
    assert metrics.specificity_at_sensitivity(truth, scores) == pytest.approx(1 - false[true >= 0.95].min())


def test_the_margin_vote_papers_figures():
    """Seo et al. tested 191 adenomas and 38 carcinomas; no other whole counts give their percentages."""
    counts = Confusion(tp=27, fp=13, fn=11, tn=178)
    figures = (counts.specificity, counts.sensitivity, counts.accuracy)
    assert figures == pytest.approx((0.9319, 0.7105, 0.8951), abs=1e-4)


def test_the_follicular_papers_figures():
    """Its balanced set. One matrix must give all seven published figures."""
    malignant, benign = Confusion(tp=72, fp=16, fn=11, tn=77), Confusion(tp=77, fp=11, fn=16, tn=72)
    figures = [each for side in (benign, malignant) for each in (side.precision, side.sensitivity, side.f1)]
    published = [0.8750, 0.8280, 0.8508, 0.8182, 0.8675, 0.8421, 0.8466]
    assert [*figures, malignant.accuracy] == pytest.approx(published, abs=5e-5)


@pytest.mark.parametrize("seed", range(10))
def test_cuts_keep_their_promise_and_never_contradict_the_label(seed):
    random = np.random.default_rng(seed)
    truth = np.arange(10 + 20 * seed) % 2 == 1
    scores = np.clip(random.normal(0.4 + 0.05 * seed * truth, 0.15), 0, 0.99).round(2)
    low, high = metrics.fit_cuts(truth, scores)
    assert low.threshold <= 0.5 <= high.threshold
    assert metrics.measure_cut(truth, scores, low.threshold).sensitivity >= 0.95
    assert metrics.measure_cut(truth, scores, high.threshold).specificity >= 0.90


def test_more_images_of_the_same_patients_do_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(size=100)
    once = metrics.estimate(np.mean, values)
    repeated = metrics.estimate(np.mean, np.repeat(values, 9), patients=np.repeat(range(100), 9).tolist())
    assert np.ptp(once.interval) == pytest.approx(2 * 1.96 * values.std() / 10, rel=0.1)
    assert np.ptp(repeated.interval) == pytest.approx(np.ptp(once.interval), rel=0.1)


def test_no_mistake_on_few_cases_is_no_certainty():
    assert metrics.share([True] * 10, range(10)).interval == pytest.approx((0.7225, 1), abs=1e-4)
    assert metrics.estimate(metrics.auc, [0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9]).interval is None
    assert np.isnan(metrics.auc([1, 1], [0.2, 0.3]))
