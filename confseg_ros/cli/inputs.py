"""The options that every command shares for its input."""

import sys
from argparse import ArgumentParser

from confseg_ros.io.decode import ENCODINGS
from confseg_ros.io.frames import Findings
from confseg_ros.io.mapping import BUILT_IN


def add_source_arguments(parser: ArgumentParser) -> None:
    """Add `--topic` and `--encoding`, for `open_source`."""
    parser.add_argument("--topic", help="the bag's image topic, when it has several")
    parser.add_argument(
        "--encoding",
        choices=ENCODINGS,
        metavar="ENCODING",
        help="what a bag's raw images really hold, such as rgb8 for frames marked 8UC3",
    )


def add_dataset_arguments(parser: ArgumentParser) -> None:
    """Add `--mapping`, for `open_dataset`."""
    parser.add_argument(
        "--mapping",
        help=f"what the labels' ids or colours mean: {', '.join(BUILT_IN)}, a labelmap.txt or a "
        "YAML file (default: the dataset's own dataset.yaml, else the model's ids)",
    )


def report_problems(findings: Findings) -> int:
    """Print what was wrong with an input that has been read, and return the exit status."""
    for problem in findings.problems:
        print(f"confseg: warning: {problem}", file=sys.stderr)
    if findings.partial:
        print("confseg: error: the result is partial: some frames were lost", file=sys.stderr)
    return int(findings.partial)
