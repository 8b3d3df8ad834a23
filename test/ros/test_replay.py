"""A bag gives the same masks through the commands, the live node, the player and the launcher."""

import shutil
import signal
import subprocess

import numpy as np
import psutil
import pytest
from PIL import Image as Picture

pytest.importorskip("rclpy")

from rclpy.serialization import serialize_message
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import CompressedImage, Image, LaserScan

from confseg_ros.files import STARTER_MODEL, STARTER_THRESHOLDS
from confseg_ros.io.pictures import read_picture, write_picture
from confseg_ros.ros.messages import image_message
from confseg_ros.ros.tally import MASKS
from confseg_ros.scenes.ride import random_view
from test.ros.rig import pixels
from test.ros.scenery import is_stop, street

STARTER = {"model": str(STARTER_MODEL), "threads": 0}


@pytest.fixture(params=["generated", "camvid"])
def photos(request, tmp_path):
    """JPEG files of streets: a few generated ones, or CamVid's test split."""
    if request.param == "camvid":
        return sorted(
            (request.getfixturevalue("shared_data") / "camvid/test/images").rglob("*.jpg")
        )
    paths = [tmp_path / f"{seed}.jpg" for seed in range(4)]
    for seed, path in enumerate(paths):
        write_picture(path, random_view(seed, (480, 270))[0])
    return paths


def write_bag(path, frames):
    """Stamp the frames a tenth of a second apart, and store them as rclpy serialises them."""
    store, kind = get_typestore(Stores.ROS2_HUMBLE), f"sensor_msgs/msg/{type(frames[0]).__name__}"
    with Writer(path, version=8) as bag:
        connection = bag.add_connection("/camera", kind, typestore=store)
        for index, frame in enumerate(frames, 1000):
            frame.header.stamp.sec, frame.header.stamp.nanosec = divmod(index * 10**8, 10**9)
            bag.write(connection, index * 10**8, serialize_message(frame))
    return path


def test_a_bag_gives_the_same_bytes_live_as_through_segment(rig, confseg, photos):
    rig.start_node(STARTER, thresholds=STARTER_THRESHOLDS)
    frames = [CompressedImage(format="jpeg", data=photo.read_bytes()) for photo in photos]
    bag, out = write_bag(rig.folder / "ride", frames), rig.folder / "masks"
    assert confseg("segment", bag, "--out", out, "--backend", "cpu").status == 0
    camera = rig.lock_step(MASKS, message_type=CompressedImage)
    for frame, file in zip(frames, sorted((out / "label").iterdir()), strict=True):
        for name, answer in camera.ask(frame).items():
            with Picture.open(out / name / file.name) as stored:
                assert stored.tobytes() == answer.data.tobytes()
    assert len(np.unique(pixels(camera.ask(frames[0])["label"]))) > 2


def test_the_player_keeps_the_stamps_and_gives_the_node_its_clock(rig):
    frames = [image_message(street() + index) for index in range(20)]
    bag, labels = write_bag(rig.folder / "ride", frames), rig.listen(Image, "confseg/label")
    status, clock = rig.diagnostics(), ["-r", f"/clock:={rig.namespace}/clock"]
    rig.start_node({"bench": True, "use_sim_time": True, "timeout": 1}, arguments=clock)
    player = rig.start("confseg_ros.ros.player", {}, [*clock, "--", str(bag), "--loop", "true"])
    rig.until(lambda: status.get("trusted") == "true" and len(labels) > len(frames))
    stamps = [frame.header.stamp for frame in frames]
    assert all(label.header.stamp in stamps for label in labels)
    player.send_signal(signal.SIGINT)
    assert player.wait(30) == 0


@pytest.fixture
def launch(rig):
    """Start the real `ros2 launch`, where ROS is installed and this package has been built."""
    prefix = ["ros2", "pkg", "prefix", "confseg_ros"]
    if (
        not shutil.which("ros2")
        or subprocess.run(prefix, capture_output=True, check=False).returncode
    ):
        pytest.skip("needs `ros2 launch` and a sourced colcon build of confseg_ros")

    def start(file, *arguments):
        command = ["ros2", "launch", "confseg_ros", file, f"namespace:={rig.namespace}", *arguments]
        return rig.run(command)

    return start


def test_ros2_launch_publishes_the_three_masks(rig, launch, photos):
    launch("bike.launch.py", "image:=image", "backend:=cpu")
    camera = rig.lock_step(MASKS)
    for photo in photos:
        rgb = read_picture(photo)
        answers = camera.ask(image_message(rgb, rig.header()))
        label, uncertainty, reject = (pixels(answers[name]) for name in MASKS)
        assert label.shape == uncertainty.shape == rgb.shape[:2]
        np.testing.assert_array_equal(reject == 255, label == 255)
        assert set(np.unique(label)) <= {0, 1, 2, 255}
        assert (label != 255).any()


def test_ros2_launch_guards_and_restarts_a_node_that_dies(rig, launch, tiny_thresholds):
    scans = rig.listen(LaserScan, "confseg/scan")
    arguments = ["image:=image", f"model:={rig.model}", f"thresholds:={tiny_thresholds}"]
    launcher = psutil.Process(launch("bike.launch.py", *arguments, "backend:=cpu").pid)
    camera = rig.lock_step()
    camera.ask(image_message(street(), rig.header()))
    (node,) = (child for child in launcher.children() if "confseg_node" in str(child.cmdline()))
    node.kill()
    scans.clear()
    assert is_stop(rig.until(lambda: scans)[0])
    assert pixels(camera.ask(image_message(street(), rig.header()))["label"])[-1, 0] == 0


def test_ros2_launch_replays_a_bag_and_ends_with_it(rig, launch, tiny_thresholds):
    bag = write_bag(rig.folder / "my ride", [image_message(street() + i) for i in range(20)])
    labels = rig.listen(Image, "confseg/label")
    files = [f"bag:={bag}", f"model:={rig.model}", f"thresholds:={tiny_thresholds}"]
    launcher = launch("replay.launch.py", *files, "backend:=cpu")
    rig.until(lambda: launcher.poll() is not None)
    assert labels[-1].header.stamp.sec == 101
    assert "Played 20 frames" in launcher.log()
    assert "process has died" not in launcher.log()
