import numpy as np

from thyroview.training.rounding import LEVELS, round_rows


def test_rounding_stays_on_the_grid_and_beats_the_nearest_level():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2000, 8)) @ rng.normal(size=(8, 96)) + rng.normal(0, 0.1, (2000, 96))
    rows = rng.normal(size=(16, 96)).astype(np.float32)
    rounded = round_rows(rows, [np.cov(inputs[:, :64].T), np.cov(inputs[:, 64:].T)])

    step = np.abs(rows).max(axis=1, keepdims=True) / LEVELS
    np.testing.assert_allclose(rounded / step, np.round(rounded / step), atol=1e-4)
    np.testing.assert_allclose(np.abs(rounded).max(axis=1), np.abs(rows).max(axis=1), rtol=1e-5)
    nearest = np.round(rows / step) * step
    assert np.std(inputs @ (rounded - rows).T) < 0.6 * np.std(inputs @ (nearest - rows).T)
