"""A point for each pixel, for costmap layers that pair a label mask with a cloud."""

import cv2
import numpy as np

from confseg_ros.arrays import Bytes, Floats
from confseg_ros.camera import UPRIGHT, Tilt, pixel_rays
from confseg_ros.navigation.scan import BLOCKED, FREE, Scanner

_FOOT = 1 / 40
"""How much of the image's height above the path counts as an obstacle's foot."""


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
    below = np.ones((round(height * _FOOT) + 2, 1), np.uint8)
    upright = cv2.erode(blocked.view(np.uint8), below, anchor=(0, 0), borderValue=(0,))
    path = (states == FREE) & np.isin(label, scanner.drivable)
    grounded = (path | (blocked & (upright == 0))) & (nearness > 1 / scanner.range_max)

    depth = np.divide(1, nearness, out=np.full_like(nearness, np.nan), where=grounded)
    return np.asarray(cv2.merge([x * depth, y * depth, depth]), np.float32)
