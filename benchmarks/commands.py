"""Time each command on a small and a large input: python -m benchmarks.commands DATASET.

The inputs are made from the dataset's frames. Each run is a new process, timed from start to exit.
`confseg engine` is left out, as it needs a GPU.
"""

import argparse
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from benchmarks.scale import cost, write_frame
from confseg_ros.arrays import CLASSES, Size
from confseg_ros.cli.inputs import add_dataset_arguments
from confseg_ros.io.background import map_in_threads
from confseg_ros.io.bags.writer import mask_bag
from confseg_ros.io.dataset import Sample, open_dataset
from confseg_ros.io.pictures import write_picture
from confseg_ros.io.sources import open_source
from confseg_ros.io.video import write_video
from confseg_ros.ros.loopback import private_network

INPUTS = ((60, (640, 480)), (300, (1920, 1080)))
COMMANDS = (
    "segment frame.jpg --out masks",
    "segment ride.mp4 --out masks",
    "segment ride.mp4 --out masks --overlay",
    "segment ride.mcap --out masks",
    "demo ride.mp4",
    "sample ride.mcap --frames 30 --out sample",
    "annotate frame.jpg --out drafts",
    "train rides --init starter --epochs 1 1 1 --out run",
    "export run --out model.onnx",
    "calibrate rides --alpha 0.3 --out thresholds.yaml",
    "evaluate rides --thresholds thresholds.yaml --out report",
    "evaluate ride.mcap --out report",
    "doctor --size SIZE --rate 15",
)


def write_inputs(samples: list[Sample], count: int, size: Size) -> None:
    """Write the same frames as a dataset, a video and a raw bag, and the first as a picture."""
    rides = Path("rides")
    list(map_in_threads(partial(write_frame, samples, rides, size, count), range(count)))
    source, period = open_source(rides), 10**9 // 30
    write_picture("frame.jpg", next(iter(source)).rgb)
    write_video(Path("ride.mp4"), ((at * period, frame.rgb) for at, frame in enumerate(source)))
    with mask_bag(Path("ride.mcap")) as write:
        for at, frame in enumerate(source):
            write(at * period, "camera", {"image": frame.rgb})


def measure(samples: list[Sample], count: int, size: Size) -> list[str]:
    """Give each command's seconds and peak memory on one input."""
    with tempfile.TemporaryDirectory() as scratch, private_network():
        os.chdir(scratch)
        # Elsewhere, as a child's reported peak memory is never less than its parent's.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            pool.submit(write_inputs, samples, count, size).result()
        commands = (command.replace("SIZE", "{}x{}".format(*size)) for command in COMMANDS)
        costs = [cost("-m", "confseg_ros", *command.split()) for command in commands]
    return [f"{seconds:.1f} s, {memory:,.0f} MiB" for seconds, memory in costs]


def main() -> None:
    """Print a Markdown table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    add_dataset_arguments(parser)
    args = parser.parse_args()
    samples = list(open_dataset(args.dataset.resolve(), CLASSES, mapping=args.mapping).samples)
    columns = [measure(samples, count, size) for count, size in INPUTS]
    titles = (f"{count} frames of {width}x{height}" for count, (width, height) in INPUTS)
    print(f"| `confseg` | {' | '.join(titles)} |\n| --- | --- | --- |")
    for command, *cells in zip(COMMANDS, *columns, strict=True):
        print(f"| `{command}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
