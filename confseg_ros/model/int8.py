"""The network with its wide convolutions in 8-bit integers, from ranges that the model records.

Each input channel has a scale and an offset of its own, which fold into the weights and the bias.
"""

import json
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import onnx
from onnx import helper, numpy_helper

from confseg_ros.arrays import Floats
from confseg_ros.model.assemble import extract
from confseg_ros.model.graph import Graph, Tensor

Ranges: TypeAlias = Mapping[str, Floats]
"""By tensor, 3 x C: each channel's lowest, highest and mean value."""

_METADATA_KEY = "confseg.ranges"
_MIN_CHANNELS = 32  # A narrower layer loses more labels than it saves time.
_LEAST_EFFECT = 0.1  # Of the strongest channel's: a quiet one may wake on another street.


def store_ranges(model: onnx.ModelProto, ranges: Ranges) -> None:
    """Record the ranges in the model's metadata."""
    listed = {name: np.round(rows.astype(float), 5).tolist() for name, rows in ranges.items()}
    model.metadata_props.add(key=_METADATA_KEY, value=json.dumps(listed))


def stored_ranges(model: onnx.ModelProto) -> Ranges:
    """Return the model's ranges, or none if it records none."""
    return {name: np.array(rows, np.float32) for name, rows in json.loads(_stored(model)).items()}


def has_ranges(model: onnx.ModelProto) -> bool:
    """Tell whether the model records any, without parsing them."""
    return _stored(model) != "{}"


def _stored(model: onnx.ModelProto) -> str:
    return next((one.value for one in model.metadata_props if one.key == _METADATA_KEY), "{}")


def wide_convolutions(network: onnx.ModelProto) -> list[onnx.NodeProto]:
    """List the convolutions that integers would speed up: ungrouped, with many channels."""
    shapes = {constant.name: constant.dims for constant in network.graph.initializer}
    return [
        node
        for node in network.graph.node
        if node.op_type == "Conv"
        and all(one.i == 1 for one in node.attribute if one.name == "group")
        and min(shapes.get(node.input[1], [0])[:2]) >= _MIN_CHANNELS
    ]


def to_int8(network: onnx.ModelProto, ranges: Ranges) -> onnx.ModelProto:
    """Quantise each wide convolution whose input has a range."""
    constants = {constant.name: constant for constant in network.graph.initializer}
    chosen = {node.output[0] for node in wide_convolutions(network) if node.input[0] in ranges}
    graph = Graph("int8")
    for node in network.graph.node:
        if node.output[0] in chosen:
            parameters = (numpy_helper.to_array(constants[name]) for name in node.input[1:])
            _write_convolution(graph, node, ranges[node.input[0]], *parameters)
        else:
            graph.nodes.append(node)
    constants |= {constant.name: constant for constant in graph.constants}
    whole = helper.make_graph(graph.nodes, "int8", network.graph.input, [], [*constants.values()])
    return extract(helper.make_model(whole), network.graph.output)


def _write_convolution(
    graph: Graph, node: onnx.NodeProto, span: Floats, weight: Floats, bias: Floats | float = 0.0
) -> None:
    low, high, mean = np.minimum(span[0], 0), np.maximum(span[1], 0), span[2]
    attributes = {one.name: helper.get_attribute_value(one) for one in node.attribute}
    if any(attributes.get("pads", ())) and low.any():
        graph.nodes.append(node)  # Its padding would stand for the lowest value, and not for zero.
        return

    gain = np.abs(weight).max((0, 2, 3)) + 1e-6
    effect = (high - low) * gain
    step = np.maximum(effect, _LEAST_EFFECT * effect.max() + 1e-6) / gain / 255
    zero = np.rint(-low / step)
    codes = graph.op("QuantizeLinear", Tensor(graph, node.input[0]), step, zero.astype(np.uint8))

    folded = weight * step[:, None, None]
    unit = np.abs(folded).max((1, 2, 3), keepdims=True) / 127 + 1e-12
    integers = np.rint(folded / unit)
    # The bias makes the mean input give its exact output, which cancels most of the rounding.
    exact, rounded = weight.sum((2, 3)) @ mean, (integers * unit).sum((2, 3)) @ (mean / step + zero)
    graph.op(
        "Conv",
        graph.op("DequantizeLinear", codes, 1.0),
        graph.op("DequantizeLinear", integers.astype(np.int8), unit.ravel(), axis=0),
        (bias + exact - rounded).astype(np.float32),
        name=node.output[0],
        **attributes,
    )
