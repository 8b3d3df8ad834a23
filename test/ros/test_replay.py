"""A bag gives the same masks through the commands, the live node and the player."""

import signal

import numpy as np
import pytest
from PIL import Image as Picture

pytest.importorskip("rclpy")

from sensor_msgs.msg import CompressedImage, Image

from confseg_ros.arrays import MASKS
from confseg_ros.files import STARTER_MODEL, STARTER_THRESHOLDS
from confseg_ros.ros.messages import image_message
from test.ros.rig import pixels, write_bag
from test.ros.scenery import street

STARTER = {"model": str(STARTER_MODEL), "threads": 0}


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
    for ending in (signal.SIGINT, signal.SIGTERM):  # Under `ros2 launch`, two come at once.
        player.send_signal(ending)
    assert player.wait(30) == 0
