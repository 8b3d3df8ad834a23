import pickle
import re
from array import array
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from confseg_ros.errors import ConfsegError
from confseg_ros.files import STARTER_MODEL, STARTER_THRESHOLDS
from confseg_ros.model.info import load_model
from confseg_ros.runtime.certificate import Certificate, Outcome, doubts
from confseg_ros.runtime.refinement import Refinement
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.runtime.thresholds import (
    Thresholds,
    read_thresholds,
    thresholds_from_parameters,
    to_parameters,
    write_thresholds,
)
from test.networks import CLASSES, colour_model

TYPED = """/**:
  ros__parameters:
    thresholds:
      path: {aleatoric: 1, epistemic: 1e-3}
      object: {aleatoric: 0.36, epistemic: 0.039}
      background: {aleatoric: -1, epistemic: 0.088}
"""
HERE = {"runtime": "here", "size": (64, 48)}


@pytest.fixture(scope="module")
def model(tiny_model):
    return load_model(tiny_model)


@pytest.fixture
def read(tmp_path, model):
    def read(text):
        (tmp_path / "typed.yaml").write_text(text)
        return read_thresholds(tmp_path / "typed.yaml", model)

    return read


def certified(model, **changes):
    certificate = Certificate(
        model=model.digest,
        method="certified",
        unit="frame",
        delta=0.1,
        max_miss=0.05,
        drivable=("path",),
        obstacles=("object",),
        runtimes=("here",),
        image_size="64x48",
        frames=300,
        rides=6,
        other_rides=True,
        footage="own",
        labels="checked",
        ignored=0.0,
        outcomes=(Outcome(0.05, "certified", 0.9, 0.01),) * 3,
        drift=(("low", (0.5, 1.0)), ("rides", 6)),
    )
    thresholds = Thresholds(CLASSES, (0.5,) * 3, (0.1,) * 3, 1.5, Refinement(opening=3))
    return thresholds.certified_by(replace(certificate, **changes))


def test_a_typed_file_is_valid_and_uncertified(read):
    thresholds = read(TYPED + "    backend: cpu\n")
    assert thresholds == Thresholds(CLASSES, (1.0, 0.36, -1.0), (0.001, 0.039, 0.088))
    assert "no certificate" in doubts(thresholds, **HERE)[0]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("      object: {aleatoric: 0.36, epistemic: 0.039}\n", "", "lacks `thresholds.object.al"),
        ("object:", "objects:", "`thresholds.objects.aleatoric` .* mean `thresholds.object.al"),
        ("aleatoric: 0.36", "aleatory: 0.36", "`thresholds.object.aleatory` is not a known key"),
        ("thresholds:", "Threshold:", "`Threshold.path.aleatoric` is not a known key"),
        ("0.36", ".nan", "`thresholds.object.aleatoric` is nan"),
        ("0.36", "0" + "7" * 400, "`thresholds.object.aleatoric` is inf"),
        ("0.36", "high", "`thresholds.object.aleatoric` is 'high'"),
        ("0.36", "'0.36'", "`thresholds.object.aleatoric` is '0.36'"),
        ("0.36", "no", "`thresholds.object.aleatoric` is False"),
        ("0.36", "0,36", "line 5: `36` needs a value"),
        ("    thresholds:", "    refinement.opening: 4\n    thresholds:", "`opening` is 4"),
        ("    thresholds:", "    refinement.temperature: 0\n    thresholds:", "`temperature` is 0"),
        ("    thresholds:", "    refinment.opening: 3\n    thresholds:", "mean `refinement.open"),
        ("    thresholds:", "    refinement.bins: true\n    thresholds:", "path.medium.aleatoric"),
    ],
    ids=lambda text: text[:40],
)
def test_a_mistake_is_refused_with_the_file_and_the_key(read, old, new, cause):
    with pytest.raises(ConfsegError, match=f"typed.yaml.*{cause}"):
        read(TYPED.replace(old, new))


@pytest.mark.parametrize(("value", "label"), [(-1e-300, 255), (1e300, 0)])
def test_thresholds_beyond_float32_keep_their_meaning(model, value, label):
    segment = Segmenter(model, Thresholds(CLASSES, (value,) * 3, (1.0,) * 3), "cpu")
    assert (segment(np.full((4, 4, 3), (255, 0, 0), np.uint8)).label == label).all()


