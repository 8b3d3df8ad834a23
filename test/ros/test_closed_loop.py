"""A simulated bicycle that follows its lane, and knows of obstacles only by the real node's scan.

Like Nav2 on Humble it keeps acting on the last scan, so that silence alone never stops it.
"""

import math
import signal
from dataclasses import replace

import numpy as np
import pytest

pytest.importorskip("rclpy")

from sensor_msgs.msg import CameraInfo, Image, Imu, LaserScan

from confseg_ros.camera import Camera, Tilt
from confseg_ros.files import STARTER_MODEL, STARTER_THRESHOLDS
from confseg_ros.ros.messages import image_message
from confseg_ros.scenes.render import HANDLEBAR, Pose, render
from confseg_ros.scenes.street import random_street
from confseg_ros.scenes.traffic import car
from test.navigation.test_nav2 import intrudes, settings
from test.networks import colour_model
from test.ros.rig import camera_info, imu
from test.ros.scenery import PATIENT, is_stop

SEED, BLOCK = 1_000_004, 30.0
STEP = 0.1
CRUISE, BRAKING, GRAVITY = 3.0, 4.0, 9.81
NOSE, HALF_WIDTH = 1.4, 0.3
SETTINGS = {"bench": True, "mount.height": HANDLEBAR.height, "mount.pitch": HANDLEBAR.pitch}
ZONES = settings("collision_monitor_humble")


class Bicycle:
    """Rides one `STEP` at each tick, and publishes what its camera and its IMU then sense."""

    def __init__(self, rig, street, *, painted):
        self.street, self.pose, self.speed = street, Pose(), 0.0
        self.filming, self.in_step, self.steepest = True, True, 0.0
        self._rig, self._painted, self._sent = rig, painted, None
        self._camera = Camera.pinhole((320, 180) if painted else (640, 360))
        self._noise = np.random.default_rng(0)
        self._image = rig.publisher(Image, "image")
        self._info, self._imu = rig.publisher(CameraInfo, "camera_info"), rig.publisher(Imu, "imu")
        self.scans = rig.listen(LaserScan, "confseg/scan")
        rig.every(0.03, self._tick)

    def _tick(self):
        if self.scans:
            scan = self.scans[-1]
            # In step, the world waits for the node, so that a slow machine changes no outcome.
            if (
                self.in_step
                and self._sent
                and not is_stop(scan)
                and scan.header.stamp != self._sent
            ):
                return
            self._ride(scan)
        if self.filming:
            self._sense()

    def _ride(self, scan):
        wanted = CRUISE * (
            ZONES["slow_zone"]["slowdown_ratio"] if intrudes(scan, ZONES["slow_zone"]) else 1
        )
        wanted *= not intrudes(scan, ZONES["stop_zone"])
        self.speed += np.clip(wanted - self.speed, -BRAKING * STEP, BRAKING * STEP)
        turn = self.speed * free_bearing(scan, -self.pose.heading - self.pose.y / 8) / 1.5
        heading, lean = self.pose.heading + turn * STEP, -math.atan(self.speed * turn / GRAVITY)
        x = self.pose.x + self.speed * STEP * math.cos(heading)
        y = self.pose.y + self.speed * STEP * math.sin(heading)
        self.pose, self.steepest = Pose(x, y, heading, Tilt(lean)), max(self.steepest, abs(lean))
        assert self.street.path[0] < y < self.street.path[1]
        assert self.clearance() > 0

    def _sense(self):
        rgb, label = render(self.street, self._camera, self.pose)
        if self._painted:
            rgb = np.eye(3, dtype=np.uint8)[label] * 230
        rgb[0] ^= self._noise.integers(0, 2, rgb[0].shape, np.uint8)
        header = self._rig.header()
        self._info.publish(camera_info(self._camera, header))
        self._imu.publish(imu(self.pose.tilt.lean, header))
        self._image.publish(image_message(rgb, header))
        self._sent = header.stamp

    def clearance(self):
        """Give the metres between the front wheel and the nearest thing."""
        x = self.pose.x + NOSE * math.cos(self.pose.heading)
        y = self.pose.y + NOSE * math.sin(self.pose.heading)
        return min(
            math.hypot(x - np.clip(x, *thing.x), y - np.clip(y, *thing.y)) - HALF_WIDTH
            for thing in self.street.things
        )

    def cruises(self):
        self._rig.until(lambda: self.speed == pytest.approx(CRUISE))

    def halts(self):
        """Wait until it has stood still for ten scans."""
        self._rig.until(lambda: self.speed < 1e-9)
        place, heard = self.pose.x, len(self.scans)
        self._rig.until(lambda: len(self.scans) >= heard + 10)
        assert self.pose.x == pytest.approx(place)


