"""The real-time network: a `timm` backbone under a light feature pyramid."""

from pathlib import Path

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

# Channels at strides 4, 8, 16 and 32. The finest level has the most pixels, so it gets the fewest.
_WIDTHS = (32, 64, 96, 128)


class Compact(nn.Module):
    """Gives logits at a quarter of the input's size. A `file` of weights replaces the hub's."""

    stride = 32

    def __init__(
        self, backbone: str, class_count: int, *, pretrained: bool, file: Path | None = None
    ) -> None:
        super().__init__()
        self.backbone = timm.create_model(
            backbone,
            pretrained=pretrained,
            pretrained_cfg_overlay={"file": str(file)} if file else None,
            features_only=True,
            out_indices=(-4, -3, -2, -1),
        )
        if self.backbone.feature_info.reduction() != [4, 8, 16, 32]:
            raise ValueError(
                "Its features are not a pyramid at strides 4 to 32, as a ResNet's are."
            )
        channels = self.backbone.feature_info.channels()
        self.lateral = nn.ModuleList(map(_block, channels, _WIDTHS))
        self.narrow = nn.ModuleList(map(_block, _WIDTHS[1:], _WIDTHS))
        self.blend = nn.ModuleList(_block(width, width, 3) for width in _WIDTHS[:-1])
        self.classifier = nn.Conv2d(_WIDTHS[0], class_count, 1)
        for layer in self.backbone.modules():
            if type(layer) is nn.Conv2d and _is_slow_in_bfloat16(layer):
                layer.__class__ = _Float32OnCpu

    def forward(self, image: Tensor) -> Tensor:
        """Merge the backbone's features from the coarsest to the finest."""
        features = self.backbone(image)
        merged = self.lateral[-1](features[-1])
        for level in (2, 1, 0):
            fine = self.lateral[level](features[level])
            coarse = functional.interpolate(
                self.narrow[level](merged), scale_factor=2, mode="bilinear"
            )
            merged = self.blend[level](fine + coarse)
        logits: Tensor = self.classifier(merged)
        return logits


def _block(inputs: int, outputs: int, kernel: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _is_slow_in_bfloat16(layer: nn.Conv2d) -> bool:
    """Tell the depthwise layers whose bfloat16 gradient oneDNN has no fast kernel for."""
    return layer.groups > 1 and (layer.stride[0] > 1 or layer.kernel_size[0] > 3)


class _Float32OnCpu(nn.Conv2d):
    """Leaves mixed precision on a CPU, which halves the time of a training step there."""

    def forward(self, input: Tensor) -> Tensor:  # noqa: A002
        if not (input.is_cpu and input.requires_grad):
            return super().forward(input)
        with torch.autocast("cpu", enabled=False):
            return super().forward(input.float()).to(input.dtype)
