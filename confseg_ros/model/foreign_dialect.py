"""Rewriting anyone's ONNX graph as a model file has it: standard opset 17, in float32."""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import TensorProto, defs, helper, inliner, numpy_helper, version_converter

from confseg_ros.errors import ConfsegError
from confseg_ros.model.assemble import OPSET, extract

_STANDARD = ("", "ai.onnx")
_HELD_BACK = "confseg.held"
_OTHER_FLOATS = (TensorProto.FLOAT16, TensorProto.DOUBLE)


def standardise(proto: onnx.ModelProto) -> onnx.ModelProto:
    """Return the same function at opset 17 in float32. `proto` is used up."""
    if proto.functions:
        proto = inliner.inline_local_functions(proto)
    needed = extract(proto, proto.graph.output).graph.node
    del proto.graph.node[:]
    proto.graph.node.extend(needed)
    if custom := {node.op_type for node in _nodes(proto) if node.domain not in _STANDARD}:
        raise ConfsegError(
            f"The network uses operators that are not standard ONNX: {', '.join(sorted(custom))}"
            ". Export it without a runtime's optimiser or plug-ins."
        )
    to_float32(proto)
    version = next(entry.version for entry in proto.opset_import if entry.domain in _STANDARD)
    try:
        if version > OPSET:
            proto = _lower(proto)
        elif version < OPSET:
            proto = _raise(proto, version)
        onnx.shape_inference.infer_shapes(proto, check_type=True)
    except (RuntimeError, version_converter.ConvertError) as error:
        raise ConfsegError(
            f"The network cannot be converted from opset {version} to {OPSET}, the newest that "
            f"every TensorRT reads. Export it at opset {OPSET}. ONNX says: {error}"
        ) from error
    return proto


def uses_float16(proto: onnx.ModelProto) -> bool:
    """Whether a network rounds its pixels to float16, on entry or by a cast."""
    entry = proto.graph.input[0].type.tensor_type.elem_type
    return TensorProto.FLOAT16 in {entry, *(target.i for target in _cast_targets(proto))}


def _raise(proto: onnx.ModelProto, version: int) -> onnx.ModelProto:
    proto.ir_version = max(proto.ir_version, 4)  # Before 4, every constant was an input too.
    proto = version_converter.convert_version(proto, OPSET)
    if version < 11:
        # Resizing aligned its corners this way then, and the converter leaves the new default.
        for node in _nodes(proto):
            if node.op_type == "Resize":
                _set(node, coordinate_transformation_mode="asymmetric", nearest_mode="floor")
    return proto


def _lower(proto: onnx.ModelProto) -> onnx.ModelProto:
    """Convert down, doing by hand what ONNX's converter cannot: newer operators, and Split."""
    known = {s.name for s in defs.get_all_schemas_with_history() if s.since_version <= OPSET}
    if newer := sorted({("", node.op_type) for node in _nodes(proto) if node.op_type not in known}):
        typed = onnx.shape_inference.infer_shapes(proto, data_prop=True)
        proto = inliner.inline_selected_functions(typed, newer, inline_schema_functions=True)
    proto = onnx.shape_inference.infer_shapes(proto, data_prop=True)
    splits = [node for node in _nodes(proto) if node.op_type == "Split"]
    for node in splits:
        _state_split_sizes(node, proto.graph)
        node.domain = _HELD_BACK
    proto.opset_import.append(helper.make_opsetid(_HELD_BACK, 1))
    proto = version_converter.convert_version(proto, OPSET)
    for node in _nodes(proto):
        node.domain = ""
    return proto


def _state_split_sizes(node: onnx.NodeProto, graph: onnx.GraphProto) -> None:
    """Replace `num_outputs`, which allows a smaller last part, by the sizes that ONNX inferred."""
    attributes = {attribute.name: attribute.i for attribute in node.attribute}
    axis = attributes.get("axis", 0)
    del node.attribute[:]
    _set(node, axis=axis)
    shapes = {value.name: value.type.tensor_type.shape.dim for value in graph.value_info}
    sizes = [shapes[name][axis].dim_value if shapes.get(name) else 0 for name in node.output]
    if "num_outputs" in attributes and all(sizes):
        name = f"{node.output[0]}/sizes"
        graph.initializer.append(numpy_helper.from_array(np.array(sizes, np.int64), name))
        node.input[1:] = [name]


def to_float32(proto: onnx.ModelProto) -> None:
    """Rewrite the float16 in a graph, and the float64, which TensorRT 8.6 does not have."""
    constants = [constant for graph in _graphs(proto.graph) for constant in graph.initializer]
    constants += [attribute.t for node in _nodes(proto) for attribute in node.attribute]
    for target in _cast_targets(proto):
        if target.i in _OTHER_FLOATS:
            target.i = TensorProto.FLOAT
    for constant in constants:
        if constant.data_type in _OTHER_FLOATS:
            values = numpy_helper.to_array(constant).astype(np.float32)
            constant.CopyFrom(numpy_helper.from_array(values, constant.name))


def _cast_targets(proto: onnx.ModelProto) -> list[onnx.AttributeProto]:
    return [each for node in _nodes(proto) for each in node.attribute if each.name == "to"]


def _set(node: onnx.NodeProto, **attributes: str | int) -> None:
    kept = [attribute for attribute in node.attribute if attribute.name not in attributes]
    del node.attribute[:]
    node.attribute.extend([*kept, *(helper.make_attribute(*item) for item in attributes.items())])


def _nodes(proto: onnx.ModelProto) -> list[onnx.NodeProto]:
    return [node for graph in _graphs(proto.graph) for node in graph.node]


def _graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    """A graph, and the branches and loop bodies inside it."""
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _graphs(attribute.g)
