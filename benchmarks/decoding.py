"""Time the camera decoder: python -m benchmarks.decoding PICTURE_OR_VIDEO."""

import sys
import timeit
from functools import partial

import cv2
import numpy as np

from benchmarks.cameras import ALL_ENCODINGS, SIZES, camera_message
from confseg_ros.io.decode import decode_image
from confseg_ros.io.sources import open_source


def main() -> None:
    """Print the median milliseconds a frame, on one thread."""
    cv2.setNumThreads(1)
    frame = next(iter(open_source(sys.argv[1])))
    print(f"| | {' | '.join(ALL_ENCODINGS)} |\n{'| --- ' * (len(ALL_ENCODINGS) + 1)}|")
    for size in SIZES:
        messages = (camera_message(frame.rgb, size, encoding) for encoding in ALL_ENCODINGS)
        runs = (timeit.repeat(partial(decode_image, one), number=1, repeat=100) for one in messages)
        print(f"| {size} | {' | '.join(f'{1000 * np.median(run):.2f}' for run in runs)} |")


if __name__ == "__main__":
    main()
