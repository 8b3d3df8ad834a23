"""Frames, thresholds and a camera for the tiny model, which takes red for path."""

import itertools

import numpy as np
from sensor_msgs.msg import CameraInfo, Image, Imu, LaserScan
from std_msgs.msg import Bool

from confseg_ros.camera import Camera
from confseg_ros.model.info import load_model
from confseg_ros.navigation.stop import STOP_RANGE
from confseg_ros.ros.messages import image_message
from confseg_ros.runtime.certificate import Certificate, Outcome
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.runtime.thresholds import read_thresholds, write_thresholds
from test.ros.rig import camera_info, imu

SIZE = (64, 48)
MOUNT = {"mount.height": 1.0, "mount.pitch": 0.2}
PATIENT = {"timeout": 1.0, "imu.timeout": 1.0}
"""Long enough that a loaded machine is seldom taken for a fault."""


def street(size=SIZE):
    """Red ground, blue sky, a green sign and a grey cloud, none of them symmetric."""
    width, height = size
    rgb = np.full((height, width, 3), (230, 20, 20), np.uint8)
    rgb[: height // 4] = (20, 20, 230)
    rgb[: height // 6, : width // 4] = (20, 230, 20)
    rgb[: height // 6, width // 2 :] = 128
    return rgb


def certified(path, model_path, thresholds_path, **changes):
    """Write the tiny thresholds with a certificate that leaves no doubt."""
    model = load_model(model_path)
    thresholds = read_thresholds(thresholds_path, model)
    claims = {
        "model": model.digest,
        "method": "certified",
        "unit": "frame",
        "delta": 0.1,
        "max_miss": 0.05,
        "runtimes": (Segmenter(model, thresholds, "cpu").backend.identity,),
        "image_size": "{}x{}".format(*SIZE),
        "frames": 500,
        "rides": 20,
        "other_rides": True,
        "footage": "own",
        "labels": "checked",
        "ignored": 0.0,
        "outcomes": (Outcome(0.05, "certified", 0.9, 0.01),) * 3,
    }
    write_thresholds(path, thresholds.certified_by(Certificate(**claims | changes)))
    return path


def is_stop(scan):
    return set(scan.ranges) == {STOP_RANGE}


class Vehicle:
    """Sensors at 30 Hz, which a test breaks through the attributes, and what the node says back."""

    def __init__(self, rig, prefix="", *, reliable=True):
        self.rig = rig
        self.mend()
        self._ticks = itertools.count()
        self._image = rig.publisher(Image, f"{prefix}image", reliable=reliable)
        self._info = rig.publisher(CameraInfo, f"{prefix}camera_info")
        self._imu = rig.publisher(Imu, f"{prefix}imu", reliable=False)
        self.trusted = rig.listen(Bool, f"{prefix}confseg/trusted")
        self.scans = rig.listen(LaserScan, f"{prefix}confseg/scan")
        self.labels = rig.listen(Image, f"{prefix}confseg/label")
        self.status = rig.diagnostics(f"{prefix}confseg")
        self.timer = rig.every(1 / 30, self._tick)

    def mend(self):
        self.picture, self.noisy, self.lean, self.calibrated = street(), True, 0.0, True
        self.edit = lambda _: None

    def _tick(self):
        header = self.rig.header()
        if self.calibrated:
            self._info.publish(camera_info(Camera.pinhole(SIZE), header))
        if self.lean is not None:
            self._imu.publish(imu(self.lean, header))
        if self.picture is not None:
            rgb = self.picture.copy()
            rgb[0, 0, 0] ^= self.noisy * (next(self._ticks) % 4)
            message = image_message(rgb, header)
            self.edit(message)
            self._image.publish(message)

    def drives(self):
        """Wait for trust and for a scan with free space."""
        self.trusted.clear()
        self.scans.clear()
        self.rig.until(
            lambda: (
                self.trusted
                and self.trusted[-1].data
                and self.scans
                and np.inf in self.scans[-1].ranges
                and self.status.get("trusted") == "true"
            )
        )

    def stops(self, kind, words):
        """Wait until the heartbeat, the scan and the diagnostics all tell of this fault."""
        self.trusted.clear()
        self.scans.clear()
        self.rig.until(
            lambda: (
                self.trusted
                and not self.trusted[-1].data
                and self.scans
                and is_stop(self.scans[-1])
                and kind in self.status.get("faults", "").split()
                and words in self.status["message"]
            )
        )
