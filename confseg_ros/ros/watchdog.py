"""The `confseg_watchdog` executable: it stops the vehicle whenever the node cannot."""

import math
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node
from rclpy.parameter import Parameter
from sensor_msgs.msg import LaserScan
from std_msgs.msg import Bool

from confseg_ros.errors import ConfsegError
from confseg_ros.ros.messages import DEPTH, diagnostics_message, stop_message
from confseg_ros.ros.process import BEAT, given_parameters, run, spin, steady_timer
from confseg_ros.ros.settings import Settings, settings_from

_NEEDED = ("timeout", "scan.frame", "scan.stop_range")


class Watchdog(Node):
    """Sends the stop scan for as long as the heartbeat of the `confseg` beside it is missing."""

    def __init__(self, files: Sequence[Path]) -> None:
        super().__init__("confseg_watchdog")
        self._settings = self._read_settings(files)
        self._heard = -math.inf
        self._trusted = self._echo_due = False
        self._said: str | None = None
        self._scan = self.create_publisher(LaserScan, "confseg/scan", DEPTH)
        self._verdict = self.create_publisher(Bool, "confseg/trusted", DEPTH)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", DEPTH)
        self.create_subscription(Bool, "confseg/trusted", self._on_heartbeat, 1)
        steady_timer(self, BEAT, self._watch)
        steady_timer(self, 1.0, self._report)

    def _read_settings(self, files: Sequence[Path]) -> Settings:
        """Take what can be read: a file that the node refuses is when the watchdog matters most."""
        watched = f"{self.get_namespace().rstrip('/')}/confseg"
        given = given_parameters(self, [], watched)
        for path in files:
            with suppress(ConfsegError, OSError):
                given |= given_parameters(self, [path], watched)
        self.set_parameters([Parameter("use_sim_time", value=given.get("use_sim_time") is True)])
        usable = {}
        for name in given.keys() & _NEEDED:
            with suppress(ConfsegError):
                settings_from({name: given[name]}, source="")
                usable[name] = given[name]
        return settings_from(usable, source="")

    @property
    def _missing(self) -> bool:
        return time.monotonic() - self._heard > self._settings.timeout

    def _on_heartbeat(self, message: Bool) -> None:
        if self._echo_due and not message.data:
            self._echo_due = False
        else:
            self._heard, self._trusted = time.monotonic(), message.data

    def _watch(self) -> None:
        if not self._missing:
            return
        self._scan.publish(stop_message(self, self._settings))
        if self._trusted:  # Once, so that no listener is left holding a dead node's `true`.
            self._trusted, self._echo_due = False, True
            self._verdict.publish(Bool(data=False))

    def _report(self) -> None:
        level, text = DiagnosticStatus.OK, "The node's heartbeat is there"
        if self._missing:
            level, text = DiagnosticStatus.ERROR, "No heartbeat from the node: sending stop scans"
        self._diagnostics.publish(diagnostics_message(self, level, text, {}))
        if text != self._said:
            self._said = text
            self.get_logger().info(text)


def main() -> int:
    """Run the watchdog until it is stopped."""
    return run("confseg_watchdog", lambda files: spin(Watchdog(files)))


if __name__ == "__main__":
    sys.exit(main())
