"""Intervals that treat a ride, not a pixel or a frame, as one observation."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from confseg_ros.calibration.counts import Counts

FEWEST_RIDES = 5
BLOCKS = 10


def ride_numbers(rides: Sequence[str]) -> NDArray[np.int64]:
    """Number each frame's ride from 0, in order of appearance."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(ride, len(numbers)) for ride in rides], np.int64)


def ride_groups(rides: Sequence[str]) -> NDArray[np.int64]:
    """Number each frame's ride or, with too few rides, its block of consecutive frames.

    Blocks show how the risk varies along these rides, and say nothing of other rides.
    """
    if len(set(rides)) >= FEWEST_RIDES:
        return ride_numbers(rides)
    return np.arange(len(rides), dtype=np.int64) * min(BLOCKS, len(rides)) // max(len(rides), 1)


def ratio_interval(bad: Counts, exposure: Counts, confidence: float) -> tuple[float, float]:
    """Give a two-sided interval for the pooled rate from each ride's counts.

    It is Student's interval for the rate's logarithm, with the leave-one-ride-out jackknife's
    standard error: approximate, unlike the betting test. With nothing bad it is (0, 0), and with
    all that is bad in one ride it is (0, 1). A ride with no exposure is no observation.
    """
    bad, exposure = bad[exposure > 0], exposure[exposure > 0]
    if not bad.any():
        return 0.0, 0.0
    if np.count_nonzero(bad) == 1:
        return 0.0, 1.0
    without = np.log((bad.sum() - bad) / (exposure.sum() - exposure))
    error = np.sqrt((len(bad) - 1) * without.var())
    margin = stdtrit(len(bad) - 1, (1 + confidence) / 2) * error
    centre = np.log(bad.sum() / exposure.sum())
    return float(np.exp(centre - margin)), float(np.exp(min(centre + margin, 0.0)))
