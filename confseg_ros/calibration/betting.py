"""A distribution-free test that a rate is within its bound, by betting (Waudby-Smith and Ramdas).

If the mean loss is not negative, the wealth of a gambler who bets on negative losses is a
non-negative supermartingale, whatever the stakes, as long as each depends on earlier units only.
By Ville's inequality it then ever reaches 1/delta with probability at most delta.
"""

import math

import numpy as np

from confseg_ros.arrays import Doubles
from confseg_ros.calibration.counts import Counts

LARGEST_STAKE = 0.9
"""The share of the wealth that one wholly wrong unit may cost."""

_SMALLEST_BET = 0.5


def losses(bad: Counts, exposure: Counts, bound: float, cap: Doubles) -> Doubles:
    """Return each unit's loss, in [-bound, 1 - bound].

    The mean is negative exactly when bad / exposure is under the bound, with every unit of more
    than `cap` pixels scaled down to that many. Without a cap one huge frame could outweigh any
    number of others, and no finite sample would prove anything.
    """
    return np.asarray((bad - bound * exposure) / np.maximum(exposure, cap))


def p_value(loss: Doubles, bound: float) -> float:
    """Test that the mean loss is not negative, from independent losses in a random order."""
    # Sums over the earlier units, with a hopeful one in front. Their ratio is Kelly's bet.
    first = np.cumsum(np.append(-bound / 2, loss))[:-1]
    second = np.cumsum(np.append(bound**2 / 2, loss**2))[:-1]
    bets = np.clip(-first / second, _SMALLEST_BET, LARGEST_STAKE / (1 - bound))
    return math.exp(-np.cumsum(np.log1p(-bets * loss)).max(initial=0.0))


def fewest_units(bound: float, delta: float) -> int:
    """Return how many flawless units the test needs to pass."""
    return math.ceil(-math.log(delta) / math.log1p(LARGEST_STAKE * bound / (1 - bound)))