def test_a_certified_file_survives_writing_pickling_and_the_nodes_types(model, tmp_path):
    thresholds = certified(model)
    write_thresholds(tmp_path / "t.yaml", thresholds)
    as_rclpy = to_parameters(thresholds) | {
        "certificate.runtimes": ["here"],
        "certificate.drift.low": array("d", [0.5, 1.0]),
    }
    for copy in (
        read_thresholds(tmp_path / "t.yaml", model),
        pickle.loads(pickle.dumps(thresholds)),  # noqa: S301
        thresholds_from_parameters(as_rclpy, model, source="node"),
    ):
        assert copy == thresholds
        assert doubts(copy, **HERE) == []


def test_an_edit_of_any_value_voids_the_certificate(model):
    parameters = to_parameters(certified(model))
    edits = {bool: lambda v: not v, int: lambda v: v + 2, float: lambda v: v + 1e-9}
    for name in parameters.keys() - {"certificate.format", "certificate.model"}:
        value = parameters[name]
        edited = edits.get(type(value), lambda v: v + (v or "x"))(value)
        thresholds = thresholds_from_parameters(parameters | {name: edited}, model, source="")
        assert "edited" in doubts(thresholds, **HERE)[0], name
    assert replace(certified(model), refinement=Refinement()).edited


@pytest.mark.parametrize(
    ("change", "doubt"),
    [
        ({"method": "paper"}, "paper's rule"),
        ({"footage": "other people's"}, "other people's footage"),
        ({"labels": "model-labelled"}, "labels are model-labelled"),
        ({"image_size": "1280x720"}, "is 64x48, and calibration's was 1280x720"),
        ({"runtimes": ("elsewhere",)}, r"back end \(here\) has not been shown to agree [^:]*$"),
        ({"runtimes": ("elsewhere",), "witness": "0"}, "confseg doctor"),
    ],
)
def test_each_doubt_is_named(model, change, doubt):
    (found,) = doubts(certified(model, **change), **HERE)
    assert re.search(doubt, found)


def test_the_starters_are_intact_for_every_class_and_never_trusted_to_drive():
    thresholds = read_thresholds(STARTER_THRESHOLDS, load_model(STARTER_MODEL))
    certificate = thresholds.certificate
    assert {outcome.status for outcome in certificate.outcomes} == {"certified"}
    assert {runtime.split()[2] for runtime in certificate.runtimes} == {"fp32", "bf16", "int8"}
    (doubt,) = doubts(thresholds, runtime=certificate.runtimes[0], size=None)
    assert "other people's footage" in doubt


def test_another_models_certificate_is_refused_naming_both(model, tmp_path):
    other = load_model(colour_model(tmp_path / "other.onnx", classes=("a", "b")))
    cause = f"{model.digest[:12]}.*other.onnx .{other.digest[:12]}.*confseg calibrate"
    with pytest.raises(ConfsegError, match=cause):
        thresholds_from_parameters(to_parameters(certified(model)), other, source="t.yaml")


def test_a_newer_format_is_refused(model):
    parameters = to_parameters(certified(model)) | {"certificate.format": 2}
    with pytest.raises(ConfsegError, match=r"format 2.*Upgrade"):
        thresholds_from_parameters(parameters, model, source="t.yaml")


numbers = st.floats(allow_nan=False, allow_infinity=False)
refinements = st.builds(
    Refinement,
    median=st.booleans(),
    bins=st.booleans(),
    opening=st.sampled_from([0, 3, 5]),
    min_area=st.integers(0, 99),
    label_cap=st.integers(0, 3),
)


@given(st.lists(st.tuples(numbers, numbers), min_size=9), st.floats(0.5, 5), refinements)
def test_any_thresholds_are_read_back_exactly(model, tmp_path, pairs, temperature, refinement):
    pairs = pairs[: 3 * refinement.bin_count]
    thresholds = Thresholds.from_pairs(CLASSES, pairs, temperature, refinement)
    write_thresholds(tmp_path / "t.yaml", thresholds)
    assert read_thresholds(tmp_path / "t.yaml", model) == thresholds


@given(st.data())
def test_a_damaged_file_is_refused_or_doubted_unless_it_means_the_same(model, tmp_path, data):
    path, original = tmp_path / "t.yaml", certified(model)
    write_thresholds(path, original)
    text = path.read_text()
    start = data.draw(st.integers(0, len(text)))
    patch = data.draw(st.text("019.e-:,[]{}\"'#\n x", max_size=3))
    path.write_text(text[:start] + patch + text[start + data.draw(st.integers(0, 30)) :])
    try:
        thresholds = read_thresholds(path, model)
    except ConfsegError:
        return
    assert (thresholds == original) == (not doubts(thresholds, **HERE))
