"""The `confseg_player` executable: it plays whatever the commands can read, with its clock."""

import argparse
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from rclpy.node import Node
from rclpy.time import Time
from rclpy.utilities import remove_ros_args
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from confseg_ros.errors import ConfsegError
from confseg_ros.io.background import read_ahead
from confseg_ros.io.frames import Frame
from confseg_ros.io.sources import open_source
from confseg_ros.ros.messages import DEPTH, image_message
from confseg_ros.ros.process import run

_USUAL_GAP, _LONGEST_GAP = 1 / 30, 2.0


class Player(Node):
    """Publishes frames on `image` under their own stamps, and those stamps on `/clock`."""

    def __init__(self) -> None:
        super().__init__("confseg_player")
        self._images = self.create_publisher(Image, "image", DEPTH)
        self._time = self.create_publisher(Clock, "/clock", DEPTH)

    def wait_for_node(self) -> None:
        """Hold the first frame back until the node, and not just a viewer, has subscribed."""
        topic = self._images.topic_name
        self.get_logger().info(f"Waiting for the node to read {topic}.")
        while not self._images.get_subscription_count() or not any(
            reader.node_name == "confseg" for reader in self.get_subscriptions_info_by_topic(topic)
        ):
            time.sleep(0.05)

    def play(self, frames: Iterable[Frame], rate: float) -> int:
        """Keep the stamps' pace, or 30 Hz where they give none. Return the number played."""
        due, previous, played = time.monotonic(), 0, 0
        for frame in frames:
            gap = (frame.stamp_ns - previous) / 1e9
            due += (gap if 0 < gap <= _LONGEST_GAP else _USUAL_GAP) / rate
            time.sleep(max(0.0, due - time.monotonic()))
            due, previous = max(due, time.monotonic() - _USUAL_GAP), frame.stamp_ns
            stamp = Time(nanoseconds=max(0, frame.stamp_ns)).to_msg()
            self._time.publish(Clock(clock=stamp))
            header = Header(stamp=stamp, frame_id=frame.frame_id or "camera")
            self._images.publish(image_message(frame.rgb, header))
            played += 1
        return played


def _play(_: list[Path]) -> None:
    parser = argparse.ArgumentParser("confseg_player", description="Play a ride to the node.")
    parser.add_argument("input", type=Path, help="a bag, a video or a folder of pictures")
    parser.add_argument("--topic", help="the bag's image topic, when it has several")
    parser.add_argument("--encoding", help="what the bag's raw images really hold")
    parser.add_argument("--rate", type=float, default=1.0, help="speed; 1 is as recorded")
    parser.add_argument("--loop", choices=("true", "false"), default="false", type=str.lower)
    args = parser.parse_args(remove_ros_args(sys.argv)[1:])
    if not args.rate > 0:
        raise ConfsegError(f"The rate is {args.rate}. Give a positive speed; 1 is as recorded.")
    source = open_source(
        args.input.expanduser(), topic=args.topic or None, encoding=args.encoding or None
    )
    player = Player()
    player.wait_for_node()
    played = player.play(read_ahead(source), args.rate)
    while args.loop == "true":
        player.play(read_ahead(source), args.rate)
    time.sleep(1)  # The launch ends with this process, and the last masks are still on their way.
    player.get_logger().info(f"Played {played} frames of {args.input}.")
    for problem in source.problems:
        player.get_logger().warning(problem)
    if source.partial:
        raise ConfsegError(f"Some frames of {args.input} could not be read.")


def main() -> int:
    """Play once or for ever. The status is 1 if the input is refused or was damaged."""
    return run("confseg_player", _play)


if __name__ == "__main__":
    sys.exit(main())
