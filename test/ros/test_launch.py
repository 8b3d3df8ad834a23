"""The real `ros2 launch`, on a colcon build of this checkout. It needs an installed ROS."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

pytest.importorskip("ros2launch")
pytest.importorskip("colcon_ros")

from sensor_msgs.msg import Image, LaserScan

from confseg_ros.arrays import MASKS
from confseg_ros.io.pictures import read_picture
from confseg_ros.ros.messages import image_message
from confseg_ros.runtime.parameter_file import format_parameters
from test.ros.rig import pixels, write_bag
from test.ros.scenery import MOUNT, PATIENT, Vehicle, is_stop, street


@pytest.fixture(scope="module")
def ros2(tmp_path_factory):
    """Build in a workspace of its own, and give the command that is `ros2` with that sourced."""
    workspace = tmp_path_factory.mktemp("workspace")
    build = [sys.executable, "-m", "colcon", "build", "--paths", Path(__file__).parents[2]]
    subprocess.run(build, cwd=workspace, check=True)
    return ["bash", "-c", 'source "$0" && exec ros2 "$@"', str(workspace / "install/setup.bash")]


@pytest.fixture
def launch(rig, ros2):
    def start(file, **arguments):
        arguments = {"namespace": rig.namespace, "backend": "cpu"} | arguments
        words = [f"{name}:={value}" for name, value in arguments.items()]
        return rig.run([*ros2, "launch", "confseg_ros", file, *words])

    return start


@pytest.fixture
def tiny(rig, tiny_thresholds):
    """The arguments for the tiny model on the bench, under a name that is awkward in YAML."""
    model, settings = shutil.copy(rig.model, rig.folder / "vélo: #2.onnx"), rig.folder / "my.yaml"
    settings.write_text(format_parameters(MOUNT | PATIENT | {"bench": True}))
    return {"model": model, "thresholds": tiny_thresholds, "params": settings}


def test_the_starter_publishes_the_three_masks(rig, launch, photos):
    launch("bike.launch.py", image="image")
    camera = rig.lock_step(MASKS)
    for photo in photos:
        rgb = read_picture(photo)
        answers = camera.ask(image_message(rgb, rig.header()))
        label, uncertainty, reject = (pixels(answers[name]) for name in MASKS)
        assert label.shape == uncertainty.shape == rgb.shape[:2]
        np.testing.assert_array_equal(reject == 255, label == 255)
        assert set(np.unique(label)) <= {0, 1, 2, 255}
        assert (label != 255).any()


def test_a_node_that_dies_is_guarded_and_started_again(rig, launch, tiny):
    vehicle = Vehicle(rig)
    launcher = launch("bike.launch.py", image="image", imu="imu", **tiny)
    vehicle.drives()
    children = psutil.Process(launcher.pid).children()
    (node,) = (child for child in children if "confseg_node" in str(child.cmdline()))
    node.kill()
    rig.until(lambda: vehicle.scans and is_stop(vehicle.scans[-1]))
    vehicle.drives()


def test_two_namespaces_stay_apart_and_ctrl_c_ends_one_cleanly(rig, launch, tiny):
    front, rear = Vehicle(rig, "front/"), Vehicle(rig, "rear/")
    launchers = [
        launch(
            "bike.launch.py", namespace=f"{rig.namespace}/{name}", image="image", imu="imu", **tiny
        )
        for name in ("front", "rear")
    ]
    front.drives()
    rear.drives()
    launchers[1].send_signal(signal.SIGINT)
    rig.until(lambda: launchers[1].poll() is not None and is_stop(rear.scans[-1]))
    assert launchers[1].returncode == 0
    assert launchers[1].log().count("process has finished cleanly") == 2
    assert "Traceback" not in launchers[1].log()
    front.drives()


def test_a_missing_file_is_named_and_the_vehicle_is_held(rig, launch):
    scans = rig.listen(LaserScan, "confseg/scan")
    launcher = launch("bike.launch.py", thresholds="nowhere.yaml")
    rig.until(lambda: scans and "There is no parameter file at nowhere.yaml" in launcher.log())
    assert all(map(is_stop, scans))


def test_a_replay_answers_the_bag_and_ends_with_it(rig, launch, tiny):
    bag = write_bag(rig.folder / "my ride", [image_message(street() + i) for i in range(20)])
    labels = rig.listen(Image, "confseg/label")
    launcher = launch("replay.launch.py", bag=bag, **tiny)
    rig.until(lambda: launcher.poll() is not None)
    assert labels[-1].header.stamp.sec == 101
    assert "Played 20 frames" in launcher.log()
    assert "process has died" not in launcher.log()
