"""From the camera's calibration, its mount and the IMU to a frame's view of the ground."""

import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import fields

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Imu

from confseg_ros.arrays import Size
from confseg_ros.camera import UPRIGHT, Camera, Mount, Tilt
from confseg_ros.errors import ConfsegError
from confseg_ros.navigation.camera_info import camera_from_info
from confseg_ros.navigation.imu import tilt_from_imu
from confseg_ros.navigation.scan import Scanner, masked_boxes
from confseg_ros.ros.follower import Follower
from confseg_ros.ros.messages import seconds
from confseg_ros.ros.settings import Settings

_IMU_READINGS = 400  # At 1 kHz, still more than the age of any frame that is not late.


class Ground:
    """Listens to `camera_info` and `imu`, which only a node with a mount needs.

    Attributes:
        followers: Their subscriptions, for the owner to keep following and to close.
    """

    def __init__(self, node: Node, settings: Settings, classes: Sequence[str]) -> None:
        if unknown := set(settings.scan__drivable) - set(classes):
            raise ConfsegError(
                f"`scan.drivable` names {', '.join(sorted(unknown))}, and the model's classes are "
                f"{', '.join(classes)}."
            )
        self._settings = settings
        self._drivable = tuple(classes.index(name) for name in settings.scan__drivable)
        self._masked = settings.scan__masked if any(settings.scan__masked) else ()
        masked_boxes(self._masked)  # A mistake is refused now, and not on the road.
        self._scanner: Scanner | None = None
        self._rectified = settings.rectified or "image_rect" in node.resolve_topic_name("image")

        self._info: CameraInfo | None = None
        self._readings: deque[tuple[float, Imu]] = deque(maxlen=_IMU_READINGS)
        self._imu_arrived = -math.inf
        self._info_topic, self._imu_topic = _info_topic(node), node.resolve_topic_name("imu")
        self.followers = [Follower(node, self._info_topic, [CameraInfo], self._on_info)]
        if settings.leans:
            self.followers.append(Follower(node, self._imu_topic, [Imu], self._on_imu, depth=20))

    def scanner(self, size: Size) -> Scanner:
        """Give the scanner for frames of this size, or raise why there is none."""
        if self._info is None:
            raise ConfsegError(f"no calibration has arrived on {self._info_topic}")
        camera = camera_from_info(self._info, size, rectified=self._rectified)
        if self._scanner is None or camera != self._scanner.camera:
            self._scanner = self._build(camera)
        return self._scanner

    def tilt(self, stamp: float, arrived: float) -> Tilt:
        """Give the vehicle's lean and pitch when a frame was taken, or raise why it is unknown."""
        settings = self._settings
        if not settings.leans:
            return UPRIGHT
        readings = list(self._readings)
        if not readings:
            raise ConfsegError(
                f"no IMU reading has arrived on {self._imu_topic} (for a vehicle that does not "
                "lean, set `leans: false`)"
            )
        taken, reading = min(readings, key=lambda reading: abs(reading[0] - stamp))
        gap = max(abs(taken - stamp), arrived - self._imu_arrived)
        if gap > settings.imu__timeout:
            raise ConfsegError(
                f"the IMU is stale: its nearest reading is {gap:.2f} s off the frame"
            )
        mount = (settings.imu__roll, settings.imu__pitch, settings.imu__yaw)
        return tilt_from_imu(reading, mount=mount)

    def _on_info(self, info: CameraInfo) -> None:
        self._info = info

    def _on_imu(self, reading: Imu) -> None:
        self._readings.append((seconds(reading.header), reading))
        self._imu_arrived = time.monotonic()

    def _build(self, camera: Camera) -> Scanner:
        settings = self._settings
        mount = Mount(**{f.name: getattr(settings, f"mount__{f.name}") for f in fields(Mount)})
        return Scanner(
            camera,
            mount,
            drivable=self._drivable,
            range_max=settings.scan__range_max,
            stop_range=settings.scan__stop_range,
            masked=self._masked,
        )


def _info_topic(node: Node) -> str:
    """Take `camera_info` where it is remapped to, and else from beside the image, as is usual."""
    topic: str = node.resolve_topic_name("camera_info")
    if topic != node.resolve_topic_name("camera_info", only_expand=True):
        return topic
    image = node.resolve_topic_name("image").removesuffix("/compressed")
    return f"{image.rpartition('/')[0]}/camera_info"
