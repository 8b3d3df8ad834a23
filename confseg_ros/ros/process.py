"""What the node, the watchdog and the player share: their arguments, their loop and their end."""

import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import rclpy
from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from confseg_ros.errors import ConfsegError
from confseg_ros.runtime.parameter_file import read_parameters

BEAT = 0.025
"""Seconds between two looks at the clock, in the node and in the watchdog."""

_ENDINGS = (signal.SIGINT, signal.SIGTERM)
# rcl will not start where it cannot write a log file, as under a read-only home folder.
_NO_LOG_FILE = ("--ros-args", "--disable-external-lib-logs", "--")


def run(name: str, program: Callable[[list[Path]], None]) -> int:
    """Call a program with ROS started and with its parameter files; give the exit status.

    The files are kept from rcl, which drops one that names another node and lets a key be set
    twice, both without a word. `given_parameters` reads them as the commands do.
    """
    given, files = _split(sys.argv[1:])
    arguments = [sys.argv[0], *_NO_LOG_FILE, *given]
    _on_ending(_interrupt)
    try:
        # rclpy's own handlers would end ROS before a last stop could be sent.
        rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
        program(files)
    except KeyboardInterrupt:
        pass
    except (
        ConfsegError,
        OSError,
        rclpy_implementation.RCLError,
        rclpy_implementation.UnknownROSArgsError,
    ) as error:
        get_logger(name).fatal(str(error))
        return 1
    finally:
        for ending in _ENDINGS:  # Python restores the default for a handler as it exits.
            signal.signal(ending, signal.SIG_IGN)
        rclpy.try_shutdown()
    return 0


def given_parameters(node: Node, files: Sequence[Path], full_name: str) -> dict[str, object]:
    """Merge what the files set on the node of that name, in order, and then what `-p` sets."""
    given: dict[str, object] = {}
    for path in files:
        given |= read_parameters(path, full_name)
    # No release has a public way to see the names that nothing has declared.
    overrides = node._parameter_overrides  # noqa: SLF001
    return given | {name: parameter.value for name, parameter in overrides.items()}


def spin(node: Node) -> None:
    """Serve a node until Ctrl-C or SIGTERM, which end the loop between two callbacks."""
    endings: list[None] = []
    _on_ending(lambda: endings.append(None))
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not endings:
        executor.spin_once(0.1)


def steady_timer(node: Node, period: float, callback: Callable[[], None]) -> Timer:
    """Create a timer that runs on while simulated time stands still."""
    return node.create_timer(period, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def _on_ending(handler: Callable[[], None]) -> None:
    for ending in _ENDINGS:
        signal.signal(ending, lambda *_: handler())


def _interrupt() -> None:
    _on_ending(lambda: None)  # Under `ros2 launch`, Ctrl-C comes twice.
    raise KeyboardInterrupt


def _split(argv: Sequence[str]) -> tuple[list[str], list[Path]]:
    arguments, files, words = [], [], iter(argv)
    for word in words:
        if word == "--params-file":
            files.append(Path(next(words, "")).expanduser())
        else:
            arguments.append(word)
    return arguments, files
