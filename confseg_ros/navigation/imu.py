"""Lean and pitch from an IMU's orientation."""

import math
from collections.abc import Sequence
from typing import Any, Protocol

from confseg_ros.camera import Tilt, rotation
from confseg_ros.errors import ConfsegError


class Imu(Protocol):
    """The fields of `sensor_msgs/Imu` that are read."""

    orientation: Any
    orientation_covariance: Sequence[float]
    angular_velocity: Any


def tilt_from_imu(imu: Imu, *, mount: tuple[float, float, float] = (0.0, 0.0, 0.0)) -> Tilt:
    """Give the vehicle's tilt, from an IMU that is fixed to it with that roll, pitch and yaw."""
    x, y, z, w = imu.orientation.x, imu.orientation.y, imu.orientation.z, imu.orientation.w
    # A field that a driver never fills in reads as exactly level, whatever its gyroscope says.
    turning = imu.angular_velocity
    unfilled = x == y == z == 0 and any((turning.x, turning.y, turning.z))
    if unfilled or imu.orientation_covariance[0] < 0 or not 0.9 < math.hypot(x, y, z, w) < 1.1:
        # In a turn the accelerometer points down the frame, so it cannot stand in.
        raise ConfsegError(
            "The IMU's messages carry no orientation. Pass them through a filter that estimates "
            "one, such as imu_filter_madgwick."
        )
    up = (2 * (x * z - w * y), 2 * (y * z + w * x), w * w - x * x - y * y + z * z)
    ahead, left, above = (rotation(*mount) @ up).tolist()
    return Tilt(math.atan2(left, above), math.atan2(-ahead, math.hypot(left, above)))
