"""`confseg doctor`, from the command line to the record that lets the node trust its back end."""

import shutil
import time
from types import SimpleNamespace

import numpy as np
import pytest

from confseg_ros import Segmenter
from confseg_ros.cli.main import run
from confseg_ros.doctor import examine, latency
from confseg_ros.runtime.agreement import witness_path
from confseg_ros.runtime.certificate import doubts
from test.networks import colour_model
from test.runtime.tensorrt.conftest import driver, trt  # noqa: F401
from test.stripes import CALIBRATION, write_stripes


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory, tiny_model):
    stripes = write_stripes(tmp_path_factory.mktemp("stripes"))
    out = tmp_path_factory.mktemp("calibrated") / "thresholds.yaml"
    options = ["--backend", "cpu", "--precision", "fp32", *CALIBRATION]
    assert (
        run(["calibrate", str(stripes), "--model", str(tiny_model), "--out", str(out), *options])
        == 0
    )
    return out


@pytest.fixture
def doctor(confseg, tiny_model, monkeypatch):
    """Run it with a camera so slow that any machine keeps up, and give its lines by subject."""
    monkeypatch.setattr(examine, "check_ros", lambda _size: [])
    monkeypatch.setattr(examine, "has_gpu", lambda: False)
    monkeypatch.setattr(
        latency, "time", SimpleNamespace(perf_counter=time.perf_counter, sleep=lambda _: None)
    )

    def call(*arguments):
        usual = [
            "--model",
            tiny_model,
            "--backend",
            "cpu",
            "--precision",
            "fp32",
            "--size",
            "64x48",
        ]
        result = confseg("doctor", *usual, "--rate", "0.01", *arguments)
        result.lines = {line[9:21].strip(): line for line in result.out.splitlines()[:-2]}
        return result

    return call


def test_the_calibrated_machine_passes_every_check(doctor, calibrated):
    result = doctor("--thresholds", calibrated)
    assert result.status == 0
    assert list(result.lines) == ["Model", "Back end", "Agreement", "Thresholds", "Latency"]
    assert all(line.startswith("ok") for line in result.lines.values())


@pytest.mark.usefixtures("trt")
def test_a_new_gpu_is_trusted_once_it_agrees_and_until_it_does_not(
    request, doctor, calibrated, tiny_model
):
    segmenter = Segmenter(tiny_model, calibrated, "tensorrt", precision="fp32")

    def trusted():
        return not doubts(segmenter.thresholds, runtime=segmenter.backend.identity, size=(64, 48))

    assert not trusted()
    result = doctor("--thresholds", calibrated, "--backend", "tensorrt")
    assert (result.status, trusted()) == (0, True)
    assert "passed its probe frames" in result.lines["Back end"]

    def wrong_on_real_footage_only(inputs, outputs):
        if np.array_equal(inputs["aleatoric_threshold"], calibrated_inputs["aleatoric_threshold"]):
            outputs["label"][...] = 0

    calibrated_inputs = segmenter.thresholds.graph_inputs()
    request.getfixturevalue("trt").spoil = wrong_on_real_footage_only
    result = doctor("--thresholds", calibrated, "--backend", "tensorrt")
    assert (result.status, trusted()) == (1, False)
    assert result.lines["Agreement"].startswith("FAILED")
    assert "confseg calibrate" in result.lines["Agreement"]


@pytest.mark.usefixtures("trt")
def test_a_witness_left_behind_is_named(doctor, calibrated, tmp_path):
    copy = shutil.copy(calibrated, tmp_path)
    result = doctor("--thresholds", copy, "--backend", "tensorrt")
    assert result.status == 1
    assert witness_path(calibrated).name in result.lines["Agreement"]


@pytest.mark.usefixtures("trt")
def test_a_cache_that_cannot_be_written_is_named(doctor, calibrated, tmp_path, monkeypatch):
    (tmp_path / "home").touch()  # Permissions would not stop root.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home" / ".cache"))
    lines = doctor("--thresholds", calibrated, "--backend", "tensorrt").lines
    for subject, level in (("Back end", "warning"), ("Agreement", "FAILED")):
        assert lines[subject].startswith(level)
        assert "XDG_CACHE_HOME" in lines[subject]


def test_uncertified_thresholds_and_another_camera_are_warnings(
    doctor, tiny_thresholds, calibrated
):
    typed = doctor("--thresholds", tiny_thresholds)
    resized = doctor("--thresholds", calibrated, "--size", "32x24")
    assert (typed.status, resized.status) == (0, 0)
    assert "confseg calibrate" in typed.lines["Thresholds"]
    assert "32x24" in resized.lines["Thresholds"]


def test_another_models_thresholds_fail_and_the_rest_is_still_checked(doctor, calibrated, tmp_path):
    other = colour_model(tmp_path / "other.onnx", size=(32, 24))
    result = doctor("--thresholds", calibrated, "--model", other)
    assert result.status == 1
    assert result.lines["Thresholds"].startswith("FAILED")
    assert result.lines["Latency"].startswith("ok")


@pytest.mark.parametrize(
    ("option", "value", "subject"),
    [("--model", "absent.onnx", "Model"), ("--precision", "fp16", "Back end")],
)
def test_a_failure_is_a_finding(doctor, tiny_thresholds, option, value, subject):
    result = doctor("--thresholds", tiny_thresholds, option, value)
    assert (result.status, result.err) == (1, "")
    assert result.lines[subject].startswith("FAILED")


def test_an_idle_gpu_is_pointed_out(doctor, tiny_thresholds, monkeypatch):
    monkeypatch.setattr(examine, "has_gpu", lambda: True)
    assert "GPU is unused" in doctor("--thresholds", tiny_thresholds).lines["Back end"]


@pytest.mark.parametrize(
    "option",
    ["--size=720p", "--size=0x0", "--size=99999x9", "--rate=0", "--seconds=nan", "--rate=x"],
)
def test_a_bad_option_is_refused(confseg, option):
    result = confseg("doctor", option)
    assert result.status == 2
    assert option.partition("=")[2] in result.err
