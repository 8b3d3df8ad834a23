"""Counts and timings for the diagnostics. There is no ROS here: times are steady seconds."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from confseg_ros.arrays import REJECTED
from confseg_ros.navigation.drift import DriftMonitor
from confseg_ros.runtime.masks import Planes
from confseg_ros.runtime.thresholds import Thresholds

WINDOW = 5.0
"""Seconds over which rates and latencies are given."""

_KEPT = 2000


@dataclass
class Health:
    """Every frame that is received ends as answered, dropped for a newer one, bad or failed."""

    received: int = 0
    answered: int = 0
    dropped: int = 0
    bad: int = 0
    failed: int = 0
    last_bad: str = ""
    planes: Planes | None = None
    _arrivals: deque[float] = field(default_factory=lambda: deque(maxlen=_KEPT))
    _answers: deque[tuple[float, float]] = field(default_factory=lambda: deque(maxlen=_KEPT))

    def frame_arrived(self, now: float, *, displaced: bool) -> None:
        """Count a frame, and the waiting one if it took that one's place."""
        self.received += 1
        self.dropped += displaced
        self._arrivals.append(now)

    def frame_answered(self, arrived: float, now: float, planes: Planes) -> None:
        """Count a frame whose masks are out."""
        self.answered += 1
        self.planes = planes
        self._answers.append((now, now - arrived))

    def values(self, now: float, classes: Sequence[str]) -> dict[str, object]:
        """Give the figures by their keys in the diagnostics."""
        arrivals = [when for when in list(self._arrivals) if now - when < WINDOW]
        answers = [answer for answer in list(self._answers) if now - answer[0] < WINDOW]
        values: dict[str, object] = {
            "input rate (Hz)": _rate(arrivals, now),
            "output rate (Hz)": _rate([when for when, _ in answers], now),
            "frames received": self.received,
            "frames answered": self.answered,
            "frames dropped": self.dropped,
            "frames bad": self.bad,
            "frames failed": self.failed,
            "last bad frame": self.last_bad,
        }
        if answers and self.planes:
            latencies = sorted(latency for _, latency in answers)
            for rank in (50, 95, 99):
                latency = latencies[len(latencies) * rank // 100]
                values[f"latency p{rank} (ms)"] = f"{1000 * latency:.1f}"
            values |= _rejected_shares(self.planes, classes)
        return values


def calibration_summary(thresholds: Thresholds) -> str:
    """Say on what footage, and how, the thresholds were calibrated."""
    if not (made := thresholds.certificate):
        return "none"
    return (
        f"method {made.method}, on {made.footage} footage: {made.frames} frames of {made.rides} "
        f"rides at {made.image_size}, labels {made.labels}"
    )


def drift_summary(monitor: DriftMonitor | None) -> str:
    """Say what has drifted, how near an alarm is, and what its limits rest on."""
    if not monitor:
        return "not watched: the thresholds bring no reference"
    reference = monitor.reference
    return (
        f"{monitor.reason or 'none'} (score {monitor.score:.2f}, alarm above 1; limits from "
        f"{reference.rides} rides{', too few to bound false alarms' if reference.advisory else ''})"
    )


def _rate(times: list[float], now: float) -> str:
    return f"{(len(times) - 1) / (now - times[0]):.1f}" if times[1:] else "0.0"


def _rejected_shares(planes: Planes, classes: Sequence[str]) -> dict[str, str]:
    """Of the newest frame's pixels that are predicted as each class, the share that is rejected."""
    predicted = np.bincount(planes.predicted.ravel(), minlength=len(classes))
    rejected = np.bincount(planes.predicted[planes.label == REJECTED], minlength=len(classes))
    return {
        f"rejected share of {name}": f"{rejected[index] / total:.3f}" if total else "absent"
        for index, (name, total) in enumerate(zip(classes, predicted, strict=False))
    }
