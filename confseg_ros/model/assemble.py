"""Making a model file's graph from a network, and cutting it apart at `logits`."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import onnx
from onnx import TensorProto, compose, helper

from confseg_ros.errors import ConfsegError
from confseg_ros.model import tail
from confseg_ros.model.class_axis import ClassAxis
from confseg_ros.model.graph import Graph, Tensor
from confseg_ros.model.info import ModelInfo

OPSET = 17  # The newest that TensorRT 8.6 reads.
IMAGE = "image"
LOGITS = "logits"

_IR_VERSION = 8


def assemble(
    network: onnx.ModelProto, info: ModelInfo, *, mean: Sequence[float], std: Sequence[float]
) -> onnx.ModelProto:
    """Put the normalisation before a network and the evidential tail after it.

    Args:
        network: At opset 17. Takes one float32 [1, 3, H, W] tensor, `(rgb / 255 - mean) / std`,
            and first gives float32 logits [1, C, h, w] at any resolution.
        info: The classes, and the input size W x H.
        mean: For red, green and blue.
        std: Likewise.
    """
    body = _with_normalisation(network, info, mean, std)
    shape = _logits_shape(body, info)
    body.graph.output[0].CopyFrom(helper.make_tensor_value_info(LOGITS, TensorProto.FLOAT, shape))
    model = join(body, _tail(body.graph.output[0], info, shape))
    info.store(model)
    return model


def split(model: onnx.ModelProto) -> tuple[onnx.ModelProto, onnx.ModelProto]:
    """Cut a model at `logits` into its network and its tail, which stays in float32."""
    logits = next(value for value in model.graph.value_info if value.name == LOGITS)
    return extract(model, [logits]), extract(model, model.graph.output, given=logits)


def join(network: onnx.ModelProto, tail: onnx.ModelProto) -> onnx.ModelProto:
    """Undo `split`."""
    first, second = network.graph, tail.graph
    inputs = [*first.input, *(value for value in second.input if value.name != LOGITS)]
    constants = [*first.initializer, *second.initializer]
    model = _model([*first.node, *second.node], inputs, second.output, constants)
    model.graph.value_info.extend(first.output)
    return model


def extract(
    model: onnx.ModelProto,
    outputs: Iterable[onnx.ValueInfoProto],
    *,
    given: onnx.ValueInfoProto | None = None,
) -> onnx.ModelProto:
    """Return the part of a model that computes `outputs`, taking `given` as an input."""
    graph, outputs = model.graph, list(outputs)
    needed, nodes = {value.name for value in outputs}, []
    for node in reversed(graph.node):
        if needed.intersection(node.output) and not (given and given.name in node.output):
            needed.update(_reads(node))
            nodes.append(node)
    inputs = [value for value in (given, *graph.input) if value and value.name in needed]
    constants = [constant for constant in graph.initializer if constant.name in needed]
    return _model(nodes[::-1], inputs, outputs, constants)


def _reads(node: onnx.NodeProto) -> Iterator[str]:
    """Name a node's inputs, with those that the branches of an If or a Loop take from outside."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _reads(inner)


def _with_normalisation(
    network: onnx.ModelProto, info: ModelInfo, mean: Sequence[float], std: Sequence[float]
) -> onnx.ModelProto:
    body = compose.add_prefix_graph(network.graph, "network/")
    width, height = info.size
    image = helper.make_tensor_value_info(IMAGE, TensorProto.UINT8, [1, height, width, 3])
    offset, scale = (np.array(v, np.float32).reshape(1, 3, 1, 1) * 255 for v in (mean, std))

    before = Graph("normalise")
    pixels = before.op("Cast", Tensor(before, IMAGE), to=TensorProto.FLOAT)
    planes = before.op("Transpose", pixels, perm=[0, 3, 1, 2])
    before.op("Mul", planes - offset, 1 / scale, name=body.input[0].name)

    rename = helper.make_node("Identity", [body.output[0].name], [LOGITS], name=LOGITS)
    logits = helper.make_tensor_value_info(LOGITS, TensorProto.FLOAT, None)
    nodes, constants = [*before.nodes, *body.node, rename], [*before.constants, *body.initializer]
    return _model(nodes, [image], [logits], constants)


def _logits_shape(body: onnx.ModelProto, info: ModelInfo) -> list[int | None]:
    """Find the logits' shape; a side that ONNX cannot infer is None."""
    inferred = onnx.shape_inference.infer_shapes(body, data_prop=True).graph.output[0]
    sides = [side.dim_value or None for side in inferred.type.tensor_type.shape.dim] or [None] * 4
    count = len(info.classes)
    if len(sides) != 4 or sides[1] not in (None, count):
        raise ConfsegError(
            f"The network's logits have the shape {sides}; {count} classes need [1, {count}, h, w]."
        )
    return [1, count, *sides[2:]]


def _tail(
    logits: onnx.ValueInfoProto, info: ModelInfo, shape: Sequence[int | None]
) -> onnx.ModelProto:
    count, (width, height) = len(info.classes), info.size
    graph, full = Graph("tail"), [1, count, height, width]
    classes = ClassAxis(graph, count)
    tempered = Tensor(graph, LOGITS) / Tensor(graph, "temperature")
    rows, columns = shape[2:]
    if rows is None or columns is None:
        tempered = graph.op("Resize", tempered, None, None, np.array(full), mode="linear")
        rows, columns = height, width
    parts = [_stretch(part, 3, columns, width) for part in classes.parts(tempered)]
    tail.write_tail([_stretch(part, 2, rows, height) for part in parts], classes)

    describe = helper.make_tensor_value_info
    lengths = zip(tail.INPUTS, (count, count, 1), strict=True)
    inputs = [logits, *(describe(name, TensorProto.FLOAT, [length]) for name, length in lengths)]
    outputs = [
        describe(
            name,
            TensorProto.UINT8 if name in tail.BYTE_OUTPUTS else TensorProto.FLOAT,
            [1, 1, height, width],
        )
        for name in tail.OUTPUTS
    ]
    outputs.append(describe(tail.PROBABILITY, TensorProto.FLOAT, full))
    return _model(graph.nodes, inputs, outputs, graph.constants)


def _stretch(value: Tensor, axis: int, old: int, new: int) -> Tensor:
    """Resize along one axis, as a linear Resize does; OpenVINO's own takes ten times as long."""
    if old == new:
        return value
    centres = np.clip((np.arange(new) + 0.5) * old / new - 0.5, 0, old - 1)
    weight = (centres % 1).astype(np.float32).reshape(-1, *[1] * (3 - axis))
    before, after = (
        value.graph.op("Gather", value, nearest(centres).astype(np.int32), axis=axis)
        for nearest in (np.floor, np.ceil)
    )
    return before * (1 - weight) + after * weight


def _model(
    nodes: Sequence[onnx.NodeProto],
    inputs: Sequence[onnx.ValueInfoProto],
    outputs: Sequence[onnx.ValueInfoProto],
    constants: Sequence[TensorProto],
) -> onnx.ModelProto:
    return helper.make_model(
        helper.make_graph(nodes, "confseg", inputs, outputs, constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=_IR_VERSION,
        producer_name="confseg_ros",
    )
