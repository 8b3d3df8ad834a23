"""What cannot become a model is refused with its cause, and nothing is written."""

import numpy as np
import pytest

from test.export.sources import PLANES, assert_gives, imagenet, logits, save


@pytest.mark.parametrize(
    ("network", "options", "cause"),
    [
        ({"body": "z = Conv(x, w) y = Softmax<axis=1>(z)"}, [], "probabilities"),
        ({"body": "z = Conv(x, w) y = LogSoftmax<axis=1>(z)"}, [], "log-probabilities"),
        ({"body": "z = Conv(x, w) y = Sigmoid(z)"}, [], "probabilities"),
        (
            {"body": "z = Conv(x, w) e = Exp(z) s = ReduceSum(e, one) y = Div(e, s)", "one": [1]},
            [],
            "sum to 1",
        ),
        ({"body": "z = Conv(x, w) y = ArgMax<axis=1>(z)", "outputs": "int64 y"}, [], "class ids"),
        ({"body": "z = Conv(x, w) i = ArgMax<axis=1>(z) y = Cast<to=1>(i)"}, [], "class ids"),
        ({"body": "z = Conv(x, w) y = Flatten(z)"}, [], "no plane for each class"),
        ({"count": 19}, [], "19 classes, and --classes names 3"),
        ({"inputs": f"{PLANES} x, {PLANES} depth"}, [], "x, depth"),
        ({"inputs": "float[1,1,12,16] x"}, [], "[1, 1, 12, 16]"),
        ({"inputs": "float[8,3,12,16] x"}, [], "[8, 3, 12, 16]"),
        ({"inputs": "int32[1,3,12,16] x"}, [], "INT32"),
        ({"body": "z = Conv(x, w) y = vendor.Fused(z)"}, [], "Fused"),
        ({}, ["--size", "32x24"], "16x12 images only"),
        ({"inputs": "float[1,3,h,w] x"}, ["--size", "99999x99999"], "4096"),
        ({}, ["--output", "typo"], "no tensor named 'typo'"),
        ({}, ["--classes", "a,b,a"], "Two classes"),
        ({}, ["--mean", "0.5"], "together"),
        ({}, ["--mean", "0", "--std", "0"], "above 0"),
        ({}, ["--mean", "nan", "--std", "1"], "finite"),
        ({}, ["--mean", "123,116,103", "--std", "58"], "--white 255"),
        ({"inputs": "uint8[1,3,12,16] x"}, ["--mean", "0", "--std", "1"], "raw uint8"),
    ],
)
def test_the_cause_is_named(export, source, network, options, cause):
    save(source, **network)
    result = export(*options)
    assert result.status == 1
    assert cause in result.err
    assert list(source.parent.iterdir()) == [source]


def test_the_tensor_before_a_softmax_is_offered_and_works(export, source, out):
    save(source, "z = Conv(x, w) p = Softmax<axis=1>(z) y = Transpose<perm=[0,2,3,1]>(p)")
    assert "--output z" in export().err
    assert export("--output", "z").status == 0
    assert_gives(out, logits(imagenet()))


@pytest.mark.parametrize("length", [0, 1, 60, -5])
def test_a_cut_file_is_refused(export, source, length):
    source.write_bytes(save(source).read_bytes()[:length])
    result = export()
    assert result.status == 1
    assert str(source) in result.err


def test_a_model_is_not_exported_twice(export, source, tiny_model):
    source.write_bytes(tiny_model.read_bytes())
    assert "a confseg model already" in export().err


def test_the_source_is_never_replaced(confseg, source):
    before = save(source).read_bytes()
    result = confseg("export", "--from-onnx", source, "--classes", "a,b,c", "--out", source)
    assert result.status == 1
    assert source.read_bytes() == before


def test_a_network_that_does_not_repeat_itself_leaves_the_old_model(export, source, out):
    save(source)
    export()
    before = out.read_bytes()
    body = "z = Conv(x, w) noise = RandomUniformLike(z) loud = Mul(noise, gain) y = Add(z, loud)"
    save(source, body, gain=np.float32(50))
    assert "does not match its source" in export().err
    assert out.read_bytes() == before


def test_a_checkpoint_takes_no_network_options(confseg, source, out):
    assert "--from-onnx" in confseg("export", source, "--out", out).err
    assert "Drop --bgr" in confseg("export", source.parent, "--bgr", "--out", out).err
