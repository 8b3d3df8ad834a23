"""What to train and how: the paper's Table 9, its small variants and the compact network."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

from confseg_ros.arrays import Size
from confseg_ros.errors import ConfsegError
from confseg_ros.model.info import MAX_INPUT_SIDE

COMPACT_BACKBONE = "mobilenetv3_large_100.ra_in1k"
FINE_TUNING_EPOCHS = (10, 5, 15)


@dataclass(frozen=True)
class Recipe:
    """A training run's settings. The defaults are the rows that Table 9's models share.

    Attributes:
        weights: The pretrained model's name on the Hugging Face hub, or its folder.
        learning_rate: AdamW's, at the start of the first stage.
        weight_decay: AdamW's; Eq. 3's regulariser.
        size: The network's input, to which frames are stretched.
        crop: The part of a frame that one training example shows.
        epochs: Of the cross-entropy, focal and evidential stages.
        batch_size: Examples a step, in each process.
        focal_gamma: The focal loss's exponent.
        max_temperature: The upper bound of temperature scaling.
        head_boost: How much faster than the backbone the new head learns.
        frozen: The share of the backbone, from its input on, that never changes.
        paste: A class whose instances are cut out of frames and pasted into others.
        seed: Of the new weights, the split, the order of frames and the augmentation.
    """

    weights: str
    learning_rate: float
    weight_decay: float
    size: Size = (640, 384)
    crop: Size = (384, 384)
    epochs: tuple[int, int, int] = (50, 40, 30)
    batch_size: int = 2
    focal_gamma: float = 2.0
    max_temperature: float = 5.0
    head_boost: float = 1.0
    frozen: float = 0.0
    paste: str | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        rules = {
            "--learning-rate must lie between 0 and 1": 0 < self.learning_rate < 1,
            "--epochs must not be negative, or all 0": min(self.epochs) >= 0 and any(self.epochs),
            # BatchNorm cannot learn from one value, which a pooled feature of one example is.
            "--batch-size must lie between 2 and 1024": 2 <= self.batch_size <= 1024,
            f"--size and --crop must have sides of 32 to {MAX_INPUT_SIDE}": all(
                32 <= side <= MAX_INPUT_SIDE for side in (*self.size, *self.crop)
            ),
            "--frozen must lie between 0 and 1": 0 <= self.frozen <= 1,
            "--seed must lie between 0 and 4294967295": 0 <= self.seed < 2**32,
        }
        for rule, holds in rules.items():
            if not holds:
                raise ConfsegError(f"{rule}.")


_DINOV2 = Recipe("facebook/dinov2-base", 3e-5, 1e-4, size=(644, 364), crop=(364, 364))
_MASK2FORMER = Recipe(
    "microsoft/swinv2-large-patch4-window12-192-22k", 1e-4, 0.05, max_temperature=6.0
)
_SEGFORMER = Recipe("nvidia/mit-b5", 6e-5, 0.01, focal_gamma=1.5, max_temperature=4.0)
_COMPACT = Recipe(
    f"timm/{COMPACT_BACKBONE}",
    learning_rate=5e-4,
    weight_decay=0.05,
    size=(544, 352),
    crop=(288, 256),
    batch_size=8,
    head_boost=4.0,
)

PRESETS = {
    "compact": _COMPACT,
    "dinov2": _DINOV2,
    "dinov2-small": replace(
        _DINOV2, weights="facebook/dinov2-small", size=(546, 350), crop=(252, 252), head_boost=30.0
    ),
    "mask2former": _MASK2FORMER,
    "mask2former-small": replace(_MASK2FORMER, weights="microsoft/swin-tiny-patch4-window7-224"),
    "segformer": _SEGFORMER,
    "segformer-small": replace(_SEGFORMER, weights="nvidia/mit-b0", head_boost=10.0),
}


def recipe_for(network: str) -> Recipe:
    """Return a preset, or the likeliest settings for any other model's name or folder."""
    like = _COMPACT if timm_backbone(network) else _SEGFORMER
    return PRESETS.get(network) or replace(like, weights=network)


def timm_backbone(weights: str) -> str | None:
    """Give `timm`'s name for a model on the hub or in a folder, or None if it is not `timm`'s."""
    if weights.startswith("timm/"):
        return weights.removeprefix("timm/")
    try:
        # Only `timm` has this key; `transformers` writes "architectures".
        return str(json.loads(Path(weights, "config.json").read_bytes())["architecture"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
