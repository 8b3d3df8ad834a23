"""Anyone's ONNX network: opening it, and fitting its two ends to what `assemble` takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, compose, helper

from confseg_ros.arrays import Size
from confseg_ros.errors import ConfsegError
from confseg_ros.model.assemble import extract
from confseg_ros.model.foreign_dialect import standardise
from confseg_ros.model.graph import Graph, Tensor
from confseg_ros.model.info import MAX_FILE_BYTES, MAX_INPUT_SIDE
from confseg_ros.model.tail import INPUTS

_PIXEL_TYPES = (TensorProto.FLOAT, TensorProto.FLOAT16, TensorProto.UINT8)
_RESHAPING = {"Cast", "Identity", "Reshape", "Resize", "Squeeze", "Transpose", "Unsqueeze"}
_ACTIVATIONS = {"ArgMax", "LogSoftmax", "Sigmoid", "Softmax"}


@dataclass(frozen=True)
class Network:
    """A network with one image input of a fixed size."""

    proto: onnx.ModelProto
    input: str
    dtype: str
    channels_last: bool
    size: Size


@dataclass(frozen=True)
class Logits:
    """The output that holds a network's logits; `shape` is C x h x w in either layout."""

    name: str
    channels_last: bool
    shape: tuple[int, ...]


def open_network(path: Path, *, size: Size | None = None, output: str | None = None) -> Network:
    """Load a network, and fix its input to one image.

    Args:
        path: The ONNX file. Its external data, if it has any, lies beside it.
        size: The input size, where the file leaves it open.
        output: Any tensor of the graph, to be its only output.
    """
    proto = _load(path)
    graph = proto.graph
    constants = {constant.name for constant in graph.initializer}
    inputs = [value for value in graph.input if value.name not in constants]
    names = [value.name for value in inputs]
    if set(INPUTS) <= set(names):
        raise ConfsegError(f"{path} is a confseg model already. Pass it to --model.")
    if len(inputs) != 1:
        raise ConfsegError(
            f"{path} has the inputs {', '.join(names) or 'none'}. Export it with the image alone."
        )
    element = inputs[0].type.tensor_type.elem_type
    if element not in _PIXEL_TYPES:
        raise ConfsegError(
            f"{path} takes {TensorProto.DataType.Name(element)}, not float32, float16 or uint8."
        )
    channels_last, (width, height) = _input_geometry(inputs[0], size, path)
    shape = [1, height, width, 3] if channels_last else [1, 3, height, width]
    del graph.input[:], graph.value_info[:]
    graph.input.append(helper.make_tensor_value_info(names[0], element, shape))
    if output is not None and not any(output in node.output for node in graph.node):
        raise ConfsegError(f"{path} has no tensor named {output!r}.")
    _set_outputs(proto, [output] if output else [value.name for value in graph.output])
    dtype = helper.tensor_dtype_to_np_dtype(element).name
    return Network(proto, names[0], dtype, channels_last, (width, height))


def final_activation(network: Network, output: str) -> tuple[str, str] | None:
    """The Softmax, ArgMax or the like that an output comes from, and the tensor before it."""
    found = None
    for node in reversed(network.proto.graph.node):
        if output in node.output and node.op_type in _ACTIVATIONS | _RESHAPING:
            output = node.input[0]
            if node.op_type in _ACTIVATIONS:
                found = node.op_type, output
    return found


