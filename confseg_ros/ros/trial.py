"""Starts the real node in a process of its own, feeds it frames, and times its answers."""

import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import CompressedImage, Image

from confseg_ros.arrays import MASKS, Bytes
from confseg_ros.errors import ConfsegError
from confseg_ros.ros.messages import DEPTH, seconds
from confseg_ros.ros.tally import Tally
from confseg_ros.runtime.parameter_file import Value, format_parameters

NODE = "confseg_ros.ros.main"
_PATIENCE = 60.0


class Trial:
    """The camera and the subscriber of a node that `run_trial` has started."""

    def __init__(self, process: subprocess.Popen[bytes], log: Path, frame_type: type) -> None:
        self.process, self._log = process, log
        self.node = rclpy.create_node("confseg_trial")
        self._camera = self.node.create_publisher(frame_type, "image", DEPTH)
        self._tally, self._last_sent = Tally(), 0.0
        self._recent: deque[tuple[float, dict[str, Bytes]]] = deque(maxlen=8)
        self._answer: tuple[float, dict[str, Bytes]] = (0.0, {})
        for name in MASKS:
            self.node.create_subscription(Image, f"confseg/{name}", partial(self._receive, name), 8)

    def ask(self, frame: Image | CompressedImage) -> dict[str, Bytes]:
        """Wait for the node, however long its engine takes to build, and get one frame's masks."""
        self._wait(self._camera.get_subscription_count, float("inf"))
        asked = time.time()
        while time.time() - asked < _PATIENCE:
            self._send(frame)  # Again and again, as the masks' topics may not be matched yet.
            if self._wait(lambda: self._answer[0] >= asked, 0.1):
                return self._answer[1]
        raise ConfsegError(f"The node answers no frame. It said:\n{self._log.read_text()}")

    def play(self, frames: Iterable[Image | CompressedImage], rate: float) -> Tally:
        """Publish frames as a camera does, at a steady rate and without waiting for answers."""
        self._drain()
        tally = self._tally = Tally()
        due = time.monotonic()
        for frame in frames:
            time.sleep(max(0.0, due - time.monotonic()))
            due = max(due + 1 / rate, time.monotonic() + 0.5 / rate)  # No burst after a stall.
            self._send(frame)
            tally.sent += 1
        self._drain()
        self._tally = Tally()
        return tally

    def backend(self) -> str:
        """Give the back end that the node took, and why, as it logged them."""
        return self._log.read_text().partition("Back end: ")[2].partition(".\n")[0]

    def _send(self, frame: Image | CompressedImage) -> None:
        frame.header.stamp = self.node.get_clock().now().to_msg()
        self._camera.publish(frame)
        self._last_sent = seconds(frame.header)

    def _drain(self) -> None:
        self._wait(lambda: self._answer[0] >= self._last_sent, 5.0)

    def _receive(self, name: str, message: Image) -> None:
        stamp = seconds(message.header)
        masks = dict(self._recent).get(stamp)
        if masks is None:
            self._recent.append((stamp, masks := {}))
        masks[name] = np.frombuffer(message.data, np.uint8).reshape(message.height, message.width)
        if len(masks) == len(MASKS):
            self._tally.add(stamp, time.time(), masks["reject"])
            self._answer = stamp, masks

    def _wait(self, condition: Callable[[], object], timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while not condition():
            if self.process.poll() is not None:
                raise ConfsegError(f"The node has stopped. It said:\n{self._log.read_text()}")
            if time.monotonic() > deadline:
                return False
            time.sleep(0.005)
        return True


@contextmanager
def run_trial(
    thresholds: Path, settings: Mapping[str, Value], frame_type: type = Image
) -> Iterator[Trial]:
    """Run `confseg_node` for the length of the block. Enter `private_network` first."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        log, parameters = folder / "node.log", folder / "settings.yaml"
        parameters.write_text(format_parameters(settings))
        arguments = ["--params-file", str(thresholds), "--params-file", str(parameters)]
        process = stack.enter_context(running(module_command(NODE, arguments), log))
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(rclpy.shutdown)
        trial = Trial(process, log, frame_type)
        stack.callback(trial.node.destroy_node)
        executor, done = SingleThreadedExecutor(), threading.Event()
        executor.add_node(trial.node)

        def listen() -> None:
            while not done.is_set():
                executor.spin_once(0.1)

        listener = threading.Thread(target=listen)
        listener.start()
        stack.callback(listener.join)
        stack.callback(done.set)
        yield trial


def module_command(module: str, ros_arguments: Iterable[str]) -> list[str]:
    """Give the command that runs a module as a ROS program, wherever its script was installed."""
    return [sys.executable, "-m", module, "--ros-args", *ros_arguments]


@contextmanager
def running(command: list[str], log: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command for the length of the block, and end it with Ctrl-C."""
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT) as process,
    ):
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            process.send_signal(signal.SIGCONT)
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
