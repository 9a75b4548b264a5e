"""Losses that several recipes share. Networks give logits; each loss gives one value a sample."""

from keras import ops

from thyroview.training.networks.pretrained import Tensor

_DICE_SMOOTHING_PX = 32  # or the barely visible tips of nodules would outweigh their bodies


def cross_entropy(target: Tensor, logits: Tensor) -> Tensor:
    """Binary cross-entropy of each element."""
    return ops.binary_crossentropy(target, logits, from_logits=True)


def dice_cross_entropy(mask: Tensor, logits: Tensor) -> Tensor:
    """One minus the soft Dice coefficient, plus the mean cross-entropy, of batch x H x W x 1 maps in 0..1."""
    axes = (1, 2, 3)
    found = ops.sigmoid(logits)
    overlap = 2 * ops.sum(found * mask, axes) + _DICE_SMOOTHING_PX
    dice = overlap / (ops.sum(found + mask, axes) + _DICE_SMOOTHING_PX)
    return 1 - dice + ops.mean(cross_entropy(mask, logits), axes)
