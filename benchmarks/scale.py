"""What calibrating and evaluating cost beside segmenting: `python -m benchmarks.scale DATA`.

DATA holds camvid/val and camvid/test. Their frames are repeated, shifted sideways so that none is
a copy. Each run is a new process, timed from start to end. The exit status is 1 if a limit is
passed, which means something only on an idle machine.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from confseg_ros.arrays import CLASSES, Size
from confseg_ros.io.background import map_in_threads
from confseg_ros.io.dataset import Sample, open_dataset
from confseg_ros.io.pictures import write_picture

MAX_TIME, MAX_GROWTH = 1.5, 0.2
CAMVID, HD, RIDES = (480, 360), (1280, 720), 10

# The least that any command must do: it reads no label and writes no file.
SEGMENT = """
import pathlib, sys
from confseg_ros import Segmenter
from confseg_ros.io.pictures import read_picture
segment = Segmenter()
for path in sorted(pathlib.Path(sys.argv[1]).rglob("*.jpg")):
    masks = segment(read_picture(path))
    masks.label, masks.reject, masks.uncertainty
"""


def write_frame(samples: list[Sample], root: Path, size: Size, count: int, index: int) -> None:
    """Write one of `count` frames, spread evenly over the samples."""
    rgb, label = samples[index * len(samples) // count].read()
    shift = index % (count // len(samples) + 1)
    for kind, suffix, picture, scaling in (
        ("images", "jpg", rgb, cv2.INTER_LINEAR),
        ("labels", "png", label, cv2.INTER_NEAREST),
    ):
        shifted = cv2.resize(np.roll(picture, shift, axis=1), size, interpolation=scaling)
        write_picture(root / kind / f"ride{index * RIDES // count}/{index}.{suffix}", shifted)


def cost(*arguments: str | Path) -> tuple[float, float]:
    """Run Python, and return its seconds and its peak memory in MiB."""
    started = time.perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def compare(samples: list[Sample], size: Size, count: int) -> dict[str, tuple[float, float]]:
    """Print one dataset's rows, and give each command's time ratio and peak memory."""
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "data")
        list(map_in_threads(partial(write_frame, samples, root, size, count), range(count)))
        plain, _ = cost("-c", SEGMENT, root)
        for command in ("calibrate", "evaluate"):
            out = Path(scratch, command)
            seconds, memory = cost("-m", "confseg_ros", command, root, "--out", out)
            found[command] = seconds / plain, memory
            print(
                f"| {command} | {count:,} of {size[0]}x{size[1]} | {plain:.1f} s | {seconds:.1f} s "
                f"| {seconds / plain:.2f} | {memory:.0f} MiB |",
                flush=True,
            )
    return found


def main() -> int:
    """Measure, and say whether the limits hold."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--frames", type=int, nargs=2, default=(300, 3000), metavar=("FEW", "MANY"))
    args = parser.parse_args()
    folders = [args.data / "camvid/val", args.data / "camvid/test"]
    samples = list(open_dataset(folders, CLASSES, mapping="camvid").samples)

    print("| command | frames | decoding and segmenting | the command | ratio | peak memory |")
    print("| --- | --- | --- | --- | --- | --- |")
    large, few = (compare(samples, size, args.frames[0]) for size in (HD, CAMVID))
    many = compare(samples, CAMVID, args.frames[1])
    failed = False
    for command in few:
        ratio = max(run[command][0] for run in (large, few, many))
        growth = many[command][1] / few[command][1] - 1
        failed |= ratio > MAX_TIME or growth >= MAX_GROWTH
        print(
            f"{command}: at most {ratio:.2f} times as long (limit {MAX_TIME}); "
            f"memory grows {growth:.1%} (limit {MAX_GROWTH:.0%})"
        )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
