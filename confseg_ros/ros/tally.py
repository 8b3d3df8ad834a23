"""How a run of frames fared, with or without ROS."""

from dataclasses import dataclass, field

import numpy as np

from confseg_ros.arrays import Bytes


@dataclass
class Tally:
    """How a run of frames fared. An answer counts once all three of its masks are back.

    Attributes:
        sent: Frames published.
        stamps: Each answered frame's time of publication, in seconds.
        latencies: Seconds from there to its last mask's arrival.
        rejected: Its share of rejected pixels.
    """

    sent: int = 0
    stamps: list[float] = field(default_factory=list)
    latencies: list[float] = field(default_factory=list)
    rejected: list[float] = field(default_factory=list)

    def add(self, stamp: float, now: float, reject: Bytes) -> None:
        """Count an answer."""
        self.stamps.append(stamp)
        self.latencies.append(now - stamp)
        self.rejected.append(np.count_nonzero(reject) / reject.size)

    @property
    def rate(self) -> float:
        """Answers a second, or NaN when there are too few to tell."""
        span = self.stamps[-1] - self.stamps[0] if self.stamps else 0.0
        return (len(self.stamps) - 1) / span if span else float("nan")
