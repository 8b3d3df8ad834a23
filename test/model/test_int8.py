"""The network in 8-bit integers."""

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx.reference import ReferenceEvaluator

from confseg_ros import ConfsegError, Segmenter
from confseg_ros.model.assemble import assemble, split
from confseg_ros.model.info import ModelInfo, load_model
from confseg_ros.model.int8 import stored_ranges, to_int8
from confseg_ros.runtime.cpu import CpuGraph, cpu_precisions
from confseg_ros.runtime.ranges import add_ranges
from confseg_ros.runtime.thresholds import Thresholds
from test.networks import CLASSES, network

SIZE = (16, 12)
IMAGES = np.random.default_rng(0).integers(0, 256, (24, 12, 16, 3), np.uint8)
needs_int8 = pytest.mark.skipif("int8" not in cpu_precisions(), reason="this CPU has no int8")


def wide_model(activation="Relu", kernel=3, bias=1.0):
    """Three layers, the middle one wide, over channels whose scales differ a thousandfold."""
    rng, scales = np.random.default_rng(1), np.logspace(-1, 2, 32).reshape(-1, 1, 1)
    constants = {
        "w1": rng.normal(size=(32, 3, 1, 1)) * scales[:, None],
        "w2": rng.normal(size=(32, 32, kernel, kernel)) / scales / (8 * kernel),
        "b2": bias * rng.normal(size=32),
        "w3": rng.normal(size=(3, 32, 1, 1)),
        "b3": [30 * bias, 0, 0],
    }
    nodes = [
        helper.make_node("Conv", ["x", "w1"], ["a"]),
        helper.make_node(activation, ["a"], ["b"]),
        helper.make_node("Conv", ["b", "w2", "b2"], ["c"], pads=[kernel // 2] * 4),
        helper.make_node("Conv", ["c", "w3", "b3"], ["y"]),
    ]
    body = network(nodes, constants, SIZE)
    return assemble(body, ModelInfo(CLASSES, SIZE), mean=(0.5,) * 3, std=(0.5,) * 3)


def both_networks(model):
    add_ranges(model, IMAGES)
    exact = split(model)[0]
    return exact, to_int8(exact, stored_ranges(model))


@pytest.mark.parametrize(("activation", "kernel"), [("Relu", 3), ("Relu", 1), ("Identity", 1)])
def test_the_logits_stay_close_whatever_a_channels_scale_and_sign(activation, kernel):
    exact, quantised = both_networks(wide_model(activation, kernel))
    quantised.opset_import[0].version = 19  # The oldest whose quantisers the reference has.
    image = {"image": IMAGES[:1]}
    wanted, got = (ReferenceEvaluator(one).run(None, image)[0] for one in (exact, quantised))
    assert 0 < np.std(got - wanted) < 0.05 * wanted.std((2, 3)).mean()


def test_a_padded_layer_with_negative_inputs_stays_exact():
    networks = both_networks(wide_model("Identity", 3))
    wanted, got = (CpuGraph(one)({"image": IMAGES[:1]})["logits"] for one in networks)
    np.testing.assert_array_equal(got, wanted)


def test_no_ranges_are_recorded_when_int8_would_change_the_labels():
    model, nearly_grey = wide_model(bias=0.0), IMAGES // 64 + 126
    add_ranges(model, [IMAGES[0], *nearly_grey])
    assert not stored_ranges(model)


@needs_int8
def test_a_model_with_ranges_runs_in_int8_by_default(tmp_path):
    model = wide_model(bias=0.0)
    add_ranges(model, IMAGES)
    onnx.save(model, tmp_path / "model.onnx")
    opened = load_model(tmp_path / "model.onnx"), Thresholds.accept_all(CLASSES)
    fast, exact = Segmenter(*opened, "cpu"), Segmenter(*opened, "cpu", precision="fp32")
    assert fast.backend.precision == "int8"
    assert np.mean([fast(rgb).label == exact(rgb).label for rgb in IMAGES]) > 0.98


def test_a_model_without_ranges_is_never_run_in_int8(tiny_model, tiny_thresholds):
    assert Segmenter(tiny_model, tiny_thresholds, "cpu").backend.precision != "int8"
    with pytest.raises(ConfsegError, match="not in int8"):
        Segmenter(tiny_model, tiny_thresholds, "cpu", precision="int8")
