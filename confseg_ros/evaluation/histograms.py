"""What is kept of a frame's pixels: histograms that add up over frames.

Every pixel is counted at the camera's size. Each histogram packs its axes into one uint16 plane,
which OpenCV counts several times faster than it counts the planes side by side.
"""

import math
from typing import TypeAlias, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import Bytes, Floats
from confseg_ros.runtime.masks import Masks

Counts: TypeAlias = NDArray[np.int64]
_Keys: TypeAlias = NDArray[np.uint16]

BINS = 3840
"""Bins over a score's range: fine enough for three decimals, and a multiple of ECE's 15."""

MAX_EPISTEMIC = 0.5
"""Mutual information stays under 0.423 nats, since every Dirichlet parameter is at least 1."""

CONFIDENCE, ALEATORIC, EPISTEMIC, FIRST_CLASS = range(4)
"""The rows of `score_histograms`."""


def confusion(truth: Bytes | None, said: Bytes, classes: int) -> Counts:
    """Count pixels by true class (rows) and by the class that a mask says (columns).

    The last row holds ignored or unlabelled pixels, and the last column rejected ones.
    """
    side = classes + 1
    keys = cv2.min(said, classes).astype(np.uint16)
    keys += side * (classes if truth is None else cv2.min(truth, classes).astype(np.uint16))
    return _count(keys, side * side).astype(np.int64).reshape(side, side)


def score_histograms(masks: Masks, truth: Bytes, classes: int) -> NDArray[np.int32]:
    """Histogram the labelled pixels' scores, as [3 + classes, 2, BINS].

    Confidence, aleatoric and epistemic are each split into right pixels, then wrong ones. Each
    class's probability is split into the class's true pixels, then the others.
    """
    planes = masks.native
    if planes.probability is None:
        raise ValueError("Evaluation needs Segmenter(probabilities=True).")
    ignored = (truth >= classes).astype(np.uint16) * (2 * BINS)

    def split_by(second: NDArray[np.bool_]) -> _Keys:
        return cast("_Keys", second.astype(np.uint16) * BINS + ignored)

    wrong = split_by(masks.predicted != truth)
    rows = [
        masks.scale(_bins(planes.confidence, 1.0)) + wrong,
        masks.scale(_bins(planes.aleatoric, math.log(classes))) + wrong,
        masks.scale(_bins(planes.epistemic, MAX_EPISTEMIC)) + wrong,
    ]
    histograms = [_count(keys, 2 * BINS) for keys in rows]
    for index, probability in enumerate(planes.probability):
        keys = masks.scale(_bins(probability, 1.0)) + split_by(truth != index)
        histograms.append(_count(keys, 2 * BINS))
    return np.array(histograms, np.int32).reshape(-1, 2, BINS)


def _bins(score: Floats, top: float) -> _Keys:
    scaled = score * np.float32(BINS / top)
    return scaled.clip(0, BINS - 1, out=scaled).astype(np.uint16)


def _count(keys: _Keys, length: int) -> Floats:
    """Count each key under `length`; larger ones are left out."""
    return cast("Floats", cv2.calcHist([keys], [0], None, [length], [0, length]).ravel())
