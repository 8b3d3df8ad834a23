"""Temperature scaling (Table 9)."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from confseg_ros.arrays import IGNORED
from confseg_ros.io.dataset import Sample
from confseg_ros.parallel.pool import Pool
from confseg_ros.runtime.segmenter import Segmenter

BOUNDS = (0.5, 5.0)


def fit_temperature(pool: Pool, samples: Sequence[Sample]) -> float:
    """Find the temperature at which the Dirichlet mean gives the labels the highest likelihood."""
    from scipy.optimize import minimize_scalar  # noqa: PLC0415 (slow to load, and rarely wanted)

    def loss(log_temperature: float) -> float:
        segmenter = pool.segmenter
        segmenter.thresholds = replace(segmenter.thresholds, temperature=math.exp(log_temperature))
        return sum(pool.map(_negative_log_likelihood, samples, title="Fitting the temperature"))

    best = minimize_scalar(loss, bounds=np.log(BOUNDS), method="bounded", options={"xatol": 0.01})
    return round(math.exp(best.x), 2)


def _negative_log_likelihood(segmenter: Segmenter, sample: Sample) -> float:
    rgb, truth = sample.read()
    masks = segmenter(rgb)
    probability = masks.native.probability
    if probability is None:
        raise ValueError("Fitting a temperature needs Segmenter(probabilities=True).")
    labelled = truth != IGNORED
    pixel = np.arange(probability[0].size, dtype=np.int32).reshape(probability[0].shape)
    of_truth = probability.reshape(len(probability), -1)[
        truth[labelled], masks.scale(pixel)[labelled]
    ]
    return -float(np.log(of_truth[of_truth > 0], dtype=np.float64).sum())
