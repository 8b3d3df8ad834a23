"""The verification passes on non-finite logits, reports them, and fails on a wrong model."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from confseg_ros.errors import ConfsegError
from confseg_ros.export.verify import verify
from confseg_ros.model.info import load_model
from test.export.sources import HEIGHT, RGB, WIDTH, labels, save
from test.networks import constant_model

NON_FINITE = (np.nan, np.inf, -np.inf)


@settings(max_examples=8)
@given(
    count=st.sampled_from([2, 3, 19, 254]),
    value=st.sampled_from(NON_FINITE),
    stride=st.sampled_from([1, 2, 4]),
    data=st.data(),
)
def test_non_finite_logits_are_reported_and_rejected(
    export, source, out, count, value, stride, data
):
    spike = np.zeros((1, count, HEIGHT // stride, WIDTH // stride), np.float32)
    plane, row, column = (data.draw(st.integers(0, side - 1)) for side in spike.shape[1:])
    spike[0, plane, row, column] = value
    body = f"z = Conv<strides=[{stride},{stride}]>(x, w) y = Add(z, spike)"
    save(source, body, count=count, spike=spike)
    result = export("--classes", ",".join(f"c{i}" for i in range(count)))
    assert result.status == 0
    assert "NaN or infinite" in result.err
    label = labels(out)
    assert label[row * stride, column * stride] == 255
    assert (label != 255).any()


@pytest.mark.parametrize("value", NON_FINITE)
def test_merging_does_not_swallow_a_members_non_finite_logit(export, source, out, value):
    spike = np.zeros((1, 19, HEIGHT, WIDTH), np.float32)
    spike[0, 5, 3, 4] = value
    save(source, "z = Conv(x, w) y = Add(z, spike)", count=19, spike=spike)
    assert export("--merge", "cityscapes").status == 0
    assert np.argwhere(labels(out) == 255).tolist() == [[3, 4]]


def test_a_network_with_no_finite_pixel_is_not_called_verified(export, source, out):
    save(source, "z = Conv(x, w) y = Add(z, nan)", nan=np.float32("nan"))
    result = export()
    assert "100.00%" in result.err
    assert "verified" not in result.out
    assert (labels(out) == 255).all()


@pytest.mark.parametrize("gain", [0, 1e-9, 1e20, 1e36])
def test_tied_and_huge_logits_pass(export, source, gain):
    save(source, "z = Conv(x, w) y = Mul(z, gain)", gain=np.float32(gain))
    assert export().status == 0


@pytest.mark.parametrize(
    ("in_model", "in_source", "cause"),
    [(1.0, 1.1, "differ by"), (np.nan, 1.0, "differ by nan"), (1.0, -np.inf, "accepts pixels")],
)
def test_one_wrong_logit_fails(out, in_model, in_source, cause):
    found, wanted = np.zeros((2, 3, HEIGHT, WIDTH), np.float32)
    found[1, 2, 3], wanted[1, 2, 3] = in_model, in_source
    with pytest.raises(ConfsegError, match=cause):
        verify(load_model(constant_model(out, found)), [RGB], [wanted], 1e-3)
