"""`transformers` models as functions from an image to per-class logits."""

import json
from inspect import signature
from typing import Any

import torch
from torch import Tensor, nn
from transformers import (
    MODEL_FOR_SEMANTIC_SEGMENTATION_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForSemanticSegmentation,
    AutoModelForUniversalSegmentation,
    Mask2FormerConfig,
)

_STAGES = ["stage1", "stage2", "stage3", "stage4"]


class _Dinov2(nn.Module):
    """Table 9's 1x1 convolution on the patch tokens."""

    def __init__(self, backbone: Any, class_count: int) -> None:  # noqa: ANN401
        super().__init__()
        self.backbone, self.stride = backbone, backbone.config.patch_size
        self.classifier = nn.Conv2d(backbone.config.hidden_size, class_count, 1)

    def forward(self, image: Tensor) -> Tensor:
        rows, columns = (int(side) // self.stride for side in image.shape[2:])
        # The class token, and any registers, come before the patches.
        patches = self.backbone(image).last_hidden_state[:, -rows * columns :]
        logits: Tensor = self.classifier(patches.transpose(1, 2).unflatten(2, (rows, columns)))
        return logits


class _ExportablePooling(nn.AdaptiveAvgPool2d):
    """The same means as two matrix products: ONNX pools only into sizes that divide the input's."""

    def forward(self, input: Tensor) -> Tensor:  # noqa: A002
        wanted: Any = self.output_size
        sizes = zip(
            input.shape[2:], (wanted,) * 2 if isinstance(wanted, int) else wanted, strict=True
        )
        rows, columns = (_means(int(old), new or int(old)).to(input) for old, new in sizes)
        return rows @ input @ columns.T


def _means(old: int, new: int) -> Tensor:
    """The matrix [new, old] that averages each of PyTorch's adaptive windows."""
    edges, places = torch.arange(new + 1)[:, None] * old, torch.arange(old) * new
    inside = (places + new > edges[:-1]) & (places < edges[1:])
    return inside / inside.sum(1, keepdim=True)


class _Semantic(nn.Module):
    """A model that gives logits by itself, such as SegFormer."""

    def __init__(self, model: Any) -> None:  # noqa: ANN401
        super().__init__()
        self.model = model
        self.stride = getattr(model.config, "patch_size", None) or 32
        # A vision transformer otherwise takes only the size that it was pretrained at.
        takes = signature(model.forward).parameters
        self._options = dict.fromkeys({"interpolate_pos_encoding"}.intersection(takes), True)
        for layer in model.modules():
            if type(layer) is nn.AdaptiveAvgPool2d:
                layer.__class__ = _ExportablePooling

    @property
    def backbone(self) -> Any:  # noqa: ANN401
        return getattr(self.model, "backbone", self.model.base_model)

    def forward(self, image: Tensor) -> Tensor:
        logits: Tensor = self.model(image, **self._options).logits
        return logits


class _Mask2Former(_Semantic):
    @property
    def backbone(self) -> Any:  # noqa: ANN401
        return self.model.model.pixel_level_module.encoder

    def forward(self, image: Tensor) -> Tensor:
        queries = self.model(image)
        return query_logits(queries.class_queries_logits, queries.masks_queries_logits)


def query_logits(classes: Tensor, masks: Tensor) -> Tensor:
    """Turn Mask2Former's queries into per-class logits [N, C, h, w].

    The usual sum of probabilities lies between 0 and 1, which Eq. 5 reads as next to no evidence
    everywhere. Here the queries compete for each pixel, and it gets the winners' class logits.

    Args:
        classes: [N, Q, C + 1]; the last class is "no object", and such a query wins nothing.
        masks: [N, Q, h, w].
    """
    real = classes[..., :-1]
    log_real = real.logsumexp(-1, keepdim=True) - classes.logsumexp(-1, keepdim=True)
    shares = (masks.flatten(2) + log_real).softmax(1)
    return torch.unflatten(
        real.transpose(1, 2) @ shares, 2, [int(side) for side in masks.shape[2:]]
    )


def configure(weights: str) -> tuple[str, dict[str, Any]]:
    """Give the kind of network that a pretrained model becomes, and its configuration."""
    config = AutoConfig.from_pretrained(weights, trust_remote_code=False)
    if config.model_type in ("swin", "swinv2"):
        config.out_features = _STAGES
        config = Mask2FormerConfig(backbone_config=config)
    if config.model_type in ("dinov2", "dinov2_with_registers", "mask2former"):
        kind = config.model_type.partition("_")[0]
    elif type(config) in MODEL_FOR_SEMANTIC_SEGMENTATION_MAPPING:
        kind = "transformers"
    else:
        raise ValueError(f"`transformers` has no segmentation head for {config.model_type} models.")
    return kind, json.loads(config.to_json_string(use_diff=False)) | {"_name_or_path": ""}


def build(
    kind: str, settings: dict[str, Any], class_count: int, weights: str | None = None
) -> nn.Module:
    """Build a network, with whichever of the pretrained `weights` fit it."""
    config = AutoConfig.for_model(**settings)
    config.num_labels = class_count
    if kind == "dinov2":
        return _Dinov2(_load(AutoModel, config, weights), class_count)
    if kind == "transformers":
        return _Semantic(_load(AutoModelForSemanticSegmentation, config, weights))
    if weights is None or AutoConfig.from_pretrained(weights).model_type == "mask2former":
        return _Mask2Former(_load(AutoModelForUniversalSegmentation, config, weights))
    network = _Mask2Former(_load(AutoModelForUniversalSegmentation, config, None))
    # Not AutoBackbone, which asks the hub about a folder or a cached model too.
    backbone = _load(type(network.backbone), config.backbone_config, weights)
    network.backbone.load_state_dict(backbone.state_dict())
    return network


def _load(auto: Any, config: Any, weights: str | None) -> Any:  # noqa: ANN401
    if weights is None:
        return auto.from_config(config, dtype=torch.float32, trust_remote_code=False)
    return auto.from_pretrained(
        weights,
        config=config,
        dtype=torch.float32,
        ignore_mismatched_sizes=True,
        trust_remote_code=False,
    )
