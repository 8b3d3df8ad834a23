import onnx
import pytest
from onnx import TensorProto, helper

from confseg_ros.files import STARTER_MODEL
from confseg_ros.model.info import load_model
from confseg_ros.model.precision import with_half_network
from test.networks import colour_model
from test.runtime.tensorrt.jetson import breaches


def test_the_starter_keeps_the_rules_in_both_precisions():
    proto = load_model(STARTER_MODEL).proto
    assert breaches(proto) == []
    assert breaches(with_half_network(proto)) == []


@pytest.mark.parametrize("count", [2, 3, 19, 254])
def test_the_tail_keeps_the_rules_for_any_class_count(tmp_path, count):
    path = colour_model(tmp_path / "model.onnx", [f"c{index}" for index in range(count)])
    assert breaches(onnx.load(path)) == []


@pytest.mark.parametrize(
    ("node", "rule"),
    [
        (helper.make_node("Identity", ["label"], ["extra"]), "uint8"),
        (helper.make_node("Cast", ["image"], ["extra"], to=TensorProto.INT32), "uint8"),
        (helper.make_node("Cast", ["logits"], ["extra"], to=TensorProto.UINT8), "uint8"),
        (helper.make_node("Cast", ["logits"], ["extra"], to=TensorProto.DOUBLE), "float64"),
        (helper.make_node("Softplus", ["logits"], ["extra"]), "overflow"),
    ],
)
def test_a_broken_rule_is_found(tiny_model, node, rule):
    proto = onnx.load(tiny_model)
    proto.graph.node.append(node)
    (breach,) = breaches(proto)
    assert rule in breach


def test_a_nan_test_that_the_builder_would_fold_is_found(tiny_model):
    proto = onnx.load(tiny_model)
    proto.graph.node.append(helper.make_node("Sub", ["logits", "logits"], ["extra"]))
    proto.graph.output.append(helper.make_tensor_value_info("extra", 1, [1, 3, 48, 64]))
    (breach,) = breaches(proto)
    assert "folded" in breach
