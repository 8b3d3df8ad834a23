"""Draw a random sample of frames from bags or videos, laid out as a dataset to label.

Every frame is as likely as any other, which is what a certificate assumes of its frames.
"""

import argparse
import shlex
from pathlib import Path

from tqdm import tqdm

from confseg_ros.cli.inputs import add_source_arguments, report_problems
from confseg_ros.errors import ConfsegError
from confseg_ros.io.dataset import start_dataset
from confseg_ros.io.sources import open_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="a bag, a video or a folder: one ride each",
    )
    parser.add_argument("--out", type=Path, required=True, help="folder for the dataset")
    parser.add_argument("--frames", type=int, default=1000, help="how many (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="the same seed draws the same frames")
    add_source_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Draw the frames. The status is non-zero if any was lost."""
    if args.frames < 1:
        raise ConfsegError(f"--frames is {args.frames}; ask for at least 1")
    source = open_source(args.inputs, topic=args.topic, encoding=args.encoding, skip=[args.out])
    note = f"A random sample of {source.count} frames, drawn with seed {args.seed}."
    total = min(args.frames, source.count)
    with tqdm(
        source.draw(args.frames, args.seed), total=total, unit="frame", disable=None
    ) as frames:
        rides = start_dataset(args.out, frames, note=note)
    print(
        f"Drew {rides.total()} of {source.count} frames, from {len(rides)} "
        f"ride{'s' * (len(rides) > 1)}, into {args.out / 'images'}.\n"
        f"Put a mask of the same name for each in {args.out / 'labels'}, or unzip CVAT's "
        f"segmentation mask export into {args.out}.\n"
        f"Then: confseg calibrate {shlex.quote(str(args.out))} --out thresholds.yaml"
    )
    return report_problems(source.findings)
