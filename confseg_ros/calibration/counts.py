"""What calibration keeps of a frame: pixel counts for every candidate threshold."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import IGNORED
from confseg_ros.calibration.ladder import Ladder
from confseg_ros.calibration.pixels import Pixels
from confseg_ros.runtime.masks import Planes

Counts: TypeAlias = NDArray[np.int64]

ACCEPTED, WRONG, MISSED = range(3)
EVERYTHING = -1
"""The entry after the loosest level, which counts every labelled pixel of the stratum."""


def count(planes: Planes, pixels: Pixels, ladder: Ladder, obstacles: Sequence[int] = ()) -> Counts:
    """Count the labelled pixels of the published mask, as it would be at each level.

    Returns:
        [stratum, level or EVERYTHING, kind]. The kinds are the ACCEPTED pixels, the WRONG ones
        among those (Eq. 13), and the MISSED ones among those: truly one of the `obstacles`.
    """
    strata, rejections = ladder.rejections(planes)
    shape = (ladder.rungs.shape[1], ladder.height + 2)
    first_level = pixels.of(strata * shape[1] + rejections + 1)

    def tally(entries: NDArray[np.intp] | slice) -> Counts:
        counts = np.bincount(first_level[entries], pixels.weights[entries], shape[0] * shape[1])
        return counts.astype(np.int64).reshape(shape)

    # These are few, so all but one tally are short.
    differing = np.flatnonzero(pixels.of(planes.predicted) != pixels.truth)
    their_truth = pixels.truth[differing]
    accepted = tally(slice(None)) - tally(differing[their_truth == IGNORED])
    wrong = tally(differing[their_truth != IGNORED])
    missed = tally(differing[np.isin(np.arange(256), obstacles).take(their_truth)])
    return np.stack([accepted, wrong, missed], axis=-1).cumsum(axis=1)
