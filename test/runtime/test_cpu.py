"""The CPU back end lowers the network's precision, and never the tail's."""

import numpy as np
import onnx
import pytest
from onnx import helper

from confseg_ros.files import STARTER_MODEL
from confseg_ros.model.assemble import assemble
from confseg_ros.model.info import ModelInfo, load_model
from confseg_ros.model.tail import INPUTS, OUTPUTS
from confseg_ros.runtime.cpu import CpuBackend, CpuGraph, cpu_precisions, split_for
from confseg_ros.runtime.thresholds import Thresholds
from confseg_ros.scenes.ride import ride
from test.networks import CLASSES, colour_network

pytestmark = pytest.mark.skipif("bf16" not in cpu_precisions(), reason="this CPU has no bf16")


def resizing_model(path):
    """Give logits of a size that ONNX cannot infer, for which the tail starts with a Resize."""
    body = colour_network()
    body.graph.node[0].output[0] = "fine"
    body.graph.node.extend(
        [
            helper.make_node("Constant", [], ["root"], value_floats=[1, 1, 0.25, 0.25]),
            helper.make_node("Sqrt", ["root"], ["scales"]),
            helper.make_node("Resize", ["fine", "", "scales"], ["y"]),
        ]
    )
    model = assemble(body, ModelInfo(CLASSES, (64, 48)), mean=(0, 0, 0), std=(1, 1, 1))
    onnx.save(model, path)
    return load_model(path)


def assert_exact_tail(model, precision):
    backend = CpuBackend(model, precision=precision)
    [(rgb, _)] = ride(0, frames=1, size=model.info.size)
    inputs = {"image": rgb[None], **Thresholds.accept_all(CLASSES).graph_inputs()}
    inputs["temperature"] = np.float32([1.001])  # bf16 would round it to 1.
    network, tail = split_for(model, precision)
    logits = CpuGraph(network, precision=precision)(inputs)
    wanted, got = CpuGraph(tail)(inputs | logits), backend.run(inputs)
    for name in OUTPUTS[3:]:
        np.testing.assert_allclose(got[name], wanted[name], atol=1e-5)


@pytest.mark.parametrize("precision", ["int8", "bf16"])
def test_the_starters_scores_are_those_of_a_float32_tail(precision):
    assert_exact_tail(load_model(STARTER_MODEL), precision)


def test_a_graph_is_vouched_for_only_after_inputs_that_it_has(tiny_model):
    graph = CpuGraph(load_model(tiny_model).proto, precision="bf16")
    assert graph.keeps_float32_after(INPUTS)
    assert not graph.keeps_float32_after(["renamed"])


def test_a_tail_that_openvino_would_lower_stays_in_float32(tmp_path):
    model = resizing_model(tmp_path / "model.onnx")
    assert not CpuGraph(model.proto, precision="bf16").keeps_float32_after(INPUTS)
    assert_exact_tail(model, "bf16")
