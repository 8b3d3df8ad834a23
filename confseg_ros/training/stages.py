"""The three stages of Section 3.1.1: what learns when, how fast, and from which loss."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from confseg_ros.training import losses
from confseg_ros.training.networks import Network, is_output
from confseg_ros.training.recipe import Recipe

STAGES = CROSS_ENTROPY, FOCAL, EVIDENTIAL = "cross-entropy", "focal", "evidential"

_EVIDENTIAL_WEIGHT = 0.5  # Eq. 4's lambda_uq, from Table 9.
_FORGETTING_WEIGHT = 1e-4  # Eq. 4's lambda_cf, for which the paper gives no value.
_STAGE_RATES = {CROSS_ENTROPY: 1.0, FOCAL: 0.5, EVIDENTIAL: 0.3}
_WARM_UP = 0.03
# Progressive unfreezing: from this share of the evidential stage on, so much is still frozen.
_THAW = ((0.0, 1.0), (0.1, 0.5), (0.2, 0.0))


@dataclass(frozen=True)
class Phase:
    """The steps that one optimiser takes.

    Attributes:
        stage: One of `STAGES`.
        stage_steps: All of that stage's steps, counted from the start of the run.
        steps: This phase's among them.
        frozen: The share of the backbone that stands still.
    """

    stage: str
    stage_steps: range
    steps: range
    frozen: float

    def rate(self, step: int) -> float:
        """The learning rate's factor: a cosine over the stage, and a warm-up in each phase."""
        done = (step - self.stage_steps.start) / len(self.stage_steps)
        warm = min(1.0, (step - self.steps.start + 1) / (_WARM_UP * len(self.stage_steps)))
        return _STAGE_RATES[self.stage] * warm * (1 + math.cos(math.pi * done)) / 2


def plan(recipe: Recipe, epoch_steps: int) -> list[Phase]:
    """Lay out a run's phases."""
    phases, first = [], 0
    for stage, epochs in zip(STAGES, recipe.epochs, strict=True):
        steps = range(first, first + epochs * epoch_steps)
        thaw = _THAW if stage == EVIDENTIAL else ((0.0, 0.0),)
        starts = [round(share * len(steps)) for share, _ in thaw]
        for (_, frozen), start, stop in zip(thaw, starts, [*starts[1:], None], strict=True):
            phases.append(Phase(stage, steps, steps[start:stop], max(frozen, recipe.frozen)))
        first = steps.stop
    return [phase for phase in phases if phase.steps]


def freeze(network: Network, share: float) -> None:
    """Set the network to train, but for a share of its backbone and that part's statistics."""
    network.train().requires_grad_()
    layers = network.backbone_layers()
    for layer in layers[: round(share * len(layers))]:
        layer.training = False
        for parameter in layer.parameters(recurse=False):
            parameter.requires_grad = False


def fresh_optimiser(network: Network, recipe: Recipe) -> torch.optim.AdamW:
    """Make an optimiser for what is not frozen; each group's `peak` is its full learning rate."""
    pretrained = {p for layer in network.backbone_layers() for p in layer.parameters(recurse=False)}
    groups: dict[tuple[float, float], list[Tensor]] = {}
    for parameter in network.parameters():
        if parameter.requires_grad:
            peak = recipe.learning_rate * (1 if parameter in pretrained else recipe.head_boost)
            decay = recipe.weight_decay if parameter.ndim > 1 else 0.0
            groups.setdefault((peak, decay), []).append(parameter)
    return torch.optim.AdamW(
        [
            {"params": group, "peak": key[0], "weight_decay": key[1]}
            for key, group in groups.items()
        ],
        fused=True,
    )


def shared_parameters(network: Network) -> dict[str, Tensor]:
    """Name what Eq. 9 ties to the baseline: not the output layer, which must learn evidence."""
    return {
        name: parameter
        for name, parameter in network.named_parameters()
        if parameter.requires_grad and not is_output(name)
    }


def fine_tuning_loss(logits: Tensor, labels: Tensor, epoch: float, forgetting: Tensor) -> Tensor:
    """The evidential stage's objective (Eq. 4)."""
    return (
        losses.cross_entropy(logits, labels)
        + _EVIDENTIAL_WEIGHT * losses.evidential(logits, labels, epoch=epoch)
        + _FORGETTING_WEIGHT * forgetting
    )
