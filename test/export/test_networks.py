"""Networks of every make become models that compute what they did."""

import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto
from scipy.special import erf

from confseg_ros.model.info import load_model
from test.export.sources import RGB, assert_gives, imagenet, labels, logits, save, weights

NHWC = "float[1,12,16,3] x"
TO_PLANES = "p = Transpose<perm=[0,3,1,2]>(x)"
TO_LAST = "y = Transpose<perm=[0,2,3,1]>(z)"


@pytest.mark.parametrize(
    "network",
    [
        {},
        {"body": f"{TO_PLANES} y = Conv(p, w)", "inputs": NHWC},
        {"body": f"z = Conv(x, w) {TO_LAST}"},
        {"body": f"{TO_PLANES} z = Conv(p, w) {TO_LAST}", "inputs": NHWC},
        {"inputs": "float[batch,3,12,16] x, float[3,3,1,1] w"},
        {
            "body": "logits = Conv(image, w)",
            "inputs": "float[1,3,12,16] image",
            "outputs": "float logits",
        },
        {"opset": 7},
        {"opset": 11},
        {"opset": 21},
    ],
)
def test_names_layouts_and_opsets_are_found(export, source, out, network):
    save(source, **network)
    assert export().status == 0
    assert_gives(out, logits(imagenet()))
    model = load_model(out)
    assert (model.info.classes, model.info.size) == (("a", "b", "c"), (16, 12))
    onnx.checker.check_model(model.proto, full_check=True)


@pytest.mark.parametrize("count", [12, 16])
@pytest.mark.parametrize("body", ["y = Conv(x, w)", f"z = Conv(x, w) {TO_LAST}"])
def test_a_class_count_equal_to_a_side_does_not_hide_the_layout(export, source, out, count, body):
    save(source, body, count=count)
    assert export("--classes", ",".join(f"c{i}" for i in range(count))).status == 0
    assert_gives(out, logits(imagenet(), count))


@pytest.mark.parametrize(
    ("options", "pixels"),
    [
        (["--mean", "0", "--std", "1"], RGB / 255),
        (["--mean", "[0.5, 0.4, 0.3]", "--std", "0.5"], (RGB / 255 - [0.5, 0.4, 0.3]) / 0.5),
        (["--white", "255"], RGB),
        (["--bgr"], imagenet()[..., ::-1]),
        (
            ["--bgr", "--white", "255", "--mean", "104,117,123", "--std", "50,60,70"],
            (RGB[..., ::-1] - [104, 117, 123]) / [50, 60, 70],
        ),
    ],
)
def test_the_normalisation_is_the_users(export, source, out, options, pixels):
    save(source)
    assert export(*options).status == 0
    assert_gives(out, logits(pixels))


def test_an_open_size_is_asked_for(export, source, out):
    save(source, inputs="float[batch,channels,height,width] x", outputs="float[1,3,512,512] y")
    assert "--size" in export().err
    assert export("--size", "16x12").status == 0
    assert_gives(out, logits(imagenet()))


def test_a_uint8_network_gets_raw_pixels_and_keeps_no_uint8_inside(export, source, out):
    body = f"{TO_PLANES} f = Cast<to=1>(p) y = Conv(f, w)"
    save(source, body, inputs="uint8[1,12,16,3] x", w=weights(3) / 255)
    assert export().status == 0
    assert_gives(out, logits(RGB / 255))
    inner = onnx.shape_inference.infer_shapes(load_model(out).proto).graph.value_info
    assert TensorProto.UINT8 not in {value.type.tensor_type.elem_type for value in inner}


@pytest.mark.parametrize(
    "network",
    [
        {"inputs": "float16[1,3,12,16] x", "outputs": "float16 y"},
        {"body": "h = Cast<to=10>(x) z = Conv(h, w) y = Cast<to=1>(z)"},
    ],
)
def test_a_float16_network_becomes_float32(export, source, out, network):
    save(source, w=weights(3).astype(np.float16), **network)
    assert export().status == 0
    assert_gives(out, logits(imagenet()), tolerance=2e-3)
    constants = load_model(out).proto.graph.initializer
    assert TensorProto.FLOAT16 not in {constant.data_type for constant in constants}


