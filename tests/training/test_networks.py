import numpy as np
import pytest

keras = pytest.importorskip("keras", reason="needs the train extra")

from thyroview.training.networks.backbones import backbone  # noqa: E402
from thyroview.training.networks.losses import dice_cross_entropy  # noqa: E402

# Mean, standard deviation and the top row's mean of the last feature map, from timm and Transformers in PyTorch.
ORIGINALS = {
    "dinov2_small": (0.109307, 2.310649, 0.077759),
    "resnet18": (0.089856, 0.353182, 0.048503),
    "resnet50": (0.022315, 0.179696, 0.001811),
    "inception_v3": (0.331236, 0.582741, 0.178271),
    "efficientnet_b0": (-0.081080, 1.769154, -0.155685),
}


@pytest.mark.parametrize("name", ORIGINALS)
def test_backbone_gives_the_original_network_s_features(name):
    noise = (
        np.random.default_rng(0).uniform(0, 255, (1, 1, 224, 224)).astype(np.float32).transpose(0, 2, 3, 1)
    )
    image = keras.Input((224, 224, 1))
    features = np.asarray(keras.Model(image, backbone(name, image, pretrained=True)[-1])(noise))
    assert (features.mean(), features.std(), features[0, 0].mean()) == pytest.approx(
        ORIGINALS[name], abs=1e-4
    )


def test_dice_cross_entropy_of_an_undecided_map():
    mask = np.array([1.0, 1, 0, 0], np.float32).reshape(1, 2, 2, 1)
    loss = np.asarray(dice_cross_entropy(mask, np.zeros_like(mask)))
    assert loss == pytest.approx([1 - (2 * 1 + 32) / (2 + 2 + 32) + np.log(2)])
