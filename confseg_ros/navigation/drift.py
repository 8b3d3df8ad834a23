"""Notices, without labels, when the footage stops resembling what was calibrated on."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from confseg_ros.arrays import Bytes, Doubles
from confseg_ros.errors import ConfsegError
from confseg_ros.runtime.masks import Planes

WINDOW = 4.0
"""Seconds. The median over them is judged, so a change must last half as long to count."""

FEWEST_FRAMES = 20

_FORMAT = 1
_FALSE_ALARMS = 0.05
_MARGIN = 1.5
_RELEASE = 0.9
_GRID = (64, 48)

# Each statistic's name, and the least change in it that can count as drift. The first three are
# logarithms, so that a change is a ratio. One share for each class follows them.
_MEASURES = (
    ("brightness", 0.7),
    ("contrast", 0.6),
    ("detail", 0.6),
    ("haze", 0.3),
    ("uncertainty", 0.15),
)
_LEAST_SHARE_CHANGE = 0.35


def statistics(rgb: Bytes, planes: Planes, class_count: int) -> Doubles:
    """Sum up one frame. The thresholds play no part, so that editing them is not drift."""
    grey = cv2.cvtColor(_thin(rgb), cv2.COLOR_RGB2GRAY).astype(np.float32)
    image = np.log1p([grey.mean(), grey.std(), np.abs(np.diff(grey)).mean()])
    # Fog lifts the shadows towards the mean, whatever the exposure.
    haze = np.partition(grey, grey.size // 20, axis=None)[grey.size // 20] / (grey.mean() + 1)
    predicted = _thin(planes.predicted).ravel()
    shares = np.bincount(predicted, minlength=class_count)[:class_count] / predicted.size
    return np.concatenate([image, [haze, _thin(planes.uncertainty).mean() / 255], shares])


def _thin(image: Bytes) -> Bytes:
    return np.asarray(cv2.resize(image, _GRID, interpolation=cv2.INTER_NEAREST), np.uint8)


@dataclass(frozen=True)
class Reference:
    """The usual value of each statistic, and the limits outside which it has drifted."""

    low: tuple[float, ...]
    usual: tuple[float, ...]
    high: tuple[float, ...]
    rides: int

    @property
    def advisory(self) -> bool:
        """Whether the rides were too few to bound how often a new one passes a limit."""
        return _rank(self.rides) > self.rides

    def to_parameters(self) -> dict[str, int | list[float]]:
        """Give it as flat ROS parameters."""
        limits = {"low": list(self.low), "usual": list(self.usual), "high": list(self.high)}
        return {"format": _FORMAT, "rides": self.rides, **limits}

    @classmethod
    def from_parameters(cls, flat: Mapping[str, object]) -> Reference:
        """Read what `to_parameters` gave."""
        again = "Run `confseg calibrate` again with this version of confseg_ros."
        if flat.get("format") != _FORMAT:
            raise ConfsegError(
                f"The drift reference has format {flat.get('format')}, not {_FORMAT}. {again}"
            )
        damaged = f"The drift reference in the thresholds file is damaged. {again}"
        try:
            low, usual, high = np.array([flat[key] for key in ("low", "usual", "high")], float)
            rides = int(str(flat["rides"]))
        except (KeyError, TypeError, ValueError) as error:
            raise ConfsegError(damaged) from error
        if usual.ndim != 1 or not ((low < usual) & (usual < high)).all():
            raise ConfsegError(damaged)
        return cls(tuple(low.tolist()), tuple(usual.tolist()), tuple(high.tolist()), rides)


def fit_reference(rides: Sequence[Doubles]) -> Reference | None:
    """Set the limits from each ride's `statistics`, one row a frame; None if frames are too few.

    Limits come from single frames and not from windows: labelled frames are often seconds apart,
    and a vehicle may wait in front of any one view for as long as a window lasts.
    """
    rides = [ride for ride in rides if len(ride)]
    if sum(len(ride) for ride in rides) < FEWEST_FRAMES:
        return None
    usual = np.median(np.concatenate(rides), axis=0)
    # One frame in a hundred may be a glitch, such as the black one with which a recording starts.
    ends = np.array([np.quantile(ride, (0.01, 0.99), axis=0) for ride in rides])
    reaches = np.sort((ends - usual) * [[-1], [1]], axis=0)
    least = [change for _, change in _MEASURES]
    least += [_LEAST_SHARE_CHANGE] * (len(usual) - len(least))
    down, up = np.maximum(_MARGIN * reaches[min(_rank(len(rides)), len(rides)) - 1], least)
    low, usual, high = np.round([usual - down, usual, usual + up], 4).tolist()
    return Reference(tuple(low), tuple(usual), tuple(high), len(rides))


def _rank(rides: int) -> int:
    """Give the rank among the rides' extremes that a new ride passes one time in twenty."""
    return math.ceil((rides + 1) * (1 - _FALSE_ALARMS))


class DriftMonitor:
    """Compares the last few seconds with the reference.

    Attributes:
        score: How far the furthest statistic has gone towards its limit, which is 1.
        reason: What has drifted, or None.
    """

    def __init__(self, reference: Reference, classes: Sequence[str]) -> None:
        self._names = [name for name, _ in _MEASURES] + [f"share of {name}" for name in classes]
        if len(reference.usual) != len(self._names):
            raise ConfsegError(
                f"The drift reference does not fit a model of {len(classes)} classes. "
                "Run `confseg calibrate` with this model."
            )
        self._low, self._usual, self._high = np.array(
            [reference.low, reference.usual, reference.high]
        )
        self.reference = reference
        self._recent: deque[tuple[float, Doubles]] = deque()
        self.score = 0.0
        self.reason: str | None = None

    def update(self, frame: Doubles, seconds: float) -> None:
        """Take one frame's `statistics`, with its time on a clock that never runs backwards."""
        self._recent.append((seconds, frame))
        while self._recent[0][0] <= seconds - WINDOW:
            self._recent.popleft()
        change = np.median([frame for _, frame in self._recent], axis=0) - self._usual
        scores = change / (np.where(change > 0, self._high, self._low) - self._usual)
        worst = int(scores.argmax())
        self.score = float(scores[worst])
        # Letting go a little below the limit keeps a borderline view from flickering.
        if self.score > (_RELEASE if self.reason else 1):
            side = "higher" if change[worst] > 0 else "lower"
            self.reason = f"{self._names[worst]} is {side} than in the calibration footage"
        else:
            self.reason = None
