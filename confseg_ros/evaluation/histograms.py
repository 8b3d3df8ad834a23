"""What is kept of a frame's pixels: histograms that add up over frames.

The counts are exact, and of the camera's pixels.
"""

import math
from functools import lru_cache
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import Bytes, Doubles, Floats, Size
from confseg_ros.calibration.counts import Counts
from confseg_ros.runtime.masks import Masks, scale_plane

BINS = 3840
"""Bins over a score's range: fine enough for three decimals, and a multiple of ECE's 15."""

MAX_EPISTEMIC = 0.5
"""Mutual information stays under 0.423 nats, since every Dirichlet parameter is at least 1."""

CONFIDENCE, ALEATORIC, EPISTEMIC, FIRST_CLASS = range(4)
"""The rows of `score_histograms`."""


def score_histograms(masks: Masks, truth: Bytes, classes: int) -> NDArray[np.int32]:
    """Histogram the labelled pixels' scores, as [3 + classes, 2, BINS].

    Confidence, aleatoric and epistemic are each split into right pixels, then wrong ones. Each
    class's probability is split into the class's true pixels, then the others.
    """
    planes = masks.native
    if planes.probability is None:
        raise ValueError("Evaluation needs Segmenter(probabilities=True).")
    extra, truth, weights = _weighted_pixels(truth, planes.predicted.shape)
    weights *= truth < classes

    def listed(plane: NDArray[Any]) -> NDArray[Any]:
        return np.concatenate([plane.ravel(), plane.take(extra)])

    def histogram(score: Floats, top: float, second: NDArray[np.bool_]) -> Doubles:
        keys = listed(_bins(score, top)) + second * np.uint16(BINS)
        return cast("Doubles", np.bincount(keys, weights, 2 * BINS))

    wrong = listed(planes.predicted) != truth
    histograms = [
        histogram(planes.confidence, 1.0, wrong),
        histogram(planes.aleatoric, math.log(classes), wrong),
        histogram(planes.epistemic, MAX_EPISTEMIC, wrong),
        *(histogram(plane, 1.0, truth != index) for index, plane in enumerate(planes.probability)),
    ]
    return np.array(histograms, np.int32).reshape(-1, 2, BINS)


def _weighted_pixels(
    truth: Bytes, shape: tuple[int, ...]
) -> tuple[NDArray[np.int32], Bytes, Doubles]:
    """List a frame's pixels at the network's size, so that a large camera costs little more.

    Each network pixel has one entry, weighted by how many camera pixels under it share one true
    class. Every other camera pixel, along the label's edges, follows as an entry of its own.

    Returns:
        The network pixel of each such extra entry; then every entry's true class and weight.
    """
    network, camera = (shape[1], shape[0]), (truth.shape[1], truth.shape[0])
    sources, areas = _footprints(network, camera)
    usual = scale_plane(truth, network)
    odd = np.flatnonzero(scale_plane(usual, camera) != truth)
    extra = sources[odd]
    weights = np.concatenate([areas, np.ones(len(odd))], dtype=np.float64)
    np.subtract.at(weights, extra, 1.0)
    return extra, np.concatenate([usual.ravel(), truth.take(odd)]), weights


@lru_cache(maxsize=2)
def _footprints(network: Size, camera: Size) -> tuple[NDArray[np.int32], Counts]:
    """Give each camera pixel's network pixel, and each network pixel's number of camera pixels."""
    ids = np.arange(network[0] * network[1], dtype=np.int32).reshape(network[::-1])
    sources = scale_plane(ids, camera).ravel()
    return sources, np.bincount(sources, minlength=ids.size)


def _bins(score: Floats, top: float) -> NDArray[np.uint16]:
    scaled = score * np.float32(BINS / top)
    return scaled.clip(0, BINS - 1, out=scaled).astype(np.uint16)
