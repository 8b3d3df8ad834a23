"""The tail against the paper's equations in float64."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.special import digamma

from confseg_ros.model.assemble import split
from confseg_ros.model.info import load_model
from confseg_ros.runtime.cpu import CpuGraph
from test.networks import constant_model

SIDE = 48


def paper(logits):
    alpha = np.logaddexp(0, logits.astype(np.float64)) + 1
    strength = alpha.sum(0)
    mean = alpha / strength
    total = -(mean * np.log(mean)).sum(0)
    aleatoric = digamma(strength + 1) - (mean * digamma(alpha + 1)).sum(0)
    return {
        "probability": mean,
        "confidence": mean.max(0),
        "aleatoric": aleatoric,
        "epistemic": total - aleatoric,
    }


def compile_tail(folder, shape, size=None):
    model = load_model(constant_model(folder / "model.onnx", np.zeros(shape), size))
    graph = CpuGraph(split(model.proto)[1])

    def run(logits, aleatoric=9.0, epistemic=9.0, temperature=1.0):
        inputs = {
            "logits": logits[None],
            "aleatoric_threshold": np.broadcast_to(aleatoric, len(logits)),
            "epistemic_threshold": np.broadcast_to(epistemic, len(logits)),
            "temperature": [temperature],
        }
        outputs = graph({name: np.array(value, np.float32) for name, value in inputs.items()})
        return {name: value.squeeze() for name, value in outputs.items()}

    run.count = shape[0]
    return run


@pytest.fixture(scope="module", params=[2, 3, 19, 33, 254])
def tail(request, tmp_path_factory):
    return compile_tail(tmp_path_factory.mktemp("tail"), (request.param, SIDE, SIDE))


@pytest.fixture(scope="module")
def small_tail(tmp_path_factory):
    return compile_tail(tmp_path_factory.mktemp("tail"), (3, 2, 5))


def varied_logits(count):
    """Logits in -100..100: rows run from faint to extreme, columns from no winner to many."""
    random = np.random.default_rng(0)
    scale = np.geomspace(0.01, 100, SIDE)[:, None]
    sign = np.where(random.random((count, SIDE, SIDE)) < np.linspace(0, 1, SIDE) ** 3, 1, -1)
    return np.float32(random.random((count, SIDE, SIDE)) * scale * sign)


def test_scores_match_scipy(tail):
    logits = varied_logits(tail.count)
    outputs, expected = tail(logits), paper(logits)
    for name, value in expected.items():
        np.testing.assert_allclose(outputs[name], value, rtol=0, atol=1e-4, err_msg=name)
    np.testing.assert_array_equal(outputs["predicted"], logits.argmax(0))
    scaled = (expected["aleatoric"] + expected["epistemic"]) / np.log(tail.count) * 255
    assert np.abs(outputs["uncertainty"] - scaled).max() < 0.51


def test_a_pixel_needs_both_scores_within_its_own_class_thresholds(tail):
    logits = varied_logits(tail.count)
    scores, random = tail(logits), np.random.default_rng(1)
    # Thresholds that equal some pixel's score also test that the bound is inclusive.
    aleatoric = random.choice(scores["aleatoric"].ravel(), tail.count)
    epistemic = random.choice(scores["epistemic"].ravel(), tail.count)
    predicted = scores["predicted"]
    aleatoric[predicted[-1, 9]], epistemic[predicted[-1, 9]] = scores["aleatoric"][-1, 9], 9
    first = scores["aleatoric"] <= aleatoric[predicted]
    second = scores["epistemic"] <= epistemic[predicted]
    label = tail(logits, aleatoric, epistemic)["label"]
    np.testing.assert_array_equal(label, np.where(first & second, predicted, 255))
    assert (first != second).any()
    assert label[-1, 9] != 255


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_a_non_finite_logit_rejects_its_pixel(tail, bad):
    logits = np.zeros((tail.count, SIDE, SIDE), np.float32)
    logits[0] = 50
    spoilt = np.zeros((SIDE, SIDE), bool)
    for column, index in enumerate((0, 1, tail.count - 1)):
        logits[index, 3, column], spoilt[3, column] = bad, True
    outputs = tail(logits, np.inf, np.inf)
    np.testing.assert_array_equal(outputs["label"], np.where(spoilt, 255, 0))
    assert (outputs["uncertainty"][spoilt] == 255).all()
    assert all(np.isfinite(value).all() for value in outputs.values())


@given(arrays(np.float32, (3, 2, 5), elements=st.floats(-(2.0**90), 2.0**90, width=32)))
def test_any_finite_logits_score_rightly_and_obey_a_negative_threshold(small_tail, logits):
    outputs = small_tail(logits, aleatoric=[9, -1e-9, 9])
    for name, value in paper(logits).items():
        np.testing.assert_allclose(outputs[name], value, rtol=0, atol=1e-4, err_msg=name)
    np.testing.assert_array_equal(outputs["label"] == 255, outputs["predicted"] == 1)


def test_temperature_divides_the_logits(small_tail):
    logits = np.random.default_rng(0).normal(0, 9, (3, 2, 5))
    outputs = small_tail(logits, temperature=2.5)
    np.testing.assert_allclose(outputs["aleatoric"], paper(logits / 2.5)["aleatoric"], atol=1e-4)


@pytest.mark.parametrize("count", [3, 40])
def test_coarse_logits_are_upsampled_bilinearly_before_scoring(tmp_path, count):
    logits = np.float32(np.random.default_rng(0).normal(0, 9, (count, 5, 7)))
    outputs = compile_tail(tmp_path, logits.shape, size=(30, 17))(logits)
    expected = paper(np.stack([cv2.resize(plane, (30, 17)) for plane in logits]))
    np.testing.assert_allclose(outputs["aleatoric"], expected["aleatoric"], atol=1e-4)
