"""Time the camera decoder: python -m benchmarks.decoding PICTURE_OR_VIDEO."""

import sys
import timeit
from functools import partial
from types import SimpleNamespace

import cv2
import numpy as np

from confseg_ros.arrays import Bytes
from confseg_ros.io.decode import decode_image
from confseg_ros.io.sources import open_source


def messages(rgb: Bytes) -> dict[str, SimpleNamespace]:
    """One frame as cameras send it. Only JPEG's time depends on what the bytes are."""
    height, width = rgb.shape[:2]
    raw = {
        encoding: SimpleNamespace(
            encoding=encoding,
            width=width,
            height=height,
            step=width * channels,
            is_bigendian=False,
            data=rgb.ravel()[: round(width * height * channels * planes)],
        )
        for encoding, channels, planes in [
            ("rgb8", 3, 1),
            ("bgr8", 3, 1),
            ("yuyv", 2, 1),
            ("nv12", 1, 1.5),
            ("bayer_rggb8", 1, 1),
        ]
    }
    jpeg = cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
    return {**raw, "JPEG": SimpleNamespace(format="jpeg", data=jpeg.ravel())}


def main() -> None:
    """Print the median milliseconds a frame, on one thread."""
    cv2.setNumThreads(1)
    frame = next(iter(open_source(sys.argv[1])))
    for size in ((1280, 720), (1920, 1080)):
        for name, message in messages(np.asarray(cv2.resize(frame.rgb, size), np.uint8)).items():
            seconds = timeit.repeat(partial(decode_image, message), number=1, repeat=100)
            print(f"{size[0]}x{size[1]} {name:12} {1000 * np.median(seconds):.3f}")


if __name__ == "__main__":
    main()
