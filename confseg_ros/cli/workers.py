"""The options that spread a command's frames over cores, GPUs or a cluster."""

import argparse


def add_worker_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `--jobs` and `--cluster`, the keywords of `parallel.open_pool`."""
    group = parser.add_argument_group("scale").add_mutually_exclusive_group()
    group.add_argument(
        "--jobs",
        type=int,
        default=1,
        metavar="N",
        help="worker processes, each on one core or dealt over the GPUs (default: 1)",
    )
    group.add_argument(
        "--cluster",
        metavar="ADDRESS",
        help="a running Dask scheduler, whose workers see the data at the same path",
    )
