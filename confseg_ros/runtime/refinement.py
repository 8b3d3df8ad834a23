"""Table 9's post-processing, written once for the node and for calibration.

It works on *rejections*: for each pixel, how many of a nested series of thresholds reject it. At
run time the series holds one pair, and calibration has many. Every step commutes with cutting that
count at a level, so one pass gives calibration the node's very mask for each of its candidates.

Thresholds belong to a *stratum*: a predicted class or, with confidence bins, one bin of a class.
No step lets one stratum's threshold change another stratum's pixels.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import REJECTED, Bytes, Floats
from confseg_ros.errors import ConfsegError
from confseg_ros.runtime.masks import Planes

if TYPE_CHECKING:
    from confseg_ros.runtime.thresholds import Thresholds

Strata: TypeAlias = NDArray[np.int32]
"""Wide enough to compute table indices in: NumPy 1 does not widen an array to suit a scalar."""

LOWER_BINS = {"medium": 0.8, "low": 0.5}
"""The bins under the most confident one, each with the confidence at which it ends."""

_MAX_OPENING = 31


@dataclass(frozen=True)
class Refinement:
    """Table 9's options. All are off by default, and then the value is false.

    Attributes:
        median: Smooth the scores and the confidence with a 3 x 3 median before the rule.
        bins: Give each class separate thresholds in three bins of confidence.
        opening: Accept rejected specks that a square of this many pixels a side does not fit in.
        min_area: Accept rejected regions of fewer pixels than this.
        label_cap: Reject a pixel at which more classes than this are likelier than chance, 1/C.
    """

    median: bool = False
    bins: bool = False
    opening: int = 0
    min_area: int = 0
    label_cap: int = 0

    def __post_init__(self) -> None:
        if self.opening not in {0, *range(3, _MAX_OPENING + 1, 2)}:
            raise ConfsegError(
                f"`opening` is {self.opening}. Use an odd number from 3 to {_MAX_OPENING}, or 0."
            )
        for name, value in (("min_area", self.min_area), ("label_cap", self.label_cap)):
            if not 0 <= value < 2**31:
                raise ConfsegError(f"`{name}` is {value}. Use a positive count, or 0.")

    def __bool__(self) -> bool:
        return any(vars(self).values())

    @property
    def needs_probability(self) -> bool:
        """Whether the graph must give every class's probability."""
        return self.label_cap > 0

    @property
    def bin_count(self) -> int:
        """Strata for each class: stratum `b * C + c` is bin b of class c, most confident first."""
        return 1 + len(LOWER_BINS) * self.bins


def refine(planes: Planes, thresholds: "Thresholds") -> Bytes:
    """Return Eq. 15's label plane under the options, from a run that accepted all finite pixels."""
    refinement, count = thresholds.refinement, len(thresholds.classes)
    strata, aleatoric, epistemic = stratify(planes, refinement, count)
    limits = thresholds.table()
    accepted = (aleatoric <= limits[0].take(strata)) & (epistemic <= limits[1].take(strata))
    rejections = settle((~accepted).view(np.uint8), 1, strata, planes, refinement)
    abstaining = (limits < 0).any(axis=0).take(strata)
    return np.where((rejections > 0) | abstaining, np.uint8(REJECTED), planes.predicted)


def stratify(planes: Planes, refinement: Refinement, count: int) -> tuple[Strata, Floats, Floats]:
    """Return each pixel's stratum among `count` classes, and the two scores that are judged."""

    def smoothed(plane: Floats) -> Floats:
        if not refinement.median:
            return plane
        return cast("Floats", cv2.medianBlur(np.nan_to_num(plane, nan=np.inf), 3))

    strata = planes.predicted.astype(np.int32)
    if refinement.bins:
        confidence = smoothed(planes.confidence)
        for edge in LOWER_BINS.values():
            strata += (confidence < edge) * np.int32(count)
    return strata, smoothed(planes.aleatoric), smoothed(planes.epistemic)


def settle(
    rejections: Bytes, series: int, strata: Strata, planes: Planes, refinement: Refinement
) -> Bytes:
    """Apply the opening, the minimum area and the label cap to rejections out of `series`."""
    if refinement.opening or refinement.min_area:
        opened = np.zeros_like(rejections)
        for stratum in np.flatnonzero(np.bincount(strata.ravel())):
            opened += _open(rejections * (strata == stratum), refinement)
        rejections = opened
    # The graph marks non-finite logits by rejecting them with the highest uncertainty.
    barred = (planes.label & planes.uncertainty) == REJECTED
    if refinement.label_cap and planes.probability is not None:
        likely = planes.probability > 1 / len(planes.probability)
        barred |= likely.sum(axis=0) > refinement.label_cap
    return cast("Bytes", np.maximum(rejections, barred * np.uint8(series)))


def _open(rejections: Bytes, refinement: Refinement) -> Bytes:
    if refinement.opening:
        square = np.ones((refinement.opening,) * 2, np.uint8)
        rejections = cast("Bytes", cv2.morphologyEx(rejections, cv2.MORPH_OPEN, square))
    if not refinement.min_area:
        return rejections
    kept = np.zeros_like(rejections)
    for level in range(int(rejections.max())):
        _, regions, stats, _ = cv2.connectedComponentsWithStats((rejections > level).view(np.uint8))
        large = stats[:, cv2.CC_STAT_AREA] >= refinement.min_area
        large[0] = False  # Region 0 is the accepted rest.
        kept += large.take(np.asarray(regions, np.int32))
    return kept
