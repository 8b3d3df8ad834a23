"""Counting a mask against the truth."""

import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import Bytes, Doubles


def confusion(
    truth: Bytes, said: Bytes, classes: int, weights: Doubles | None = None
) -> NDArray[np.int64]:
    """Count pixels by true class (rows) and by the class that a mask says (columns).

    The last row holds ignored pixels, and the last column rejected ones. With `weights`, each
    entry stands for that many pixels.
    """
    truth, said, side = truth.ravel(), said.ravel(), classes + 1
    # Masks are long runs, so only each run's start is counted.
    starts = np.flatnonzero(np.append(True, (truth[1:] != truth[:-1]) | (said[1:] != said[:-1])))
    lengths = (
        np.diff(starts, append=len(said)) if weights is None else np.add.reduceat(weights, starts)
    )
    rows, columns = (np.minimum(mask[starts], classes).astype(np.intp) for mask in (truth, said))
    counts = np.bincount(rows * side + columns, lengths, side * side)
    return counts.astype(np.int64).reshape(side, side)
