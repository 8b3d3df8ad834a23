"""The starter in float16, emulated: it must not overflow, nor come near the probes' tolerances."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from confseg_ros.files import STARTER_MODEL
from confseg_ros.model.info import load_model
from confseg_ros.model.precision import with_half_network
from confseg_ros.runtime.tensorrt import check


def rounded(proto):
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


def test_the_starter_passes_at_a_fifth_of_the_tolerances(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    ort = pytest.importorskip("onnxruntime")
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(rounded(onnx.load(STARTER_MODEL)).SerializeToString(), options)
    names = [output.name for output in session.get_outputs()]

    def fault_at(share):
        monkeypatch.setattr(check, "TOLERANCES", {k: share * v for k, v in usual.items()})
        return check.find_fault(
            lambda inputs: dict(zip(names, session.run(names, inputs), strict=True)), starter
        )

    starter, usual = load_model(STARTER_MODEL), check.TOLERANCES
    assert fault_at(0.2) is None
    assert "aleatoric" in fault_at(0.001), "nothing was rounded"
