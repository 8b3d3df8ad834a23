"""Where a camera sits on a vehicle, and which ray each of its pixels sees.

Vehicle axes are REP 103's: x forward, y left, z up. Optical axes are x right, y down, z forward.
Lengths are metres and angles radians.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import cast

import numpy as np

from confseg_ros.arrays import Doubles, Floats, Size

# Rays are kept as points of the plane z = 1, which cannot hold a right angle.
_WIDEST = math.radians(87)
_OPTICAL_AXES = np.array([[0.0, 0.0, 1.0], [-1.0, 0.0, 0.0], [0.0, -1.0, 0.0]])


@dataclass(frozen=True)
class Camera:
    """A calibrated lens, in the terms of `sensor_msgs/CameraInfo`.

    Attributes:
        size: Width and height of the image.
        focal: fx and fy, in pixels.
        centre: cx and cy; the middle of the first pixel is (0, 0).
        distortion: k1 k2 p1 p2 k3 k4 k5 k6 (plumb bob ends at k3), or a fisheye's k1 k2 k3 k4.
            Missing ones are zero.
        fisheye: Whether the lens follows the equidistant model.
    """

    size: Size
    focal: tuple[float, float]
    centre: tuple[float, float]
    distortion: tuple[float, ...] = ()
    fisheye: bool = False

    @classmethod
    def pinhole(cls, size: Size, field_of_view: float = math.radians(75)) -> Camera:
        """Make an ideal camera with that horizontal field of view."""
        focal = size[0] / 2 / math.tan(field_of_view / 2)
        return cls(size, (focal, focal), ((size[0] - 1) / 2, (size[1] - 1) / 2))

    def scaled(self, size: Size) -> Camera:
        """Give the camera that sees this one's image resized."""
        x, y = size[0] / self.size[0], size[1] / self.size[1]
        return replace(
            self,
            size=size,
            focal=(self.focal[0] * x, self.focal[1] * y),
            centre=((self.centre[0] + 0.5) * x - 0.5, (self.centre[1] + 0.5) * y - 0.5),
        )

    def project(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Give the columns and rows at which the rays (x, y, 1) are seen, if they are in view."""
        if self.fisheye or any(self.distortion):
            squared = x * x + y * y
            gain = self._gain(squared)
            shift_x, shift_y = self._tangential(x, y)
            x, y = x * gain + shift_x, y * gain + shift_y
        return x * self.focal[0] + self.centre[0], y * self.focal[1] + self.centre[1]

    def unproject(self, columns: Floats, rows: Floats) -> tuple[Floats, Floats]:
        """Give the rays (x, y, 1) of those pixels, NaN where the lens model has none."""
        seen_x = (columns - self.centre[0]) / self.focal[0]
        seen_y = (rows - self.centre[1]) / self.focal[1]
        if not self.fisheye and not any(self.distortion):
            return seen_x, seen_y
        true, bent = self._radii
        x, y = np.zeros_like(seen_x), np.zeros_like(seen_y)
        for _ in range(8 if self._decentred else 1):
            shift_x, shift_y = self._tangential(x, y)
            x, y = seen_x - shift_x, seen_y - shift_y
            gain = np.interp(np.hypot(x, y), bent, true / bent, right=np.nan).astype(np.float32)
            x, y = x * gain, y * gain
        return x, y

    def sample_rays(self) -> tuple[Floats, Floats]:
        """Give the rays of a coarse grid of pixels that reaches the image's edges."""
        columns, rows = (np.linspace(0, end - 1, 33, dtype=np.float32) for end in self.size)
        return self.unproject(*np.meshgrid(columns, rows))

    @cached_property
    def _radii(self) -> tuple[Floats, Floats]:
        """Distances from the axis before and after the lens, for as long as both grow."""
        true = np.tan(np.linspace(1e-4, _WIDEST, 4096, dtype=np.float32))
        with np.errstate(all="ignore"):
            bent = true * self._gain(true * true)
            grows = np.append(np.diff(bent) > 0, values=False)
        end = int(np.argmin(grows)) + 1
        return true[:end], bent[:end]

    @property
    def _decentred(self) -> bool:
        return not self.fisheye and any(self.distortion[2:4])

    def _gain(self, squared: Floats) -> Floats:
        """By how much the lens stretches a ray at that squared distance from the axis."""
        if self.fisheye:
            radius = np.sqrt(squared + 1e-12)
            angle = np.arctan(radius)
            fisheye: Floats = angle / radius * _series(self.distortion, angle * angle)
            return fisheye
        gain = _series(self.distortion[:2] + self.distortion[4:5], squared)
        return gain / _series(self.distortion[5:], squared) if any(self.distortion[5:]) else gain

    def _tangential(self, x: Floats, y: Floats) -> tuple[Floats | float, Floats | float]:
        if not self._decentred:
            return 0.0, 0.0
        p1, p2 = self.distortion[2:4]
        shared, squared = 2 * p2 * x + 2 * p1 * y, x * x + y * y
        shifts = x * shared + p2 * squared, y * shared + p1 * squared
        return cast("tuple[Floats, Floats]", shifts)


@lru_cache(maxsize=4)
def pixel_rays(camera: Camera) -> tuple[Floats, Floats]:
    """Give the ray (x, y, 1) of every pixel as two shared planes, not to be edited."""
    rows, columns = np.indices(camera.size[::-1], dtype=np.float32)
    return camera.unproject(columns, rows)


@dataclass(frozen=True)
class Tilt:
    """How the vehicle stands on the ground: lean is positive to the right, pitch nose down."""

    lean: float = 0.0
    pitch: float = 0.0


UPRIGHT = Tilt()


@dataclass(frozen=True)
class Mount:
    """The camera's place on the upright vehicle, from a point on the ground about which it tilts.

    With all angles zero the camera looks ahead. Pitch is positive downwards, yaw to the left.
    """

    height: float
    x: float = 0.0
    y: float = 0.0
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0

    def placed(self, tilt: Tilt) -> tuple[Doubles, Doubles]:
        """Give the camera's optical axes (as columns) and its position, in the level frame."""
        body = rotation(tilt.lean, tilt.pitch, 0.0)
        axes = body @ rotation(self.roll, self.pitch, self.yaw) @ _OPTICAL_AXES
        return axes, body @ np.array([self.x, self.y, self.height])


def rotation(roll: float, pitch: float, yaw: float) -> Doubles:
    """Give the matrix that turns about x, then y, then z, as a URDF's `rpy` does."""
    (cr, cp, cy), (sr, sp, sy) = np.cos([roll, pitch, yaw]), np.sin([roll, pitch, yaw])
    return np.array(
        [
            [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr],
            [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr],
            [-sp, cp * sr, cp * cr],
        ]
    )


def _series(coefficients: tuple[float, ...], value: Floats) -> Floats:
    """Compute 1 + k1 v + k2 v^2 + ... in the precision of v."""
    total = np.zeros_like(value)
    for coefficient in reversed(coefficients):
        total += coefficient
        total *= value
    total += 1
    return total
