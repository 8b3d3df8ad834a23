"""When the vehicle may act on the masks. There is no ROS here: times are steady seconds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from confseg_ros.arrays import Bytes

_BLACK, _WHITE = 20, 235
_BLIND_SHARE = 0.98  # A burnt-in clock or a lamp must not hide that all else is gone.


@dataclass(frozen=True)
class Answer:
    """What became of one frame.

    Attributes:
        arrived: When it reached the node.
        lateness: The node's ROS time, once it was segmented, minus its stamp.
        repeated: Its picture is the previous frame's, byte for byte.
        faults: What else speaks against it: reasons, each under a one-word kind.
    """

    arrived: float
    lateness: float = 0.0
    repeated: bool = False
    faults: Mapping[str, str] = field(default_factory=dict)


class Trust:
    """Judges the newest answer. Nothing latches: one good frame after a fault restores trust.

    Attributes:
        arrived: When the camera last sent something, whatever became of it.
    """

    def __init__(self, timeout: float) -> None:
        self.arrived = self._changed = -math.inf
        self._timeout, self._answer = timeout, Answer(-math.inf)

    def take(self, answer: Answer) -> None:
        """Go by this answer from now on."""
        if not answer.repeated:
            self._changed = answer.arrived
        self._answer = answer

    def faults(self, now: float) -> dict[str, str]:
        """Return every reason to stop, by kind. The output is trusted when there is none."""
        answer, timeout, faults = self._answer, self._timeout, {}
        if self.arrived == -math.inf:
            faults["camera"] = "no frame has arrived yet"
        elif now - self.arrived > timeout:
            faults["camera"] = f"no frame has arrived for {now - self.arrived:.2f} s"
        elif now - answer.arrived > timeout:
            faults["unanswered"] = f"frames arrive, but none was answered within {timeout:g} s"
        elif answer.repeated and now - self._changed > timeout:
            faults["frozen"] = "the camera is frozen: it repeats one picture"
        if abs(answer.lateness) > timeout:
            side = "late" if answer.lateness > 0 else "early"
            faults["late"] = (
                f"frames are {abs(answer.lateness):.2f} s {side} by their stamps "
                "(a bag needs use_sim_time; two computers need one clock)"
            )
        return {**faults, **answer.faults}


def blindness(rgb: Bytes) -> str | None:
    """Say so if a picture is all but black or white."""
    sample = rgb[:: rgb.shape[0] // 24 + 1, :: rgb.shape[1] // 32 + 1]
    if (sample.max(axis=2) <= _BLACK).mean() >= _BLIND_SHARE:
        return "the picture is black"
    if (sample.min(axis=2) >= _WHITE).mean() >= _BLIND_SHARE:
        return "the picture is white"
    return None
