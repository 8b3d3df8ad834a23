"""A point for each pixel, for costmap layers that pair a label mask with a cloud."""

import math

import cv2
import numpy as np

from confseg_ros.arrays import Bytes, Floats
from confseg_ros.camera import UPRIGHT, Tilt, pixel_rays
from confseg_ros.navigation.scan import BLOCKED, FREE, Scanner

_FOOT = 1 / 40
"""How much of the image's shorter side above the path counts as an obstacle's foot."""


def ground_points(scanner: Scanner, label: Bytes, tilt: Tilt = UPRIGHT) -> Floats:
    """Give H x W x 3 points in the camera's optical frame, NaN where a pixel has none.

    The path and the feet of obstacles get the place where their ray meets the ground. The rest of
    an obstacle stands above the ground, and would be smeared far behind it.
    """
    height, width = label.shape
    x, y = pixel_rays(scanner.camera.scaled((width, height)))
    axes, position = scanner.mount.placed(tilt)
    down = (-axes[2] / position[2]).tolist()
    nearness = x * down[0] + y * down[1] + down[2]

    states = scanner.pixel_states(label)
    blocked = states == BLOCKED
    below = _stroke(math.atan2(down[1], down[0]), round(min(height, width) * _FOOT) + 1)
    upright = cv2.erode(blocked.view(np.uint8), below, borderValue=(0,))
    path = (states == FREE) & np.isin(label, scanner.drivable)
    grounded = (path | (blocked & (upright == 0))) & (nearness > 1 / scanner.range_max)

    depth = np.divide(1, nearness, out=np.full_like(nearness, np.nan), where=grounded)
    return np.asarray(cv2.merge([x * depth, y * depth, depth]), np.float32)


def _stroke(angle: float, length: int) -> Bytes:
    """Give a kernel that runs from its centre that way: down the image only if it is upright."""
    end = (round(length * (1 + math.cos(angle))), round(length * (1 + math.sin(angle))))
    kernel = np.zeros((2 * length + 1, 2 * length + 1), np.uint8)
    cv2.line(kernel, (length, length), end, (1,))
    return kernel
