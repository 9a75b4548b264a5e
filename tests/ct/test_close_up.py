import numpy as np
import pytest

from thyroview.geometry import Box, area, bounding_box, contour_to_mask, ellipse_points
from thyroview.training.evaluation.metrics import iou
from thyroview_plugins.nodule_ct.close_up import redrawn
from thyroview_plugins.nodule_ct.training.close_ups import close_up_sample

NODULE = ellipse_points(Box(60.3, 30.0, 84.3, 46.0))
MASK = contour_to_mask(NODULE, (128, 128))
SLICES = np.dstack([np.where(MASK, 60, 180).astype(np.uint8)] * 3)


def darkness(close_ups):
    """A tracer for which whatever is dark is the nodule."""
    return (120 - close_ups[..., 1:2]) / 60


def test_a_rough_outline_is_redrawn_in_the_sections_own_pixels():
    traced = redrawn(ellipse_points(Box(64, 25, 88, 49)), SLICES, 0.6, darkness)
    assert iou(contour_to_mask(traced, MASK.shape), MASK) > 0.96
    assert bounding_box(traced).centre == pytest.approx((72.3, 38), abs=0.35)


@pytest.mark.parametrize("logit", [-5, 5], ids=["nothing", "everything"])
def test_an_outline_stays_when_the_tracer_sees_something_else(logit):
    assert redrawn(NODULE, SLICES, 0.6, lambda seen: np.full((*seen.shape[:3], 1), logit, float)) is NODULE


def test_a_training_close_up_and_its_mask_move_together_and_hide_the_size():
    rng, sizes = np.random.default_rng(0), []
    for _ in range(20):
        (seen,), (mask,) = close_up_sample(SLICES, [np.packbits(MASK, axis=1)], 0.6, rng)
        assert iou(seen[..., 1] < (seen.min() + seen.max()) / 2, mask[..., 0] > 0.5) > 0.97
        sizes.append(mask.sum())
    assert max(sizes) > 1.4 * min(sizes) > area(NODULE) / 2
