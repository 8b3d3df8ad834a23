"""Reads a `CameraInfo`, and refuses one that would give wrong ranges."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np

from confseg_ros.arrays import Size
from confseg_ros.camera import Camera
from confseg_ros.errors import ConfsegError

_COEFFICIENTS = {"plumb_bob": 5, "rational_polynomial": 8, "equidistant": 4}
_RECALIBRATE = "Calibrate the camera with camera_calibration, and give its driver the file."


class CameraInfo(Protocol):
    """The fields of `sensor_msgs/CameraInfo` that are read."""

    width: int
    height: int
    distortion_model: str
    d: Sequence[float]
    k: Sequence[float]
    p: Sequence[float]
    roi: Any


def camera_from_info(info: CameraInfo, image_size: Size, *, rectified: bool = False) -> Camera:
    """Give the camera that took an image of that size, after any cropping, binning or resizing.

    Args:
        info: The camera's calibration.
        image_size: The size of the images as they arrive.
        rectified: Whether they were undistorted on the way, so that P describes them and not K.
    """
    name, matrix, stride = ("P", info.p, 4) if rectified else ("K", info.k, 3)
    fx, cx, fy, cy = (float(matrix[at]) for at in (0, 2, stride + 1, stride + 2))
    if not (0 < fx < math.inf and 0 < fy < math.inf and info.width and info.height):
        raise ConfsegError(
            f"CameraInfo holds no calibration: its size is {info.width}x{info.height} and {name} "
            f"has focal lengths {fx:g} and {fy:g}. {_RECALIBRATE}"
        )
    # A calibration made at another size leaves the centre far from the middle.
    if not (abs(cx / info.width - 0.5) < 0.2 and abs(cy / info.height - 0.5) < 0.2):
        raise ConfsegError(
            f"CameraInfo's {name} puts the centre of a {info.width}x{info.height} image at "
            f"({cx:.0f}, {cy:.0f}), so it was not made for that size. {_RECALIBRATE}"
        )
    size = (info.roi.width or info.width, info.roi.height or info.height)
    if abs(image_size[1] * size[0] / size[1] - image_size[0]) > 0.01 * image_size[0]:
        raise ConfsegError(
            f"CameraInfo is for {size[0]}x{size[1]} and the images are "
            f"{image_size[0]}x{image_size[1]}, another shape: they may have been cropped or "
            "squeezed. Calibrate the camera in the mode in which it runs."
        )
    distortion = () if rectified else _distortion(info.distortion_model, info.d)
    centre = (cx - info.roi.x_offset, cy - info.roi.y_offset)
    fisheye = not rectified and info.distortion_model == "equidistant"
    return _checked(Camera(size, (fx, fy), centre, distortion, fisheye), image_size)


def _distortion(model: str, coefficients: Sequence[float]) -> tuple[float, ...]:
    values = tuple(float(value) for value in coefficients)
    if not any(values) and model in {"", *_COEFFICIENTS}:
        return ()
    if model not in _COEFFICIENTS:
        raise ConfsegError(
            f"CameraInfo's distortion model is {model!r}; the scan knows "
            f"{', '.join(_COEFFICIENTS)}. {_RECALIBRATE}"
        )
    count = _COEFFICIENTS[model]
    if model == "plumb_bob" and len(values) == 4:
        raise ConfsegError(
            "CameraInfo says plumb_bob but has 4 coefficients, as a fisheye's calibration does. "
            "In the camera's file, set distortion_model to equidistant if the lens is a fisheye, "
            "or else add a fifth coefficient of 0."
        )
    if len(values) < count or any(values[count:]) or not all(map(math.isfinite, values)):
        raise ConfsegError(
            f"CameraInfo's {model} model takes {count} finite coefficients, and D is "
            f"{list(values)}. {_RECALIBRATE}"
        )
    return values[:count]


@lru_cache(maxsize=8)
def _checked(camera: Camera, image_size: Size) -> Camera:
    """Scale the camera, unless its lens model fails on much of the image."""
    covered = np.isfinite(camera.sample_rays()[0]).mean()
    if covered < 0.5:
        raise ConfsegError(
            f"CameraInfo's distortion {list(camera.distortion)} describes only {covered:.0%} of "
            f"the image. {_RECALIBRATE}"
        )
    return camera.scaled(image_size)
