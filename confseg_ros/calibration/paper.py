"""The paper's rule (Eq. 13 and 14, Table 9): the loosest threshold with a low observed risk.

It leaves no margin for the luck of the calibration set, so it certifies nothing.
"""

from collections.abc import Sequence

import numpy as np

from confseg_ros.calibration.counts import ACCEPTED, EVERYTHING, WRONG, Counts
from confseg_ros.calibration.ladder import Ladder

MIN_SUPPORT = 2000
FINE_RUNGS = 250
"""Eq. 14 knows no grid, so its ladder is as fine as a byte allows."""


def choose_levels(
    totals: Counts, ladder: Ladder, alphas: Sequence[float], min_support: int = MIN_SUPPORT
) -> list[int]:
    """Choose each stratum's level from the sum of all frames' counts and each class's alpha.

    A stratum with fewer than `min_support` pixels falls back on the global threshold, which is
    Eq. 14 over all strata together, rounded down to a rung of its own.
    """
    within = (
        (ladder.rungs[:, :, :, None] <= ladder.pooled[:, None, None, :]).all(axis=0).sum(axis=1)
    )
    within = np.pad(within, [(0, 0), (1, 0)])  # [stratum, global level] -> the stratum's level.
    pooled = np.take_along_axis(totals, within[:, :, None], axis=1).sum(axis=0)
    levels = []
    for stratum, counts in enumerate(totals):
        alpha = alphas[stratum % len(alphas)]
        if counts[EVERYTHING, ACCEPTED] >= min_support:
            levels.append(loosest_level(counts[:EVERYTHING], alpha))
        else:
            levels.append(int(within[stratum, loosest_level(pooled, alpha)]))
    return levels


def loosest_level(counts: Counts, alpha: float) -> int:
    """Apply Eq. 14 to [level, kind] counts. The finite-sample correction adds one wrong pixel."""
    meets = counts[:, WRONG] + 1 <= alpha * (counts[:, ACCEPTED] + 1)
    return int(np.flatnonzero(meets).max(initial=0))
