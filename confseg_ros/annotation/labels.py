"""Composing a frame's label from SAM's masks and the HSV stage (Section 4.1)."""

from typing import NamedTuple, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import IGNORED, Bytes

PATH, OBJECT, BACKGROUND = range(3)

Region: TypeAlias = NDArray[np.bool_]

AHEAD = ((0.35, 0.92), (0.5, 0.85), (0.65, 0.92))
"""Points that a forward camera sees the ground at, as shares of the width and the height."""


class _Likeness(NamedTuple):
    """How far a pixel may be from the ground ahead, and still belong to the path.

    Attributes:
        chroma: Beyond the ground's range, in the plane of hue and saturation (0 to 255).
        value: Brighter or darker than the ground's range, as a factor.
        drop: How far below the horizon it must lie, as a share of the rows there. Near the
            horizon, a grey pixel is more often a wall than a pavement.
    """

    chroma: float
    value: float
    drop: float


# Chosen on ten frames of CamVid's training split.
_SURE = _Likeness(chroma=15, value=1.5, drop=0.15)
_POSSIBLE = _Likeness(chroma=45, value=3, drop=0.08)
_KERNEL = 0.02  # Of the height: wider than a lane marking, narrower than a pavement.
_HIGHEST_HORIZON = 0.05


def compose(rgb: Bytes, *, objects: Region, doubtful: Region, ground: Region) -> Bytes:
    """Label a frame as path, object and background, with 255 wherever the cues are weak.

    Args:
        rgb: The frame.
        objects: SAM's masks for the boxes that the detector is sure of.
        doubtful: Its masks for the other boxes.
        ground: Its mask for the points `AHEAD`.
    """
    label = np.full(rgb.shape[:2], IGNORED, np.uint8)
    ground = _joined(_opened(_closed(ground & ~objects)), _strip_ahead(label.shape))
    # A "ground" that reaches the top of the frame is a wall, or a covered lens.
    if ground.any() and _horizon(ground) >= _HIGHEST_HORIZON * len(label):
        hsv = cv2.cvtColor(cv2.medianBlur(rgb, 5), cv2.COLOR_RGB2HSV_FULL).astype(np.float32)
        label[~_grow(ground, hsv, objects, _POSSIBLE)] = BACKGROUND
        label[_grow(ground, hsv, objects, _SURE)] = PATH
        label[doubtful] = IGNORED
    label[objects] = OBJECT
    return label


def _grow(ground: Region, hsv: NDArray[np.float32], objects: Region, limits: _Likeness) -> Region:
    """Extend the ground over whatever touches it and has its colour, such as the pavement."""
    hue, saturation, value = hsv.transpose(2, 0, 1)
    low, high = np.percentile(value[ground], (5, 95))
    alike = ~objects & (value >= low / limits.value) & (value <= high * limits.value)
    # Asphalt is nearly grey, where hue is noise; on the colour wheel it counts as little as it is.
    angle = hue * (2 * np.pi / 256)
    for axis in (saturation * np.cos(angle), saturation * np.sin(angle)):
        low, high = np.percentile(axis[ground], (5, 95))
        alike &= (axis >= low - limits.chroma) & (axis <= high + limits.chroma)
    horizon = _horizon(ground)
    alike[: horizon + round(limits.drop * (len(ground) - horizon))] = False
    return _joined(_closed(_opened(alike) | ground), ground)


def _horizon(ground: Region) -> int:
    return int(ground.any(axis=1).argmax())


def _strip_ahead(shape: tuple[int, ...]) -> Region:
    (left, top), (right, bottom) = (
        (edge(AHEAD, axis=0) * shape[::-1]).astype(int) for edge in (np.min, np.max)
    )
    strip = np.zeros(shape, bool)
    strip[top : bottom + 1, left : right + 1] = True
    return strip


def _joined(region: Region, seed: Region) -> Region:
    """The parts of a region that overlap a seed."""
    _, parts = cv2.connectedComponents(region.astype(np.uint8), connectivity=4)
    return np.isin(parts, np.unique(parts[region & seed]))


def _opened(region: Region) -> Region:
    return _morphology(region, cv2.MORPH_OPEN)


def _closed(region: Region) -> Region:
    return _morphology(region, cv2.MORPH_CLOSE)


def _morphology(region: Region, operation: int) -> Region:
    side = round(_KERNEL * len(region)) | 1
    kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    return np.asarray(cv2.morphologyEx(region.astype(np.uint8), operation, kernel), bool)
