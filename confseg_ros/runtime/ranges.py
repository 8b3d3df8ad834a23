"""Measuring the ranges that let a CPU run a model's network in int8."""

from collections.abc import Sequence

import numpy as np
import onnx

from confseg_ros.arrays import Bytes
from confseg_ros.model.assemble import IMAGE, LOGITS, extract, split
from confseg_ros.model.int8 import Ranges, store_ranges, to_int8, wide_convolutions
from confseg_ros.runtime.cpu import CpuGraph

_MIN_AGREEMENT = 0.99


def add_ranges(model: onnx.ModelProto, images: Sequence[Bytes]) -> None:
    """Record ranges from images of the network's size, unless int8 changes 1% of their labels."""
    network = split(model)[0]
    ranges = _measure(network, images)
    exact, quantised = (_labels(one, images) for one in (network, to_int8(network, ranges)))
    if np.mean(exact == quantised) >= _MIN_AGREEMENT:
        store_ranges(model, ranges)


def _measure(network: onnx.ModelProto, images: Sequence[Bytes]) -> Ranges:
    names = dict.fromkeys(node.input[0] for node in wide_convolutions(network))
    probe = CpuGraph(extract(network, (onnx.ValueInfoProto(name=name) for name in names)))
    seen: dict[str, list[object]] = {}
    for image in images:
        for name, tensor in probe({IMAGE: image[np.newaxis]}).items():
            channels = tensor.reshape(tensor.shape[1], -1)
            if channels.shape[1] > 1:  # A pooled vector costs next to nothing as it is.
                summary = channels.min(1), channels.max(1), channels.mean(1)
                seen.setdefault(name, []).append(summary)
    stacks = ((name, np.array(summaries).swapaxes(0, 1)) for name, summaries in seen.items())
    return {
        name: np.stack([low.min(0), high.max(0), mean.mean(0)])
        for name, (low, high, mean) in stacks
    }


def _labels(network: onnx.ModelProto, images: Sequence[Bytes]) -> Bytes:
    graph = CpuGraph(network)
    logits = (graph({IMAGE: image[np.newaxis]})[LOGITS] for image in images)
    return np.array([one.argmax(1) for one in logits], np.uint8)
