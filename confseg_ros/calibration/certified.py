"""The certified choice of one class's level: a fixed sequence of betting tests, then a ride check.

All that is tuned (the ladder, the caps, the level to start from) comes from the design units, and
the tests see only the others. The sequence stops at its first failure, so the chance that any
passed level breaks a bound is at most delta, and any of them may be picked.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from confseg_ros.arrays import Doubles
from confseg_ros.calibration.betting import LARGEST_STAKE, losses, p_value
from confseg_ros.calibration.counts import Counts
from confseg_ros.calibration.rides import ratio_interval
from confseg_ros.calibration.split import Split


@dataclass(frozen=True, eq=False)
class Requirement:
    """That `bad` pixels are at most `bound` of `exposure`, both counted by [unit, level]."""

    bad: Counts
    exposure: Counts
    bound: float
    split: Split

    def growth(self) -> Doubles:
        """Return for each level what a steady bet would have won on the design units, in logs."""
        design = self.split.design
        loss = losses(self.bad[design], self.exposure[design], self.bound, self._caps)
        return np.asarray(np.log1p(-LARGEST_STAKE * loss).sum(axis=0))

    def p_value(self, level: int) -> float:
        """Test that the capped rate at this level is not under the bound."""
        return p_value(losses(*self._tested(level), self.bound, self._caps[level]), self.bound)

    def rate(self, level: int) -> float:
        """Return the pooled rate on the tested units."""
        bad, exposure = self._tested(level)
        return float(bad.sum() / max(exposure.sum(), 1))

    def upper_limit(self, level: int, delta: float) -> float:
        """Return how high the pooled rate may be, given how it varies between rides."""
        sums = (np.bincount(self.split.groups, each) for each in self._tested(level))
        bad, exposure = (each.astype(np.int64) for each in sums)
        return ratio_interval(bad, exposure, 1 - delta)[1]

    def informative_units(self) -> int:
        """Count the tested units that have any exposure at all."""
        return int(np.count_nonzero(self._tested(-1)[1]))

    def _tested(self, level: int) -> tuple[Counts, Counts]:
        return self.bad[self.split.tested, level], self.exposure[self.split.tested, level]

    @cached_property
    def _caps(self) -> Doubles:
        exposure = self.exposure[self.split.design]
        exposure = exposure[exposure[:, -1] > 0]
        if not len(exposure):
            return np.ones(exposure.shape[1])
        return np.asarray(np.maximum(np.median(exposure, axis=0), 1))


def certify(requirements: Sequence[Requirement], delta: float) -> int:
    """Return the loosest passed level that the ride check also allows, or 0 to abstain."""
    for level in reversed(passed_levels(requirements, delta)):
        if all(each.upper_limit(level, delta) <= each.bound for each in requirements):
            return level
    return 0


def passed_levels(requirements: Sequence[Requirement], delta: float) -> range:
    """Loosen from the most promising level while every requirement's test passes.

    A level is unsafe if it breaks any one requirement, and that one's test then passes with
    probability at most delta: more requirements cost no more delta.
    """
    growth = np.min([each.growth() for each in requirements], axis=0)
    start = stop = 1 + int(growth[1:].argmax())
    while stop < len(growth) and all(each.p_value(stop) <= delta for each in requirements):
        stop += 1
    return range(start, stop)
