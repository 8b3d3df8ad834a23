"""Dividing the units (frames or rides) into those that tune the test and those that take it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from confseg_ros.calibration.rides import ride_groups

DESIGN_FRAMES = 50
_DESIGN_RIDES = 5


@dataclass(frozen=True, eq=False)
class Split:
    """Which units are for design and which are tested.

    Attributes:
        design: Their indices.
        tested: Theirs, in the random order in which they are bet on.
        groups: The ride or block of each of `tested`, numbered from 0.
    """

    design: NDArray[np.int64]
    tested: NDArray[np.int64]
    groups: NDArray[np.int64]


def design_units(order: NDArray[np.int64], *, by_ride: bool = False) -> NDArray[np.int64]:
    """Take the design units off the front of a random order.

    They are a fifth of a small set, and 1% of a very large one, where rare classes then show too.
    """
    usual = _DESIGN_RIDES if by_ride else DESIGN_FRAMES
    return order[: max(min(usual, len(order) // 5), min(len(order) // 100, 10 * usual), 1)]


def split_units(
    order: NDArray[np.int64],
    units: NDArray[np.int64],
    rides: Sequence[str],
    *,
    by_ride: bool = False,
) -> Split:
    """Divide the units that turned out to be usable.

    Args:
        order: All units, shuffled. Its `design_units` have shaped the ladder, so none is tested,
            and the next in line stand in for those that were not usable.
        units: Each usable frame's unit, in time order.
        rides: Each usable frame's ride.
        by_ride: Whether the units are rides.
    """
    usable = order[np.isin(order, units)]
    spent = [design_units(each, by_ride=by_ride) for each in (order, usable)]
    for_design = np.isin(usable, np.concatenate(spent))
    tested = usable[~for_design]
    known, first_frame = np.unique(units, return_index=True)
    in_time = np.isin(known, tested)
    groups = ride_groups([rides[frame] for frame in first_frame[in_time]])
    return Split(usable[for_design], tested, groups[np.searchsorted(known[in_time], tested)])
