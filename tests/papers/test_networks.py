"""Losses and Grad-CAM, against values worked out without them."""

import math

import numpy as np
import pytest

from thyroview_plugins.whole_frame.grad_cam import grad_cam
from thyroview_plugins.whole_frame.scale import Scale, sigmoid

pytestmark = pytest.mark.usefixtures("train_extra")
TARGETS = np.float32([[1], [0], [1], [0]])
LOGITS = np.float32([[math.log(9)], [math.log(9)], [-200], [-200]])  # scores of 0.9 and of next to nothing


def test_weighted_cross_entropy_is_the_papers_equation_6():
    from thyroview_plugins.whole_frame.network import weighted_cross_entropy

    losses = np.asarray(weighted_cross_entropy(0.7, 0.3)(TARGETS, LOGITS))
    assert losses == pytest.approx([-0.3 * math.log(0.9), -0.7 * math.log(0.1), 0.3 * 200, 0], rel=1e-5)


def test_focal_loss_by_hand():
    from thyroview_plugins.whole_frame.network import focal_loss

    expected = [-0.25 * 0.1**2 * math.log(0.9), -0.75 * 0.9**2 * math.log(0.1), 0.25 * 200, 0]
    assert np.asarray(focal_loss(0.25, 2.0)(TARGETS, LOGITS)) == pytest.approx(expected, rel=1e-5)


def test_guidance_weighs_a_small_nodule_like_its_surroundings_and_skips_unmarked_cases():
    from thyroview_plugins.whole_frame.network import guidance_loss

    target = np.zeros((2, 4, 4, 3), np.float32)
    target[0, ..., 0] = 1
    target[0, 1, 1] = (0, 0, 1)
    logits = np.broadcast_to(np.log(np.float32([0.5, 0.3, 0.2])), target.shape)
    expected = [-0.1 * (math.log(0.5) + math.log(0.2)), 0]
    assert np.asarray(guidance_loss(0.1)(target, logits)) == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("head", [{}, {"batch_norm": True, "dropout": 0.5}, {"added_units": 16}], ids=str)
def test_grad_cam_equals_the_one_from_real_gradients(head):
    import keras
    import tensorflow as tf

    from thyroview_plugins.whole_frame.network import LAST_MAP, Design

    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    design = Design("resnet18", 128, **head)
    network = design.build(False)
    linear = network.get_layer("logit")
    weights = rng.normal(0, 0.2, linear.kernel.shape)
    linear.set_weights([weights - weights.mean(), np.array([0.3])])
    if design.batch_norm:
        network.get_layer("head_norm").set_weights(list(rng.uniform(0.5, 1.5, (4, 512))))
    image = tf.constant(rng.uniform(0, 255, (1, 128, 128, 1)), tf.float32)

    probe = keras.Model(network.input, [network.get_layer(LAST_MAP).output, network.output[0]])
    with tf.GradientTape(persistent=True) as tape:
        cells, logit = probe(image, training=False)
        chances = {True: tf.sigmoid(logit), False: tf.sigmoid(-logit)}
    exported_logit, evidence, _ = (np.asarray(output) for output in design.for_export(network)(image))
    assert exported_logit == pytest.approx(logit.numpy(), abs=1e-3)
    compared = 0
    for positive, chance in chances.items():
        importance = tape.gradient(chance, cells).numpy()[0].mean(axis=(0, 1))
        expected = np.maximum(cells.numpy()[0] @ importance, 0)
        compared += np.count_nonzero(expected)
        assert grad_cam(evidence[0, ..., 0], positive) == pytest.approx(
            expected / (expected.max() or 1), abs=1e-3
        )
    assert compared == 16


def test_platt_scaling_undoes_a_tilt_and_keeps_the_order():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, 5000)
    truth = rng.random(5000) < sigmoid(logits)
    scale = Scale.fitted(truth, sigmoid((logits - 1) / 3))
    assert (scale.gain, scale.bias) == pytest.approx((3, 1), abs=0.15)
    backwards = Scale.fitted(~truth, sigmoid(logits))
    assert backwards(0.9) > backwards(0.1)
    assert Scale.fitted(truth[:0], logits[:0]) == Scale()
