"""Time the real node over DDS, with all three masks subscribed from another process."""

import argparse
import itertools
import multiprocessing
import re
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Bool

from benchmarks.cameras import ENCODINGS, SIZES, camera_message
from confseg_ros.files import STARTER_MODEL, STARTER_THRESHOLDS
from confseg_ros.ros.loopback import private_network
from confseg_ros.ros.tally import Tally
from confseg_ros.ros.trial import Trial, run_trial
from confseg_ros.scenes.ride import ride

CASES = (
    *(f"{size} {encoding} 30 profile" for size in SIZES for encoding in ENCODINGS),
    *(f"{size} rgb8 30 default" for size in ("720p", "1080p")),
    "720p rgb8 250 profile",
    "1080p jpeg 120 profile",
)
COLUMNS = (
    *("size", "encoding", "fed, Hz", "DDS", "answered", "out, Hz", "median, ms", "p99, ms"),
    *("first mask, s", "peak memory, MB", "cut to untrusted, ms"),
)


@dataclass(frozen=True)
class Result:
    """One case's figures, in seconds and megabytes."""

    tally: Tally
    first_mask: float
    memory: float
    distrust: float
    backend: str


def measure(case: str, args: argparse.Namespace) -> Result:
    """Start a node, feed it, and then cut its camera a few times."""
    size, encoding, rate, transport = case.split()
    kind = CompressedImage if encoding == "jpeg" else Image
    pictures = (rgb for rgb, _ in ride(0, frames=4, size=SIZES[size]))
    frames = [kind(**vars(camera_message(rgb, size, encoding))) for rgb in pictures]
    settings = {name: str(getattr(args, name)) for name in ("model", "backend", "precision")}
    started = time.monotonic()
    with (
        private_network(profile=transport == "profile"),
        run_trial(args.thresholds, settings | {"bench": True}, kind) as trial,
    ):
        beats: list[tuple[float, bool]] = []
        trial.ask(frames[0])
        first_mask = time.monotonic() - started
        played = itertools.islice(itertools.cycle(frames), round(args.seconds * int(rate)))
        tally = trial.play(played, int(rate))
        status = Path(f"/proc/{trial.process.pid}/status").read_text()
        memory = int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6
        trial.node.create_subscription(
            Bool, "confseg/trusted", lambda beat: beats.append((time.time(), beat.data)), 10
        )
        cuts = [time_to_distrust(trial, frames, beats) for _ in range(args.cuts)]
        return Result(tally, first_mask, memory, float(np.max(cuts)), trial.backend())


def time_to_distrust(
    trial: Trial, frames: list[Image | CompressedImage], beats: list[tuple[float, bool]]
) -> float:
    """Give the seconds from a last frame's publication to `~/trusted` false, or NaN if unseen."""
    beats.clear()
    cut = trial.play(frames * 3, 30).stamps[-1]
    time.sleep(0.5)
    last_true = max((when for when, trusted in beats if trusted), default=np.nan)
    return min((when for when, _ in beats if when > last_true), default=np.nan) - cut


def row(case: str, result: Result) -> list[str]:
    """Give a case's cells."""
    tally = result.tally
    return [
        *case.split(),
        f"{len(tally.stamps) / tally.sent:.1%}",
        f"{tally.rate:.1f}",
        *(f"{1000 * latency:.1f}" for latency in np.percentile(tally.latencies, (50, 99))),
        f"{result.first_mask:.2f}",
        f"{result.memory:.0f}",
        f"{1000 * result.distrust:.0f}",
    ]


def main() -> None:
    """Print a Markdown table, and the latency of each overloaded case in frames' work."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, default=STARTER_MODEL)
    parser.add_argument("--thresholds", type=Path, default=STARTER_THRESHOLDS)
    parser.add_argument("--backend", default="auto")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--seconds", type=float, default=10, help="for each row")
    parser.add_argument("--cuts", type=int, default=3, help="times to cut the camera, in each row")
    parser.add_argument("cases", nargs="*", default=CASES, help=f"rows, such as {CASES[0]!r}")
    args = parser.parse_args()
    print(f"| {' | '.join(COLUMNS)} |\n{'| --- ' * len(COLUMNS)}|", flush=True)
    results = {}
    for case in args.cases:
        # Fast DDS reads its profile once, so each row needs a process of its own.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            results[case] = pool.submit(measure, case, args).result()
        print(f"| {' | '.join(row(case, results[case]))} |", flush=True)
    print(f"\nBack end: {results[args.cases[0]].backend}.")
    for case, result in results.items():
        tally = result.tally
        if len(tally.stamps) < 0.9 * tally.sent:
            median, worst = np.percentile(tally.latencies, (50, 99)) * tally.rate
            print(
                f"{case}: a frame's work is {1000 / tally.rate:.1f} ms, and the latency is "
                f"{median:.1f} times that at the median and {worst:.1f} times at p99."
            )


if __name__ == "__main__":
    main()