def free_bearing(scan, lane):
    """Choose the corridor nearest to the lane's bearing that is free for 8 m, or else that."""
    ranges = np.array(scan.ranges)
    bearings = scan.angle_min + scan.angle_increment * np.arange(len(ranges))
    choices, hit = np.radians(np.arange(-24, 25, 2)), np.isfinite(ranges)
    points = ranges[hit] * np.exp(1j * (bearings[hit] - choices[:, None]))
    free = choices[~((np.abs(points.imag) < 0.8) & (points.real < 8)).any(axis=1)]
    return min(free, key=lambda bearing: abs(bearing - lane), default=lane)


@pytest.fixture(scope="module")
def painted_model(tmp_path_factory):
    """A model that reads the true labels off a street painted red, green and blue."""
    return colour_model(tmp_path_factory.mktemp("painted") / "model.onnx", size=(320, 180))


@pytest.mark.parametrize("painted", [True, False], ids=["true labels", "starter"])
def test_rides_round_a_car_and_down_the_street_until_it_is_blocked(rig, painted_model, painted):
    rng = np.random.default_rng(0)
    block = [car(rng, BLOCK, y) for y in np.arange(-8, 10, 1.7)]
    street = random_street(SEED, obstacles=[car(rng, 11, -0.8), *block])
    model, thresholds = (painted_model, None) if painted else (STARTER_MODEL, STARTER_THRESHOLDS)
    # No fault is tried here, so a loaded machine may take its time.
    unhurried = {"model": str(model), "timeout": 10.0, "imu.timeout": 10.0}
    rig.start_node(SETTINGS | unhurried, thresholds=thresholds)
    bicycle = Bicycle(rig, street, painted=painted)

    rig.until(lambda: bicycle.pose.x > 20, patience=120)
    assert bicycle.steepest > math.radians(3)
    rig.until(lambda: bicycle.speed < 1e-9 and not is_stop(bicycle.scans[-1]))
    bicycle.halts()
    # The stop zone ends 2.1 m past the wheel, and a mask may put the cars' feet a little nearer.
    assert 1 < BLOCK - bicycle.pose.x - NOSE < 3


def test_stops_when_the_camera_is_cut_and_when_the_node_is_suspended_or_killed(rig, painted_model):
    given = SETTINGS | PATIENT | {"model": str(painted_model)}
    rig.start_watchdog(given)
    # Nothing but the fault is to stop it, however far it rolls on a slow machine.
    street = replace(random_street(SEED), things=(car(np.random.default_rng(0), 100, 5),))
    bicycle = Bicycle(rig, street, painted=True)
    rig.until(lambda: bicycle.scans)
    assert bicycle.speed == 0
    node = rig.start_node(given)

    def stops_after(fault):
        bicycle.cruises()
        bicycle.in_step = False
        fault()
        bicycle.halts()
        assert is_stop(bicycle.scans[-1])
        bicycle.in_step = True

    stops_after(lambda: setattr(bicycle, "filming", False))
    bicycle.filming = True
    stops_after(lambda: node.send_signal(signal.SIGSTOP))
    node.send_signal(signal.SIGCONT)
    stops_after(node.kill)
