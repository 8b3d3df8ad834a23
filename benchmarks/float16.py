"""TensorRT's float16 network, emulated on a CPU."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from confseg_ros.model.precision import with_half_network
from confseg_ros.runtime.backend import Tensors

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read as the library loads.
import onnxruntime


def emulated(model: Path) -> Callable[[Mapping[str, np.ndarray]], Tensors]:
    """Give a back end's `run` for this model file."""
    options = onnxruntime.SessionOptions()
    # An optimiser would drop the casts that do the rounding.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(_rounded(onnx.load(model)).SerializeToString(), options)
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(names, inputs), strict=True))


def _rounded(proto: onnx.ModelProto) -> onnx.ModelProto:
    """Return the float32 graph with each weight and tensor rounded as in the float16 one."""
    half = with_half_network(proto).graph
    names = {c.name for c in half.initializer} | {o for node in half.node for o in node.output}
    nodes = []
    for constant in proto.graph.initializer:
        if f"{constant.name}/half" in names:
            values = numpy_helper.to_array(constant).astype(np.float16).astype(np.float32)
            constant.CopyFrom(numpy_helper.from_array(values, constant.name))
    for node in proto.graph.node:
        nodes.append(node)
        if f"{(name := node.output[0])}/half" in names:
            node.output[0] = f"{name}/exact"
            nodes += [
                helper.make_node("Cast", node.output[:1], [f"{name}/half"], to=TensorProto.FLOAT16),
                helper.make_node("Cast", [f"{name}/half"], [name], to=TensorProto.FLOAT),
            ]
    graph = proto.graph
    graph.CopyFrom(
        helper.make_graph(nodes, "rounded", graph.input, graph.output, graph.initializer)
    )
    return proto
