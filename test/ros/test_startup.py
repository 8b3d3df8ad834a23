"""What the node makes of its parameter files, as users really save them."""

import subprocess
import sys

import numpy as np
import pytest

pytest.importorskip("rclpy")

import rclpy
from sensor_msgs.msg import LaserScan

from confseg_ros.files import CONFIG
from confseg_ros.ros.messages import image_message
from confseg_ros.ros.trial import NODE
from confseg_ros.runtime.parameter_file import read_parameters
from test.networks import colour_model
from test.ros.rig import pixels
from test.ros.scenery import certified, is_stop, street

TYPED = (
    "\ufeff# mine\r\n{node}:\r\n  ros__parameters:\r\n"
    "    thresholds.path.aleatoric: 1  # loose\r\n"
    "    thresholds.path.epistemic: 1e-1\r\n"
    "    thresholds:\r\n"
    "      object: {{aleatoric: -1, epistemic: 0.1}}\r\n"
    "      background: {{aleatoric: .5, epistemic: 1e-1}}\r\n"
)


def refusal(rig, node):
    rig.until(lambda: node.poll() is not None)
    assert node.returncode == 1
    assert "Traceback" not in node.log()
    return node.log()


def test_a_typed_file_works_beside_the_shipped_settings(rig):
    typed = rig.folder / "typed.yaml"
    typed.write_bytes(TYPED.format(node=f"{rig.namespace}/confseg").encode())
    arguments = ["-p", f"model:={rig.model}", "--params-file", str(CONFIG / "bike.yaml")]
    rig.start_node(thresholds=typed, arguments=arguments)
    label = pixels(rig.lock_step().ask(image_message(street()))["label"])
    assert (label[-1, 0], label[0, 0], label[10, 0]) == (0, 255, 2)


def test_a_home_folder_that_cannot_be_written_stops_nothing(rig, monkeypatch):
    home = rig.folder / "home"
    home.touch()  # Not even root can make a folder in a file.
    monkeypatch.setenv("HOME", str(home))
    for name in ("ROS_HOME", "ROS_LOG_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    scans = rig.listen(LaserScan, "confseg/scan")
    rig.start_watchdog()
    assert is_stop(rig.until(lambda: scans)[0])
    rig.start_node()
    assert pixels(rig.lock_step().ask(image_message(street()))["label"])[-1, 0] == 0


def test_our_reader_gives_what_rcl_gives(dds, tmp_path, tiny_model, tiny_thresholds):
    typed = tmp_path / "typed.yaml"
    typed.write_bytes(TYPED.format(node="confseg").encode())
    written = certified(tmp_path / "own.yaml", tiny_model, tiny_thresholds, witness="1234567e89")
    for path in (typed, written, CONFIG / "bike.yaml"):
        node = rclpy.create_node(
            "confseg",
            context=dds,
            cli_args=["--ros-args", "--params-file", str(path)],
            automatically_declare_parameters_from_overrides=True,
        )
        for name, value in read_parameters(path).items():
            theirs = node.get_parameter(name).value
            assert (tuple(theirs) if np.ndim(theirs) else theirs) == value
        node.destroy_node()


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("/**", "/other/confseg", "would ignore it"),
        ("      object: {aleatoric: 0.5, epistemic: 0.1}\n", "", "thresholds.object.aleatoric"),
        ("path: {aleatoric: 0.5", "path: {aleatoric: .nan", "thresholds.path.aleatoric"),
        ("    thresholds:", "    mount.hieght: 1\n    thresholds:", "Did you mean `mount.height`"),
    ],
)
def test_a_mistake_in_a_file_is_refused_by_name(rig, tiny_thresholds, old, new, words):
    path = rig.folder / "mistaken.yaml"
    path.write_text(tiny_thresholds.read_text().replace(old, new))
    assert words in refusal(rig, rig.start_node(thresholds=path))


@pytest.mark.parametrize(
    ("settings", "arguments", "words"),
    [
        ({"mount.height": 1, "scan.drivable": ("road",)}, (), "`scan.drivable` names road"),
        ({"encoding": "rbg8"}, (), "`encoding` is 'rbg8'"),
        ({}, ("--no-such-option",), "--no-such-option"),
    ],
)
def test_an_impossible_setting_is_refused(rig, settings, arguments, words):
    assert words in refusal(rig, rig.start_node(settings, arguments=arguments))


def test_there_are_no_default_thresholds(rig):
    assert "No thresholds were given" in refusal(rig, rig.start(NODE, {"backend": "cpu"}))


def test_another_models_certificate_is_refused(rig, tiny_model, tiny_thresholds):
    thresholds = certified(rig.folder / "own.yaml", tiny_model, tiny_thresholds)
    other = colour_model(rig.folder / "other.onnx", size=(32, 24))
    said = refusal(rig, rig.start_node({"model": str(other)}, thresholds=thresholds))
    assert "own.yaml" in said
    assert f"confseg calibrate DATASET --model {other}" in said


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("node", {"torch", "scipy", "matplotlib", "rosbags"}),
        ("watchdog", {"onnx", "openvino", "cv2"}),
    ],
)
def test_the_programs_import_nothing_that_they_do_not_need(module, heavy):
    code = f"import sys, confseg_ros.ros.{module}; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "rclpy" in imported
    assert not heavy & set(imported)
