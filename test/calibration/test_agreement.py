import numpy as np
import pytest

from confseg_ros.errors import ConfsegError
from confseg_ros.runtime.agreement import changed_shares, check_agreement, witness_path
from confseg_ros.runtime.certificate import doubts
from confseg_ros.runtime.segmenter import Segmenter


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


def test_a_small_class_that_vanishes_shows_though_few_pixels_change():
    calibrated = np.repeat(np.uint8([0, 1, 255]), [900, 10, 90])
    here = np.repeat(np.uint8([0, 255, 0, 255]), [900, 10, 9, 81])
    np.testing.assert_allclose(changed_shares(calibrated, here, 2), [0.01, 1])
