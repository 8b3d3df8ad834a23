"""Feed the real node for long, with bad frames, size changes and parameter changes mixed in."""

import argparse
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import psutil
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import CameraInfo, Image, Imu, LaserScan

from confseg_ros.camera import Camera
from confseg_ros.files import STARTER_MODEL, STARTER_THRESHOLDS
from confseg_ros.navigation.stop import STOP_RANGE
from confseg_ros.ros.loopback import private_network
from confseg_ros.ros.messages import header_now, image_message
from confseg_ros.ros.trial import Trial, run_trial
from confseg_ros.scenes.ride import ride

RATE, BAD_EVERY, SIZE_EVERY, CHANGE_EVERY = 30, 97, 500, 301


def rough_ride(
    trial: Trial, args: argparse.Namespace, counts: Counter[str], memory: list[float]
) -> Iterator[Image]:
    """Yield the frames, and send all that goes with them."""
    node, width = trial.node, args.width
    sizes = [(width, width * 9 // 16), (width * 3 // 4 + 1, width // 2 + 1), (width // 2, width)]
    rides = [[image_message(rgb) for rgb, _ in ride(0, frames=30, size=size)] for size in sizes]
    bad = [Image(), Image(width=9, height=9, encoding="rgb8"), Image(encoding="16UC1")]
    info = node.create_publisher(CameraInfo, "camera_info", 1)
    imu = node.create_publisher(Imu, "imu", 1)

    def count(scan: LaserScan) -> None:
        counts["stop scans" if set(scan.ranges) == {STOP_RANGE} else "real scans"] += 1

    node.create_subscription(LaserScan, "confseg/scan", count, 10)
    setter = node.create_client(SetParameters, "confseg/set_parameters")
    for index in range(args.frames):
        which = index // SIZE_EVERY % len(sizes)
        camera = Camera.pinhole(sizes[which])
        (fx, fy), (cx, cy) = camera.focal, camera.centre
        k = [fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0]
        info.publish(CameraInfo(width=camera.size[0], height=camera.size[1], k=k))
        reading = Imu(header=header_now(node))
        reading.orientation.x = 0.1 * float(np.sin(index / 50))
        imu.publish(reading)
        if index % CHANGE_EVERY == CHANGE_EVERY - 1:
            limit = 0.3 + index // CHANGE_EVERY % 7 / 10
            value = Parameter("thresholds.path.aleatoric", value=limit)
            change = setter.call(SetParameters.Request(parameters=[value.to_parameter_msg()]))
            counts["changes"] += change.results[0].successful
        if index % 100 == 0:
            memory.append(psutil.Process(trial.process.pid).memory_info().rss / 1e6)
        if index % BAD_EVERY == BAD_EVERY - 1:
            counts["bad"] += 1
            yield bad[index % len(bad)]
        else:
            yield rides[which][index % 30]


def main() -> None:
    """Print the share of good frames answered, and the growth of memory after warm-up."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=STARTER_MODEL)
    parser.add_argument("--thresholds", type=Path, default=STARTER_THRESHOLDS)
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--frames", type=int, default=50_000)
    parser.add_argument("--width", type=int, default=1280, help="of the largest frames")
    args = parser.parse_args()
    settings = {"model": str(args.model), "threads": args.threads, "bench": True}
    counts, memory = Counter[str](), list[float]()
    with private_network(), run_trial(args.thresholds, settings | {"mount.height": 1.1}) as trial:
        trial.ask(image_message(np.zeros((48, 64, 3), np.uint8)))
        tally = trial.play(rough_ride(trial, args, counts, memory), RATE)
        print(f"back end: {trial.backend()}")
    good, warm = tally.sent - counts["bad"], len(memory) // 10
    print(f"{tally.sent} frames, {counts['bad']} bad, {counts['changes']} parameter changes")
    print(f"answered {len(tally.stamps)} of {good} good frames: {len(tally.stamps) / good:.3%}")
    print(f"{counts['real scans']} real scans, {counts['stop scans']} stop scans")
    median, worst = np.percentile(tally.latencies, (50, 99)) * 1000
    print(f"{tally.rate:.1f} answers a second, latency {median:.1f} ms median, {worst:.1f} ms p99")
    print(
        f"memory: {memory[warm]:.1f} MB after the first tenth, {memory[-1]:.1f} MB at the end, "
        f"{max(memory[warm:]):.1f} MB at most ({max(memory[warm:]) / memory[warm] - 1:+.2%})"
    )


if __name__ == "__main__":
    main()
