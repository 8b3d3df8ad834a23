"""Counting one mask's pixels against another's."""

import cv2
import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import Bytes


def confusion(truth: Bytes, said: Bytes, classes: int) -> NDArray[np.int64]:
    """Count pixels by true class (rows) and by the class that a mask says (columns).

    The last row holds ignored pixels, and the last column rejected ones.
    """
    side = classes + 1
    # OpenCV counts one packed plane several times faster than two planes side by side.
    # Adding one turns 255 into 0, which the roll then puts last.
    keys = (truth + 1).astype(np.uint16) * side + (said + 1)
    counts = cv2.calcHist([keys], [0], None, [side * side], [0, side * side])
    return np.roll(counts.astype(np.int64).reshape(side, side), -1, (0, 1))