def adapt(
    network: Network, logits: Logits, *, bgr: bool, groups: Sequence[Sequence[int]] | None
) -> onnx.ModelProto:
    """Wrap a network so that it takes float32 RGB planes and gives planes of logits.

    Args:
        network: The source, which is left as it is.
        logits: The output to keep.
        bgr: Whether the source takes blue first.
        groups: For each class, the source's classes that merge into it; None keeps them all.
    """
    source = onnx.ModelProto()
    source.CopyFrom(network.proto)
    # TensorRT has no uint8 inside a graph, and such a network begins by casting to float anyway.
    source.graph.input[0].type.tensor_type.elem_type = TensorProto.FLOAT
    _set_outputs(source, [logits.name])
    body = compose.add_prefix_graph(standardise(source).graph, "source/")

    before = Graph("before")
    pixels = Tensor(before, "planes")
    if bgr:
        pixels = before.op("Gather", pixels, np.array([2, 1, 0]), axis=1)
    if network.channels_last:
        pixels = before.op("Transpose", pixels, perm=[0, 2, 3, 1])
    before.op("Identity", pixels, name=body.input[0].name)

    after = Graph("after")
    z = Tensor(after, body.output[0].name)
    if logits.channels_last:
        z = after.op("Transpose", z, perm=[0, 3, 1, 2])
    # States the shape that the probe measured, where ONNX cannot infer it.
    z = after.op("Reshape", z, np.array([1, *logits.shape]))
    if groups is not None:
        z = _merge(z, groups)

    width, height = network.size
    whole = helper.make_graph(
        [*before.nodes, *body.node, *after.nodes],
        "adapted",
        [helper.make_tensor_value_info("planes", TensorProto.FLOAT, [1, 3, height, width])],
        [helper.make_tensor_value_info(z.name, TensorProto.FLOAT, None)],
        [*before.constants, *body.initializer, *after.constants],
    )
    return extract(helper.make_model(whole), whole.output)


def _merge(z: Tensor, groups: Sequence[Sequence[int]]) -> Tensor:
    """Give each class its members' largest logit, which keeps the network's own decision."""
    op = z.graph.op
    members = (op("Gather", z, np.array(group), axis=1) for group in groups)
    merged = op("Concat", *(op("ReduceMax", planes, axes=[1]) for planes in members), axis=1)
    # A maximum drops -inf, and on a GPU NaN too; the tail must see them to reject the pixel.
    magnitude = op("ReduceSum", op("Abs", z), np.array([1]))
    return op("Where", op("Less", magnitude, 1e30), merged, magnitude)


def _load(path: Path) -> onnx.ModelProto:
    if not path.is_file():
        raise ConfsegError(f"There is no ONNX file at {path}.")
    too_large = ConfsegError(f"{path} is larger than the 2 GiB that a model file can hold.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise too_large
    try:
        proto = onnx.load(path, format="protobuf", load_external_data=False)
    except DecodeError as error:
        raise ConfsegError(f"{path} is not an ONNX file, or it is cut short.") from error
    if not proto.graph.node:
        raise ConfsegError(f"{path} holds no ONNX graph.")
    weights = (
        int(np.prod(constant.dims)) * helper.tensor_dtype_to_np_dtype(constant.data_type).itemsize
        for constant in proto.graph.initializer
    )
    if sum(weights) > MAX_FILE_BYTES:
        raise too_large
    try:
        onnx.load_external_data_for_model(proto, str(path.parent))
    except (onnx.checker.ValidationError, ValueError) as error:
        raise ConfsegError(
            f"{path} keeps its weights in another file, which must lie whole beside it: {error}"
        ) from error
    return proto


def _input_geometry(image: onnx.ValueInfoProto, size: Size | None, path: Path) -> tuple[bool, Size]:
    """Find whether channels come last, and the size. Channels left open are taken to be first."""
    sides = [max(side.dim_value, 0) or None for side in image.type.tensor_type.shape.dim]
    if len(sides) != 4 or sides[0] not in (1, None) or not (sides[1] in (3, None) or sides[3] == 3):
        raise ConfsegError(
            f"{path} takes the shape {sides}. One RGB image is [1, 3, H, W] or [1, H, W, 3]."
        )
    channels_last = sides[3] == 3 and sides[1] != 3
    height, width = sides[1:3] if channels_last else sides[2:]
    if size is None:
        if not (width and height):
            raise ConfsegError(f"{path} leaves its input size open. Give one, as --size 640x352.")
        size = width, height
    if width not in (None, size[0]) or height not in (None, size[1]):
        raise ConfsegError(
            f"{path} takes {width or 'W'}x{height or 'H'} images only, not {size[0]}x{size[1]}."
        )
    if not all(0 < side <= MAX_INPUT_SIDE for side in size):
        raise ConfsegError(f"An input has 1 to {MAX_INPUT_SIDE} pixels a side, not {size}.")
    return channels_last, size


def _set_outputs(proto: onnx.ModelProto, names: Sequence[str]) -> None:
    """Name the outputs alone: exporters often declare the shapes of the size that they traced."""
    del proto.graph.output[:]
    proto.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
