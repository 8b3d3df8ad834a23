"""What calibration keeps of a frame: pixel counts for every candidate threshold."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import IGNORED, Bytes
from confseg_ros.calibration.ladder import Ladder
from confseg_ros.runtime.masks import Masks

Counts: TypeAlias = NDArray[np.int64]

ACCEPTED, WRONG, MISSED = range(3)
EVERYTHING = -1
"""The entry after the loosest level, which counts every labelled pixel of the stratum."""


def count(masks: Masks, truth: Bytes, ladder: Ladder, obstacles: Sequence[int] = ()) -> Counts:
    """Count the labelled pixels of the published mask, as it would be at each level.

    Returns:
        [stratum, level or EVERYTHING, kind]. The kinds are the ACCEPTED pixels, the WRONG ones
        among those (Eq. 13), and the MISSED ones among those: truly one of the `obstacles`.
    """
    strata, rejections = ladder.rejections(masks.native)
    shape = (ladder.rungs.shape[1], ladder.height + 2)
    first_level = strata * shape[1] + rejections + 1
    cells = masks.scale(first_level).ravel()

    def tally(pixels: NDArray[np.int32]) -> Counts:
        return np.bincount(pixels, minlength=shape[0] * shape[1]).reshape(shape)

    differing = np.flatnonzero(masks.predicted != truth)  # Few, so all but one tally are short.
    their_cells, their_truth = cells[differing], truth.ravel()[differing]
    accepted = tally(cells) - tally(their_cells[their_truth == IGNORED])
    wrong = tally(their_cells[their_truth != IGNORED])
    missed = tally(their_cells[np.isin(np.arange(256), obstacles).take(their_truth)])
    return np.stack([accepted, wrong, missed], axis=-1).cumsum(axis=1)
