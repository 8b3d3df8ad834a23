"""A model with its network in float16 and its tail still in float32."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from confseg_ros.arrays import Floats
from confseg_ros.model.assemble import OPSET, extract, join, split

# Float16 starts at these, where the time goes, and spreads to whatever reads their results. So
# the image's normalisation and any arithmetic on shapes stay exact.
_HEAVY = frozenset({"Conv", "ConvTranspose", "Gemm", "MatMul"})
# These outgrow float16's range on ordinary values, as in a normalisation that is written out.
_WIDE = frozenset(
    {"CumSum", "Exp", "Pow", "ReduceL1", "ReduceL2", "ReduceProd", "ReduceSum", "ReduceSumSquare"}
)
_LARGEST_HALF = float(np.finfo(np.float16).max)


def is_quantised(model: onnx.ModelProto) -> bool:
    """Tell whether the network is an INT8 one, which has no float16 form."""
    return any(node.op_type == "DequantizeLinear" for node in model.graph.node)


def with_half_network(model: onnx.ModelProto) -> onnx.ModelProto:
    """Return the model with its network in float16, up to `logits`.

    The usual converters send even the nodes that they are told to keep through float16.
    """
    network, tail = split(model)
    graph = onnx.shape_inference.infer_shapes(network, data_prop=True).graph
    values = _float_constants(graph)
    too_large = {name for name, value in values.items() if (abs(value) > _LARGEST_HALF).any()}
    floats = set(values) | {
        value.name
        for value in (*graph.value_info, *graph.output)
        if value.type.tensor_type.elem_type == TensorProto.FLOAT
    }

    # Each float16 tensor gets a float32 twin under its old name; `extract` drops the unread ones.
    nodes: list[onnx.NodeProto] = []
    computed_in_half: set[str] = set()
    narrowed: set[str] = set()
    for node in graph.node:
        places = _places_for_half(node, floats)
        reads = [node.input[place] for place in places]
        wanted = node.op_type in _HEAVY or computed_in_half.intersection(reads)
        if not (reads and wanted) or node.op_type in _WIDE or too_large.intersection(reads):
            nodes.append(node)
            continue
        for place, name in zip(places, reads, strict=True):
            node.input[place] = _half(name)
            if name in computed_in_half or name in narrowed:
                continue
            narrowed.add(name)
            if name in values:
                weights = numpy_helper.from_array(values[name].astype(np.float16), _half(name))
                network.graph.initializer.append(weights)
            else:
                nodes.append(_cast(name, _half(name), TensorProto.FLOAT16))
        nodes.append(node)
        for place, name in enumerate(node.output):
            if name in floats and node.op_type != "Cast":
                node.output[place] = _half(name)
                computed_in_half.add(name)
                nodes.append(_cast(_half(name), name, TensorProto.FLOAT))
    del network.graph.node[:]
    network.graph.node.extend(nodes)
    return join(extract(network, network.graph.output), tail)


def _float_constants(graph: onnx.GraphProto) -> dict[str, Floats]:
    constants = {constant.name: constant for constant in graph.initializer}
    for node in graph.node:
        if node.op_type == "Constant":
            constants[node.output[0]] = node.attribute[0].t
        elif node.op_type == "Identity" and node.input[0] in constants:  # PyTorch's shared weights.
            constants[node.output[0]] = constants[node.input[0]]
    return {
        name: numpy_helper.to_array(constant)
        for name, constant in constants.items()
        if constant.data_type == TensorProto.FLOAT
    }


def _places_for_half(node: onnx.NodeProto, floats: set[str]) -> list[int]:
    """List a node's float inputs that may be float16. Resize's scales, for one, may not."""
    if node.domain:
        return []
    formal = onnx.defs.get_schema(node.op_type, OPSET).inputs
    return [
        place
        for place, name in enumerate(node.input)
        if name in floats and "tensor(float16)" in formal[min(place, len(formal) - 1)].types
    ]


def _half(name: str) -> str:
    return f"{name}/half"


def _cast(source: str, target: str, kind: int) -> onnx.NodeProto:
    return helper.make_node("Cast", [source], [target], name=f"{target}/cast", to=kind)
