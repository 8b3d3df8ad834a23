"""Whether each bound held, judged by an interval that takes a ride as one observation."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from confseg_ros.calibration.betting import fewest_units
from confseg_ros.calibration.counts import Counts
from confseg_ros.calibration.rides import ratio_interval, ride_groups
from confseg_ros.calibration.settings import DRIVABLE, NO_BOUND, OBSTACLES, Settings, typed_alphas
from confseg_ros.errors import ConfsegError
from confseg_ros.runtime.thresholds import Thresholds

CONFIDENCE = 0.9
BROKEN, TOO_LITTLE_DATA, HELD, UNBOUNDED, ABSTAINS = VERDICTS = (
    "broken",
    "too little data",
    "held",
    "no bound",
    "abstains",
)
"""From the one that matters most to the one that matters least."""


@dataclass(frozen=True)
class Bounds:
    """The claims to test; None is no claim.

    Attributes:
        alphas: For each class, the share of its accepted pixels that may be wrong.
        max_miss: The share of true `obstacles` pixels that may be accepted as `drivable`.
        drivable: Class names.
        obstacles: Class names.
    """

    alphas: tuple[float | None, ...]
    max_miss: float | None
    drivable: tuple[str, ...]
    obstacles: tuple[str, ...]


def bounds_of(
    thresholds: Thresholds, *, alpha: Sequence[str] = (), max_miss: float | None = None
) -> Bounds:
    """Take the certificate's bounds, but for those that are typed as for `confseg calibrate`."""
    classes, certificate = thresholds.classes, thresholds.certificate
    outcomes = zip(classes, certificate.outcomes, strict=True) if certificate else ()
    alphas = {name: outcome.alpha for name, outcome in outcomes} | typed_alphas(alpha, classes)
    if max_miss is None:
        max_miss = certificate.max_miss if certificate else NO_BOUND
    if certificate and certificate.drivable and certificate.obstacles:
        drivable, obstacles = certificate.drivable, certificate.obstacles
    else:
        drivable, obstacles = (
            tuple(name for name in usual if name in classes) for usual in (DRIVABLE, OBSTACLES)
        )
    if max_miss != NO_BOUND and not (drivable and obstacles):
        raise ConfsegError(
            f"--max-miss needs to know which of {', '.join(classes)} are drivable and which are "
            "obstacles. Give --thresholds that were calibrated with --drivable and --obstacles."
        )
    # Calibration's settings refuse whatever is no share.
    Settings(
        classes, tuple(alphas.values()), max_miss=max_miss, drivable=drivable, obstacles=obstacles
    )
    return Bounds(
        tuple(map(alphas.get, classes)),
        None if max_miss == NO_BOUND else max_miss,
        drivable,
        obstacles,
    )


def judge(
    bad: Counts, exposure: Counts, groups: NDArray[np.int64], bound: float | None
) -> dict[str, Any]:
    """Give the pooled rate's interval, and the verdict on `bound` with its reason.

    Args:
        bad: Each frame's pixels that count against the bound.
        exposure: Each frame's pixels that could have.
        groups: Each frame's ride or block.
        bound: The highest rate that is claimed.
    """
    frames = int(np.count_nonzero(exposure))
    group_bad, group_exposure = (np.bincount(groups, n).astype(np.int64) for n in (bad, exposure))
    low, high = ratio_interval(group_bad, group_exposure, CONFIDENCE)
    if bound is None:
        verdict, reason = UNBOUNDED, "Nothing was promised."
    elif low > bound:
        verdict, reason = BROKEN, "The whole interval is above the bound."
    elif bad.sum() > bound * exposure.sum():
        verdict = TOO_LITTLE_DATA
        reason = "Above the bound here, but too uneven to rule out bad luck. Label more rides."
    elif frames < (needed := fewest_units(bound, 1 - CONFIDENCE)):
        # Rare, confidently wrong frames can hide from a short sample, however narrow its interval.
        verdict = TOO_LITTLE_DATA
        reason = f"It takes {needed} labelled frames with such pixels, and there are {frames}."
    elif np.count_nonzero(group_bad) == 1:
        verdict = TOO_LITTLE_DATA
        reason = "All the errors are in one ride or block, so there is no interval. Label more."
    elif high > bound:
        verdict = TOO_LITTLE_DATA
        reason = "Within the bound here, but the interval reaches past it. Label more rides."
    else:
        verdict, reason = HELD, "The whole interval is within the bound."
    interval = [low, high] if bad.any() else None
    return {"bound": bound, "interval": interval, "verdict": verdict, "reason": reason}


def judge_unseen(
    bad: Counts, exposure: Counts, rides: Sequence[str], seen: Sequence[bool], bound: float | None
) -> dict[str, Any]:
    """As `judge`, but frames that the model was trained on (`seen`) cannot make a bound hold."""
    found = judge(bad, exposure, ride_groups(rides), bound)
    if bound is None or found["verdict"] == BROKEN or not any(seen):
        return found
    unseen = [frame for frame, known in enumerate(seen) if not known]
    fair = judge(bad[unseen], exposure[unseen], ride_groups([rides[i] for i in unseen]), bound)
    reason = f"Without the frames that the model was trained on: {fair['reason']}"
    return found | {"verdict": fair["verdict"], "reason": reason}


def gravest(verdicts: Iterable[str]) -> str:
    """The verdict on several claims together."""
    return min(verdicts, key=VERDICTS.index)
