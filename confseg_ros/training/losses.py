"""The paper's objectives. Logits are [N, C, ...] and labels [N, ...], with 255 ignored."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from confseg_ros.arrays import IGNORED

ANNEALING_EPOCHS = 10


def class_weights(pixels: Tensor) -> Tensor:
    """Weigh each class by the inverse root of its share; the mean weight of a pixel is one.

    The plain inverse makes a network paint rare classes far over their outlines.
    """
    share = pixels / pixels.sum()
    weights = share.clamp(min=1e-4).rsqrt()
    return (weights / (weights * share).sum()).float()


def cross_entropy(logits: Tensor, labels: Tensor, weights: Tensor | None = None) -> Tensor:
    """Eq. 3's data term, with class weights in the first stage."""
    return focal(logits, labels, weights, gamma=0.0)


def focal(logits: Tensor, labels: Tensor, weights: Tensor | None, *, gamma: float) -> Tensor:
    """Cross-entropy scaled by (1 - p) ** gamma, which leaves the easy pixels out."""
    surprise = functional.cross_entropy(logits, labels, ignore_index=IGNORED, reduction="none")
    # Below a gamma of one, the power has no gradient at zero.
    loss = surprise * (1 - torch.exp(-surprise)).clamp(min=1e-12) ** gamma if gamma else surprise
    return _mean(loss, labels, weights)


def concentration(logits: Tensor) -> Tensor:
    """The Dirichlet's parameters, alpha (Eq. 5)."""
    return functional.softplus(logits) + 1


def evidential(logits: Tensor, labels: Tensor, *, epoch: float) -> Tensor:
    """Squared error, variance and the annealed divergence of misleading evidence (Eq. 6 to 8)."""
    alpha = concentration(logits)
    strength = alpha.sum(1, keepdim=True)
    mean = alpha / strength
    variance = mean * (1 - mean) / (strength + 1)
    truth = torch.zeros_like(alpha).scatter_(1, _known(labels).unsqueeze(1), 1.0)
    beta = min(1.0, epoch / ANNEALING_EPOCHS)
    divergence = _divergence_from_uniform(truth + (1 - truth) * alpha)
    return _mean(((truth - mean) ** 2 + variance).sum(1) + beta * divergence, labels)


def forgetting(parameters: Sequence[Tensor], baseline: Sequence[Tensor]) -> Tensor:
    """The squared distance of the shared parameters from the baseline's (Eq. 9)."""
    pairs = zip(parameters, baseline, strict=True)
    distances = (functional.mse_loss(now, then, reduction="sum") for now, then in pairs)
    return sum(distances, torch.zeros(()))


def sample_pixels(logits: Tensor, labels: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Draw pixels [N, count], with logits interpolated as the model's graph upsamples them.

    Neighbouring pixels say much the same, and all of them would cost more than a small network.
    """
    batch, height, width = labels.shape
    index = torch.randint(height * width, (batch, count), device=labels.device)
    centres = torch.stack([(index % width + 0.5) / width, (index // width + 0.5) / height], -1)
    grid = (2 * centres - 1).unsqueeze(1)
    drawn = functional.grid_sample(logits.float(), grid, padding_mode="border", align_corners=False)
    return drawn.squeeze(2), labels.flatten(1).gather(1, index).long()


def _divergence_from_uniform(alpha: Tensor) -> Tensor:
    """KL(Dir(alpha) || Dir(1))."""
    strength = alpha.sum(1)
    normaliser = strength.lgamma() - alpha.lgamma().sum(1) - math.lgamma(alpha.shape[1])
    return normaliser + ((alpha - 1) * (alpha.digamma() - strength.digamma().unsqueeze(1))).sum(1)


def _known(labels: Tensor) -> Tensor:
    return labels.masked_fill(labels == IGNORED, 0)


def _mean(loss: Tensor, labels: Tensor, weights: Tensor | None = None) -> Tensor:
    """Average over the labelled pixels; zero, not NaN, where there is none."""
    counted = (labels != IGNORED).to(loss.dtype)
    if weights is not None:
        counted = counted * weights[_known(labels)]
    return (loss * counted).sum() / counted.sum().clamp(min=1e-6)