def test_float64_becomes_float32(export, source, out):
    body = "z = Conv(x, w) d = Cast<to=11>(z) e = Mul(d, two) y = Cast<to=1>(e)"
    save(source, body, two=np.float64(2))
    assert export().status == 0
    assert_gives(out, 2 * logits(imagenet()))
    inner = onnx.shape_inference.infer_shapes(load_model(out).proto).graph.value_info
    assert TensorProto.DOUBLE not in {value.type.tensor_type.elem_type for value in inner}


def test_external_weights_move_into_the_model(export, source, out):
    network = onnx.load(save(source))
    onnx.save(network, source, save_as_external_data=True, location="w.data", size_threshold=0)
    assert export().status == 0
    source.with_name("w.data").unlink()
    assert_gives(out, logits(imagenet()))
    assert "weights in another file" in export().err


def test_small_logits_are_upsampled(export, source, out):
    save(source, "y = Conv<strides=[4,4]>(x, w)")
    assert "4x3" in export().out
    z = np.stack([cv2.resize(plane, (16, 12)) for plane in logits(imagenet())[:, ::4, ::4]])
    np.testing.assert_array_equal(labels(out), z.argmax(axis=0))


def test_the_first_logits_among_several_outputs_are_taken(export, source, out):
    body = "y = Conv(x, w) aux = Neg(y) ids = ArgMax<axis=1>(y) p = Softmax<axis=1>(y)"
    save(source, body, outputs="int64 ids, float p, float y, float aux")
    assert "'y'" in export().out
    assert_gives(out, logits(imagenet()))
    assert export("--output", "aux").status == 0
    assert_gives(out, -logits(imagenet()))


def test_operators_newer_than_opset_17_are_rewritten(export, source, out):
    body = """
        z = Conv(x, w)
        front, back = Split<axis=1, num_outputs=2>(z)
        bent = Gelu(front)
        joined = Concat<axis=1>(back, bent)
        mean = ReduceMean(joined, axes)
        centred = Sub(joined, mean)
        y = Resize<mode="linear", antialias=0, keep_aspect_ratio_policy="stretch">(centred, , one)
    """
    save(source, body, opset=20, axes=[2, 3], one=np.ones(4, np.float32))
    assert export().status == 0
    z = logits(imagenet())
    joined = np.concatenate([z[2:], z[:2] * (1 + erf(z[:2] / np.sqrt(2))) / 2])
    assert_gives(out, joined - joined.mean(axis=(1, 2), keepdims=True))
    onnx.checker.check_model(load_model(out).proto, full_check=True)


@pytest.mark.parametrize(("opset", "operator"), [(9, "Upsample"), (10, "Resize")])
def test_old_upsampling_keeps_its_alignment(export, source, out, opset, operator):
    body = f'z = Conv<strides=[2,2]>(x, w) y = {operator}<mode="linear">(z, scales)'
    save(source, body, opset=opset, scales=np.float32([1, 1, 2, 2]))
    assert export().status == 0
    z = logits(imagenet())[:, ::2, ::2]
    for axis in (1, 2):
        places = np.arange(2 * z.shape[axis]) / 2
        z = np.apply_along_axis(lambda v, at=places: np.interp(at, range(len(v)), v), axis, z)
    assert_gives(out, z)


def test_export_imports_no_torch(source, out):
    script = (
        "import sys; from confseg_ros.cli.main import main; status = main(); "
        "sys.exit(status or bool({'torch', 'onnxruntime'} & set(sys.modules)))"
    )
    options = ["export", "--from-onnx", save(source), "--classes", "a,b,c", "--out", out]
    subprocess.run([sys.executable, "-c", script, *options], check=True, timeout=300)
