import math
from dataclasses import replace

import numpy as np
import pytest

import thyroview
from thyroview.simulation.ct.demo import write_demo_ct
from thyroview.simulation.ct.neck import Grid, draw_neck
from thyroview.simulation.ct.nodules import Growth, Margin, SimulatedNodule, Stack, plant, random_outline
from thyroview_plugins.nodule_ct.sections import Settings
from thyroview_plugins.nodule_ct.training.planted import Planter
from thyroview_plugins.nodule_ct.training.trials import neck_of

NODULE = SimulatedNodule(x=40, y=38, z=20, diameter=12, height=14, contrast=-80)


def plain_gland():
    return Stack(np.full((41, 80, 80), 150, np.float32), np.ones((41, 80, 80), np.float32), 0.5, 0.5, 0.5)


@pytest.mark.parametrize("margin", Margin)
def test_a_planted_nodule_has_the_size_and_density_asked_for(margin):
    stack = plain_gland()
    truth = plant(np.random.default_rng(1), stack, replace(NODULE, margin=margin))
    assert truth.sum() * 0.5**3 == pytest.approx(math.pi / 6 * 12 * 12 * 14, rel=0.04)
    assert stack.hu[20, 38, 40] == pytest.approx(70, abs=1)
    assert ((stack.hu < 110) != truth).sum() < 0.03 * truth.sum()


def test_growth_decides_what_happens_at_the_edge_of_the_gland():
    reached, glands = {}, {}
    for growth in Growth:
        stack = plain_gland()
        stack.gland[..., 46:], stack.hu[..., 46:], stack.hu[..., :33] = 0, 50, -1000
        truth = plant(np.random.default_rng(1), stack, replace(NODULE, growth=growth))
        assert (stack.hu[truth] > -300).all(), "nothing grows in air"
        reached[growth], glands[growth] = truth[..., 46:].any(), stack.gland[..., 46:].any()
    assert reached[Growth.INVADES] and not reached[Growth.CONFINED]
    assert [growth for growth in Growth if glands[growth]] == [Growth.BULGES]


def test_irregular_outlines_are_rougher_than_every_smooth_one():
    rng = np.random.default_rng(0)
    smooth, irregular = (
        [np.abs(np.diff(random_outline(rng, margin), 2)).mean() for _ in range(200)] for margin in Margin
    )
    assert max(smooth) < min(irregular)


def test_one_seed_is_one_patient():
    grid = Grid(160, 0.7, 80, 70)
    here, next_slice, stranger = (draw_neck(seed, z, grid)[1] for seed, z in ((3, 0), (3, 1), (4, 0)))
    assert np.abs(here - next_slice).sum() < 0.25 * np.abs(here - stranger).sum()


def test_training_samples_repeat_and_vary():
    planter = Planter([], range(6), Settings(size=160, field_mm=100))
    first, again = (planter.draw(np.random.default_rng(5)).image for _ in range(2))
    assert np.array_equal(first, again)
    rng = np.random.default_rng(0)
    nodules = [nodule for _ in range(120) for nodule, _ in planter.draw(rng).nodules]
    assert {nodule.growth for nodule in nodules} == set(Growth)
    assert {nodule.contrast > 0 for nodule in nodules} == {True, False}
    assert min(n.diameter for n in nodules) < 6 and max(n.diameter for n in nodules) > 25


def test_the_demo_opens_as_a_simulated_volume(tmp_path, demo):
    paths = write_demo_ct(tmp_path)
    (series,) = thyroview.load(tmp_path)
    assert (series.modality, len(series)) == ("CT", len(paths))
    assert "SIMULATED" in series.patient_name
    assert series[0].distance_mm((0, 0), (100, 0)) == pytest.approx(60)
    assert np.array_equal(series[17].pixels, demo[0][17].pixels)


def test_the_gland_is_located_without_labels(demo):
    series, stack, nodules = demo
    frames, located = neck_of(series)
    indices = [frame.index for frame in frames]
    found, true = located.gland > 0.5, (stack.gland[indices] > 0.5) & ~np.any(nodules, axis=0)[indices]
    assert (found & true).sum() > 0.6 * found.sum()
    assert (found & true).sum() > 0.4 * true.sum()
