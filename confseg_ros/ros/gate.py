"""The one place where free space is offered to the vehicle, or withheld."""

import threading
import time

from rclpy.node import Node
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool

from confseg_ros.ros.messages import stop_message
from confseg_ros.ros.outputs import Outputs
from confseg_ros.ros.settings import Settings
from confseg_ros.ros.trust import Answer, Trust


class Gate:
    """Publishes `~/trusted` and `~/scan`, for the worker's thread and the executor's alike.

    One lock covers deciding and publishing, so a free scan never follows the stop that outdates it.

    Attributes:
        stops: How often trust has been lost.
        last_stop: Why it was lost the last time.
    """

    def __init__(self, node: Node, settings: Settings, outputs: Outputs) -> None:
        self.stops, self.last_stop = 0, ""
        self._node, self._settings, self._outputs = node, settings, outputs
        self._trust = Trust(settings.timeout)
        self._trusted = self._closed = False
        self._lock = threading.Lock()

    def frame_arrived(self, now: float) -> None:
        """Note that the camera lives."""
        self._trust.arrived = now

    def frame_answered(self, answer: Answer, scan: LaserScan | None) -> bool:
        """Offer a frame's scan if it can be trusted, and return whether it can."""
        with self._lock:
            self._trust.take(answer)
            trusted = not self._decide(beat=False)
            if trusted and scan is not None:
                self._outputs.scan.publish(scan)
            return trusted

    def beat(self) -> dict[str, str]:
        """Send the heartbeat, and a stop scan with it while there are faults; return those."""
        with self._lock:
            return self._decide(beat=True)

    def close(self) -> None:
        """Stop the vehicle, for good."""
        with self._lock:
            self._closed = True
            self._decide(beat=True)

    def _decide(self, *, beat: bool) -> dict[str, str]:
        faults = self._trust.faults(time.monotonic())
        if self._closed:
            faults = {"inactive": "the node is not active"}
        trusted = not faults
        if faults and self._trusted:
            self.stops, self.last_stop = self.stops + 1, "; ".join(faults.values())
        if beat or trusted != self._trusted:
            self._outputs.trusted.publish(Bool(data=trusted))
            if faults and self._settings.mount__height:
                self._outputs.scan.publish(stop_message(self._node, self._settings))
        self._trusted = trusted
        return faults
