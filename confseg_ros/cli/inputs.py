"""The options that every command shares for its input."""

from argparse import ArgumentParser

from confseg_ros.io.decode import ENCODINGS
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
