"""Frames as a camera's driver sends them, with no need of ROS."""

from types import SimpleNamespace

import cv2
import numpy as np

from confseg_ros.arrays import Bytes

SIZES = {"480p": (640, 480), "720p": (1280, 720), "1080p": (1920, 1080)}
ENCODINGS = ("rgb8", "yuyv", "jpeg")


def _yuyv(rgb: Bytes) -> Bytes:
    """Pack 4:2:2 from 4:2:0, as JetPack's OpenCV has no direct conversion."""
    height, width = rgb.shape[:2]
    planes = cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420)
    chroma = np.dstack(planes[height:].reshape(2, height // 2, width // 2))
    return np.dstack([planes[:height], chroma.reshape(-1, width).repeat(2, 0)])


# The last two have the right layout and not the right colours, which does for timing a decoder.
_RAW = {
    "rgb8": lambda rgb: rgb,
    "bgr8": lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR),
    "yuyv": _yuyv,
    "nv12": lambda rgb: cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420),
    "bayer_rggb8": lambda rgb: np.ascontiguousarray(rgb[..., 1]),
}
ALL_ENCODINGS = (*_RAW, "jpeg")


def camera_message(rgb: Bytes, size: str, encoding: str) -> SimpleNamespace:
    """Give the fields of an Image or a CompressedImage, for one of `SIZES`."""
    width, height = SIZES[size]
    rgb = cv2.resize(rgb, (width, height), interpolation=cv2.INTER_CUBIC)
    if encoding == "jpeg":
        data = cv2.imencode(".jpg", rgb[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 90))[1]
        return SimpleNamespace(format="jpeg", data=data.tobytes())
    pixels = _RAW[encoding](rgb)
    shape = {"width": width, "height": height, "step": pixels.strides[0], "is_bigendian": 0}
    return SimpleNamespace(encoding=encoding, data=pixels.tobytes(), **shape)
