"""Tiny random versions of the paper's networks, and rides that they can learn in seconds."""

import cv2
import numpy as np
import timm
import torch
import transformers

from confseg_ros.io.dataset import write_sample

_STAGES = ["stage1", "stage2", "stage3", "stage4"]
_SWIN = {
    "embed_dim": 8,
    "depths": [1, 2, 1, 1],
    "num_heads": [1, 1, 2, 2],
    "window_size": 4,
    "image_size": 128,
}


def _dinov2():
    config = transformers.Dinov2Config(
        hidden_size=16, num_hidden_layers=2, num_attention_heads=2, patch_size=8, image_size=32
    )
    return transformers.Dinov2Model(config)


def _mask2former():
    config = transformers.Mask2FormerConfig(
        backbone_config=transformers.Swinv2Config(**_SWIN, out_features=_STAGES),
        **dict.fromkeys(("feature_size", "mask_feature_size", "hidden_dim"), 32),
        **dict.fromkeys(("encoder_feedforward_dim", "dim_feedforward"), 32),
        encoder_layers=1,
        decoder_layers=2,
        num_attention_heads=2,
        num_queries=8,
        num_labels=19,
    )
    return transformers.Mask2FormerForUniversalSegmentation(config)


def _segformer():
    config = transformers.SegformerConfig(
        depths=[1] * 4,
        hidden_sizes=[8, 8, 16, 16],
        num_attention_heads=[1, 1, 2, 2],
        decoder_hidden_size=16,
    )
    return transformers.SegformerForImageClassification(config)


def _swin():
    return transformers.SwinForImageClassification(transformers.SwinConfig(**_SWIN))


def _upernet():
    backbone = transformers.ConvNextConfig(
        hidden_sizes=[8] * 4, depths=[1] * 4, out_features=_STAGES
    )
    config = transformers.UperNetConfig(
        backbone_config=backbone, hidden_size=8, use_auxiliary_head=False
    )
    return transformers.UperNetForSemanticSegmentation(config)


def _dpt():
    config = transformers.DPTConfig(
        **dict.fromkeys(("hidden_size", "intermediate_size", "fusion_hidden_size"), 8),
        num_hidden_layers=4,
        num_attention_heads=2,
        image_size=64,
        backbone_out_indices=[0, 1, 2, 3],
        neck_hidden_sizes=[8] * 4,
    )
    return transformers.DPTForSemanticSegmentation(config)


def save_pretrained(name, folder):
    """Save a random model as the hub would hold it."""
    torch.manual_seed(0)
    if name.startswith("timm/"):
        network = timm.create_model(name.removeprefix("timm/"))
        timm.models.save_for_hf(network, folder, safe_serialization=True)
    else:
        builders = (_dinov2, _dpt, _mask2former, _segformer, _swin, _upernet)
        {one.__name__: one for one in builders}[f"_{name}"]().save_pretrained(folder)
    return folder


def frame(seed, size=(96, 64)):
    """Give a bright sky over a dark road with a red box, and its label."""
    rng = np.random.default_rng(seed)
    label = np.full(size[::-1], 2, np.uint8)
    label[int(size[1] * rng.uniform(0.3, 0.6)) :] = 0
    x, y = rng.integers(size[0] - 32), rng.integers(size[1] - 28)
    label[y : y + 28, x : x + 32] = 1
    colours = np.array([[50, 50, 50], [230, 20, 20], [190, 210, 240]], np.uint8)
    blotches = cv2.resize(rng.integers(15, size=(6, 8, 3), dtype=np.uint8), size)
    return colours[label] + blotches, label


def write_rides(root, lengths, first_seed=0):
    """Write a dataset with one ride of each length."""
    seeds = iter(range(first_seed, first_seed + sum(lengths)))
    for ride, length in enumerate(lengths):
        for number in range(length):
            write_sample(root, f"ride{ride}", f"{number}", *frame(next(seeds)))
    return root
