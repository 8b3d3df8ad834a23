"""What is kept of a frame's pixels: histograms that add up over frames.

The counts are exact, and of the camera's pixels.
"""

import math
from typing import cast

import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import Doubles, Floats
from confseg_ros.calibration.pixels import Pixels
from confseg_ros.runtime.masks import Planes

BINS = 3840
"""Bins over a score's range: fine enough for three decimals, and a multiple of ECE's 15."""

MAX_EPISTEMIC = 0.5
"""Mutual information stays under 0.423 nats, since every Dirichlet parameter is at least 1."""

CONFIDENCE, ALEATORIC, EPISTEMIC, FIRST_CLASS = range(4)
"""The rows of `score_histograms`."""


def score_histograms(planes: Planes, pixels: Pixels, classes: int) -> NDArray[np.int32]:
    """Histogram the labelled pixels' scores, as [3 + classes, 2, BINS].

    Confidence, aleatoric and epistemic are each split into right pixels, then wrong ones. Each
    class's probability is split into the class's true pixels, then the others.
    """
    if planes.probability is None:
        raise ValueError("Evaluation needs Segmenter(probabilities=True).")
    truth, row = pixels.truth, np.uint16(BINS)
    # An ignored pixel is wrong and of no class. This moves it on to a third row, which is dropped.
    ignored = (truth >= classes) * row

    def histogram(score: Floats, top: float, rows: NDArray[np.uint16]) -> Doubles:
        keys = pixels.of(_bins(score, top)) + rows
        return cast("Doubles", np.bincount(keys, pixels.weights, 2 * BINS)[: 2 * BINS])

    wrong = (pixels.of(planes.predicted) != truth) * row + ignored
    histograms = [
        histogram(planes.confidence, 1.0, wrong),
        histogram(planes.aleatoric, math.log(classes), wrong),
        histogram(planes.epistemic, MAX_EPISTEMIC, wrong),
        *(
            histogram(plane, 1.0, (truth != index) * row + ignored)
            for index, plane in enumerate(planes.probability)
        ),
    ]
    return np.array(histograms, np.int32).reshape(-1, 2, BINS)


def _bins(score: Floats, top: float) -> NDArray[np.uint16]:
    scaled = score * np.float32(BINS / top)
    return scaled.clip(0, BINS - 1, out=scaled).astype(np.uint16)
