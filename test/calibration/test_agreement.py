from types import SimpleNamespace

import numpy as np
import pytest

from confseg_ros.errors import ConfsegError
from confseg_ros.runtime.agreement import check_agreement, compare, difference, witness_path
from confseg_ros.runtime.certificate import doubts
from confseg_ros.runtime.segmenter import Segmenter
from test.networks import CLASSES


@pytest.fixture
def device(calibrate, out, tiny_model, tmp_path, monkeypatch):
    """A segmenter with calibrated thresholds, on a back end that calibration has not met."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    calibrate("--precision", "fp32")
    segmenter = Segmenter(tiny_model, out, "cpu", precision="fp32")
    segmenter.backend.identity = "tensorrt 10.3 fp16"
    return segmenter


def trusted(segmenter, runtime=None):
    return not doubts(
        segmenter.thresholds, runtime=runtime or segmenter.backend.identity, size=None
    )


def test_a_pass_certifies_that_back_end_and_certificate_only(device, out, calibrate, tiny_model):
    assert not trusted(device)
    assert check_agreement(device, out).passed
    assert trusted(device)
    assert not trusted(device, "tensorrt 10.7 fp16")

    calibrate("--alpha", "0.1")
    assert not trusted(Segmenter(tiny_model, out, "cpu"), device.backend.identity)


def test_a_back_end_that_turns_overconfident_loses_its_pass(device, out):
    check_agreement(device, out)
    run = device.backend.run
    device.backend.run = lambda inputs: run({**inputs, "temperature": np.float32([0.9])})
    result = check_agreement(device, out)
    assert not result.passed
    assert "tensorrt 10.3 fp16 changes" in result.summary
    assert not trusted(device)


def test_a_damaged_or_missing_witness_is_refused(device, out):
    witness = witness_path(out)
    witness.write_bytes(witness.read_bytes()[:-1])
    with pytest.raises(ConfsegError, match="not the one that this certificate names"):
        check_agreement(device, out)
    witness.unlink()
    with pytest.raises(ConfsegError, match=r"thresholds\.witness\.npz is missing"):
        check_agreement(device, out)


def test_typed_thresholds_have_nothing_to_agree_with(tiny_model, tiny_thresholds):
    with pytest.raises(ConfsegError, match="confseg calibrate"):
        check_agreement(Segmenter(tiny_model, tiny_thresholds, "cpu"), tiny_thresholds)


@pytest.mark.parametrize(
    ("moves", "changed", "rise", "tolerable"),
    [
        ([(0, 0, 255, 200), (0, 255, 0, 200)], 0.08, 0, True),
        ([(0, 0, 255, 300), (0, 255, 0, 300)], 0.12, 0, False),
        ([(2, 255, 0, 50)], 0.01, 50 / 5050 / 0.05, False),
        ([(1, 255, 0, 10)], 0.002, 10 / 1000 / 0.05, False),
        ([(1, 1, 255, 150)], 1, 0, False),
        ([(255, 255, 0, 100)], 0.02, 0, True),
    ],
    ids=["rounding", "churn", "few but wrong", "misses", "a small class goes", "unlabelled"],
)
def test_both_the_changed_pixels_and_the_rise_in_risk_are_limited(moves, changed, rise, tolerable):
    """A move is (true label, calibrated label, label here, pixels)."""
    pixels = {(0, 0): 5000, (0, 255): 1000, (1, 1): 150, (1, 255): 850, (2, 255): 900}
    truth, calibrated = np.repeat(np.uint8([*pixels, (255, 255)]), [*pixels.values(), 100], 0).T
    here = calibrated.copy()
    for true, before, after, count in moves:
        here[np.flatnonzero((truth == true) & (calibrated == before))[:count]] = after
    bounds = SimpleNamespace(
        outcomes=[SimpleNamespace(alpha=0.05)] * 3,
        max_miss=0.05,
        drivable=("path",),
        obstacles=("object",),
    )
    found = difference(compare(truth, calibrated, here, 3), bounds, CLASSES)
    assert (found.changed.max(), found.rise.max()) == pytest.approx((changed, rise))
    assert found.tolerable == tolerable
