"""The options that spread a command's frames over cores, GPUs or a cluster."""

import argparse
from contextlib import AbstractContextManager

from confseg_ros.parallel.cluster import on_cluster
from confseg_ros.parallel.pool import Pool
from confseg_ros.parallel.processes import on_processes
from confseg_ros.runtime.segmenter import Segmenter


def add_worker_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `pool_from` reads."""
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


def pool_from(args: argparse.Namespace, segmenter: Segmenter) -> AbstractContextManager[Pool]:
    """Open the pool that the options describe."""
    if args.cluster is not None:
        return on_cluster(segmenter, args.cluster)
    return on_processes(segmenter, args.jobs)
