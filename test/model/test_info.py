"""Opening model files, and refusing what is not one."""

import json

import onnx
import pytest

from confseg_ros.errors import ConfsegError
from confseg_ros.model.assemble import assemble, join, split
from confseg_ros.model.info import ModelInfo, load_model
from test.networks import CLASSES, colour_model, colour_network


def test_metadata_survives_the_file(tmp_path):
    path = colour_model(tmp_path / "m.onnx", ("rue pavée", "<b>x</b>"), (40, 30), ("ab", "cd"))
    assert load_model(path).info == ModelInfo(("rue pavée", "<b>x</b>"), (40, 30), ("ab", "cd"))


def test_the_file_is_valid_onnx_and_splits_and_joins_whole(tiny_model):
    proto = load_model(tiny_model).proto
    for part in (proto, *split(proto)):
        onnx.checker.check_model(part, full_check=True)
    assert join(*split(proto)).graph.node == proto.graph.node


@pytest.mark.parametrize(
    ("classes", "cause"),
    [
        (["a"], "2 to 254"),
        ([f"c{index}" for index in range(255)], "2 to 254"),
        (["a", "b.c"], "no dot"),
        (["a", ""], "1 to 64"),
        (["a", " b"], "space"),
        (["a", "a"], "Two classes"),
    ],
)
def test_classes_that_ros_or_the_masks_cannot_carry_are_refused(classes, cause):
    with pytest.raises(ConfsegError, match=cause):
        ModelInfo(tuple(classes), (8, 8))


def test_a_network_with_another_number_of_classes_is_refused():
    with pytest.raises(ConfsegError, match="3 classes need"):
        assemble(colour_network(5), ModelInfo(CLASSES, (64, 48)), mean=[0] * 3, std=[1] * 3)


def test_files_that_are_not_models_are_refused_with_the_cause(tmp_path, tiny_model):
    (tmp_path / "cut.onnx").write_bytes(tiny_model.read_bytes()[:900])
    onnx.save(colour_network(), tmp_path / "bare.onnx")
    for name, cause in (("none", "no model file"), ("cut", "cut short"), ("bare", "--from-onnx")):
        with pytest.raises(ConfsegError, match=cause):
            load_model(tmp_path / f"{name}.onnx")


@pytest.mark.parametrize(
    ("change", "cause"), [({"format": 2}, "Upgrade"), ({"size": 3}, "damaged")]
)
def test_newer_or_damaged_metadata_is_refused(tmp_path, tiny_model, change, cause):
    proto = onnx.load(tiny_model)
    entry = proto.metadata_props[0]
    entry.value = json.dumps(json.loads(entry.value) | change)
    onnx.save(proto, tmp_path / "m.onnx")
    with pytest.raises(ConfsegError, match=cause):
        load_model(tmp_path / "m.onnx")
