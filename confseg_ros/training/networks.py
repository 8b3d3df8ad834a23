"""Every network as one function from a normalised image to per-class logits."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor, nn

from confseg_ros.errors import ConfsegError
from confseg_ros.export.normalisation import MEAN, STD
from confseg_ros.training.compact import Compact
from confseg_ros.training.recipe import PRESETS, timm_backbone


@dataclass(frozen=True)
class Architecture:
    """What builds a network again with no model hub.

    Attributes:
        kind: "compact", "dinov2", "mask2former" or "transformers".
        config: A `timm` backbone's name under "backbone", or a `transformers` configuration.
    """

    kind: str
    config: dict[str, Any]


class Network(nn.Module):
    """A segmenter, with what training needs to know about it.

    Attributes:
        architecture: What a checkpoint stores beside the weights.
        body: Has its pretrained part as `backbone`, and as `stride` what the input's sides must
            be multiples of.
    """

    def __init__(self, architecture: Architecture, body: nn.Module) -> None:
        super().__init__()
        self.architecture = architecture
        self.body: Any = body

    def forward(self, image: Tensor) -> Tensor:
        """Give logits [N, C, h, w], at any resolution, for a normalised image [N, 3, H, W]."""
        logits: Tensor = self.body(image)
        return logits

    def backbone_layers(self) -> list[nn.Module]:
        """List the pretrained layers that hold parameters, from the input on."""
        layers = self.body.backbone.modules()
        return [layer for layer in layers if list(layer.parameters(recurse=False))]


def is_output(parameter: str) -> bool:
    """Tell by its name whether a parameter belongs to the layer that gives the class logits."""
    return bool({"classifier", "class_predictor", "criterion"} & set(parameter.split(".")))


def pretrained_network(weights: str, class_count: int) -> Network:
    """Put a new head on a pretrained model, given by its name on the hub or its folder."""
    try:
        if backbone := timm_backbone(weights):
            file = None if weights.startswith("timm/") else Path(weights, "model.safetensors")
            return _compact(backbone, class_count, pretrained=True, file=file)
        from confseg_ros.training import transformer  # noqa: PLC0415 - It takes seconds.

        kind, config = transformer.configure(weights)
        return Network(
            Architecture(kind, config), transformer.build(kind, config, class_count, weights)
        )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise ConfsegError(
            f"{weights} cannot be loaded as a segmentation model or backbone: {reason}\n"
            f"Name a preset ({', '.join(PRESETS)}), a model on the Hugging Face hub, or a folder "
            "that holds one."
        ) from error


def blank_network(architecture: Architecture, class_count: int) -> Network:
    """Build a network with random weights."""
    if architecture.kind == "compact":
        return _compact(architecture.config["backbone"], class_count, pretrained=False)
    from confseg_ros.training import transformer  # noqa: PLC0415

    body = transformer.build(architecture.kind, architecture.config, class_count)
    return Network(architecture, body)


def _compact(
    backbone: str, class_count: int, *, pretrained: bool, file: Path | None = None
) -> Network:
    body = Compact(backbone, class_count, pretrained=pretrained, file=file)
    return Network(Architecture("compact", {"backbone": backbone}), body)


def normalise(rgb: Tensor) -> Tensor:
    """Turn uint8 frames [N, H, W, 3] into a network's input, with its channels last in memory."""
    mean, std = (torch.tensor(values, device=rgb.device) * 255 for values in (MEAN, STD))
    # Whole rows at once: broadcasting over a last axis of three does not vectorise.
    rows, width = rgb.flatten(2).float(), rgb.shape[2]
    return ((rows - mean.repeat(width)) / std.repeat(width)).view(rgb.shape).permute(0, 3, 1, 2)
