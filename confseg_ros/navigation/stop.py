"""A scan's numbers, and the scan that stops the vehicle."""

import math
from dataclasses import dataclass

import numpy as np

from confseg_ros.arrays import Floats

RANGE_MIN, RANGE_MAX = 0.1, 12.0
BEAM_SPACING = math.radians(0.25)

STOP_RANGE = 2.5
"""Inside the shipped stop zone, and in the layer of the shipped costmap that clears again."""

STOP_HALF_ANGLE = math.radians(12)
"""Wider than a bicycle, yet within any camera's view, so that real scans clear the marks."""


@dataclass(frozen=True, eq=False)
class Scan:
    """A `LaserScan`'s fields. A range is +inf where free out to `range_max`, NaN where unseen."""

    angle_min: float
    angle_increment: float
    range_max: float
    ranges: Floats
    range_min: float = RANGE_MIN

    @property
    def angle_max(self) -> float:
        """The bearing of the last beam."""
        return self.angle_min + self.angle_increment * (len(self.ranges) - 1)

    @property
    def bearings(self) -> Floats:
        """The bearing of each beam, positive to the left."""
        return np.linspace(self.angle_min, self.angle_max, len(self.ranges), dtype=np.float32)


def stop_scan(stop_range: float = STOP_RANGE) -> Scan:
    """Give an arc of obstacles ahead, with no beam that offers free space beyond it."""
    ranges = np.full(round(2 * STOP_HALF_ANGLE / BEAM_SPACING) + 1, stop_range, np.float32)
    return Scan(-STOP_HALF_ANGLE, BEAM_SPACING, max(RANGE_MAX, 2 * stop_range), ranges)
