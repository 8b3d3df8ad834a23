"""The rules of JetPack's TensorRT, 8.6 and 10.3, which TensorRT-RTX does not enforce."""

import onnx
from onnx import TensorProto, helper, numpy_helper

from confseg_ros.model.assemble import split

FLOATS = {TensorProto.FLOAT, TensorProto.FLOAT16}


def breaches(model):
    """Describe each way in which a model's graph breaks a rule."""
    graph = onnx.shape_inference.infer_shapes(model, strict_mode=True, data_prop=True).graph
    types = {constant.name: constant.data_type for constant in graph.initializer}
    for value in (*graph.input, *graph.value_info, *graph.output):
        types[value.name] = value.type.tensor_type.elem_type
    edge = {value.name for value in (*graph.input, *graph.output)}

    found = [
        f"opset {opset.domain}{opset.version}"
        for opset in model.opset_import
        if opset.domain or opset.version > 17
    ]
    for value in (*graph.input, *graph.output):
        if types[value.name] not in (TensorProto.FLOAT, TensorProto.UINT8):
            found.append(f"{value.name} is neither float32 nor uint8")
        if not all(side.dim_value for side in value.type.tensor_type.shape.dim):
            found.append(f"{value.name} has no fixed shape")
    for node in graph.node:
        found += [f"{node.op_type} {node.name}: {rule}" for rule in _node_rules(node, types, edge)]
    return found + _lost_nans(split(model)[1].graph)


def _node_rules(node, types, edge):
    tensors = [name for name in (*node.input, *node.output) if name]
    bytes_ = [name for name in tensors if types[name] == TensorProto.UINT8]
    if bytes_:
        other = {types[name] for name in tensors} - {TensorProto.UINT8}
        is_cast = node.op_type == "Cast" and other and other <= FLOATS
        if not (is_cast and bytes_[0] in edge):
            yield "uint8 is only cast to or from float, at the graph's edge"
    if any(types[name] == TensorProto.DOUBLE for name in tensors):
        yield "no float64"
    if node.op_type == "Resize":
        options = {option.name: helper.get_attribute_value(option) for option in node.attribute}
        if types[node.input[0]] not in FLOATS or options.get("antialias"):
            yield "no integer or antialiased Resize"
    if node.op_type == "Softplus":
        yield "Softplus may overflow"


def _lost_nans(tail):
    """Find arithmetic that a builder without STRICT_NANS folds away, with any NaN in it."""
    zeros = {c.name for c in tail.initializer if not numpy_helper.to_array(c).any()}
    return [
        f"{node.op_type} {node.name}: folded to a constant"
        for node in tail.node
        if (node.op_type in ("Sub", "Div") and len(set(node.input)) == 1)
        or (node.op_type == "Mul" and zeros.intersection(node.input))
    ]
