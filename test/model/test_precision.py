import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

from confseg_ros.model.assemble import assemble, split
from confseg_ros.model.info import ModelInfo
from confseg_ros.model.precision import with_half_network
from test.networks import CLASSES, network

SIZE = (8, 6)
IMAGE = np.random.default_rng(0).integers(0, 256, (1, 6, 8, 3), np.uint8)
CONSTANTS = {
    "w": np.random.default_rng(1).normal(0, 0.5, (3, 3, 1, 1)),
    "one": 1,
    "two": 2,
    "thousand": 1000,
    "million": 1e6,
    "same_size": [1, 1, 1, 1],
}
node = helper.make_node

# Each leads from `a` to `b`, by way of `t` and `u`.
BLOCKS = {
    "conv": lambda a, b, t, u: [
        node("Conv", [a, "w"], [t]),
        node("Relu", [t], [u]),
        node("Add", [a, u], [b]),
    ],
    "resize": lambda a, b, *_: [node("Resize", [a, "", "same_size"], [b])],
    "shape": lambda a, b, t, _: [node("Shape", [a], [t]), node("Reshape", [a, t], [b])],
    "cast": lambda a, b, *_: [node("Cast", [a], [b], to=TensorProto.FLOAT)],
    "where": lambda a, b, t, _: [node("Less", [a, "one"], [t]), node("Where", [t, a, "one"], [b])],
    "variadic": lambda a, b, *_: [node("Max", [a, a, "one"], [b])],
    "constant": lambda a, b, t, _: [
        node("Constant", [], [t], value_float=0.5),
        node("Mul", [a, t], [b]),
    ],
    "shared": lambda a, b, t, _: [node("Identity", ["w"], [t]), node("Conv", [a, t], [b])],
    "large": lambda a, b, t, _: [
        node("Mul", [a, "million"], [t]),
        node("Div", [t, "million"], [b]),
    ],
}


def model_of(nodes):
    body = network([node("Conv", ["x", "w"], ["v0"]), *nodes], CONSTANTS, SIZE)
    body.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", 1, [1, 3, 6, 8]))
    return assemble(body, ModelInfo(CLASSES, SIZE), mean=(0.5,) * 3, std=(0.25,) * 3)


def logits(model):
    """Evaluate the network in NumPy, where float16 really rounds and overflows."""
    return ReferenceEvaluator(split(model)[0]).run(None, {"image": IMAGE})[0]


def weights(model):
    return {constant.name: constant.data_type for constant in model.graph.initializer}


@settings(max_examples=30)
@given(st.lists(st.sampled_from(sorted(BLOCKS)), max_size=5))
def test_any_network_stays_valid_and_close(kinds):
    nodes = [
        made
        for n, kind in enumerate(kinds)
        for made in BLOCKS[kind](f"v{n}", f"v{n + 1}", f"t{n}", f"u{n}")
    ]
    model = model_of([*nodes, node("Identity", [f"v{len(kinds)}"], ["y"])])
    half = with_half_network(model)
    onnx.checker.check_model(half, full_check=True)
    assert logits(half).dtype == np.float32
    np.testing.assert_allclose(logits(half), logits(model), rtol=0.01, atol=0.02)


def test_only_the_network_changes():
    model = model_of([node("Relu", ["v0"], ["y"])])
    before = model.SerializeToString()
    half = with_half_network(model)
    assert model.SerializeToString() == before
    assert split(half)[1] == split(model)[1]
    assert weights(half)["network/w/half"] == TensorProto.FLOAT16
    assert "network/w" not in weights(half)
    assert (logits(half) != logits(model)).any()


def test_a_written_out_normalisation_does_not_overflow():
    model = model_of(
        [
            node("Mul", ["v0", "thousand"], ["loud"]),
            node("Pow", ["loud", "two"], ["square"]),
            node("ReduceMean", ["square"], ["power"], axes=[1]),
            node("Sqrt", ["power"], ["spread"]),
            node("Div", ["loud", "spread"], ["y"]),
        ]
    )
    assert logits(with_half_network(model)) == pytest.approx(logits(model), abs=0.02)
