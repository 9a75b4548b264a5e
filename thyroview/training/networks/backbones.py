"""The pretrained feature extractors that recipes build on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from keras import layers

from thyroview.training.networks.dinov2 import dinov2_small
from thyroview.training.networks.efficientnet import efficientnet
from thyroview.training.networks.inception import inception_v3
from thyroview.training.networks.pretrained import LayerSource, Tensor, read_weights
from thyroview.training.networks.resnet import resnet

BackboneName = Literal[
    "resnet18", "resnet50", "inception_v3", "efficientnet_b0", "efficientnet_b4", "dinov2_small"
]


@dataclass(frozen=True)
class Backbone:
    repository: str
    build: Callable[..., list[Tensor]]
    epsilon: float = 1e-5
    mean: float = 0.449  # ImageNet's, averaged over the three colours
    deviation: float = 0.226


BACKBONES: dict[BackboneName, Backbone] = {
    "resnet18": Backbone("timm/resnet18.a1_in1k", partial(resnet, depths=(2, 2, 2, 2), bottleneck=False)),
    "resnet50": Backbone("timm/resnet50.a1_in1k", partial(resnet, depths=(3, 4, 6, 3), bottleneck=True)),
    "inception_v3": Backbone("timm/inception_v3.tv_in1k", inception_v3, 1e-3, 0.5, 0.5),
    "efficientnet_b0": Backbone("timm/efficientnet_b0.ra_in1k", partial(efficientnet, width=1.0, depth=1.0)),
    "efficientnet_b4": Backbone("timm/efficientnet_b4.ra2_in1k", partial(efficientnet, width=1.4, depth=1.8)),
    "dinov2_small": Backbone("facebook/dinov2-small", dinov2_small, 1e-6),
}


def backbone(name: BackboneName, image: Tensor, pretrained: bool, **options: object) -> list[Tensor]:
    """Return the feature maps of `image` (batch x H x W x 1, grey values 0 to 255), finest first.

    The backbone's layers are named `backbone_<name>_...`, which lets a schedule train them more slowly.
    """
    chosen = BACKBONES[name]
    source = LayerSource(
        f"backbone_{name}", read_weights(chosen.repository) if pretrained else None, chosen.epsilon
    )
    scaled = layers.Rescaling(1 / (255 * chosen.deviation), -chosen.mean / chosen.deviation)(image)
    return chosen.build(source, scaled, **options)
