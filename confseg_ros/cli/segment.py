"""Write label, uncertainty and reject masks for pictures, folders, videos or bags, with no ROS."""

import argparse
import time
from pathlib import Path

from tqdm import tqdm

from confseg_ros.cli.inputs import add_source_arguments, report_problems
from confseg_ros.cli.options import add_segmenter_arguments, segmenter_from
from confseg_ros.io.background import read_ahead
from confseg_ros.io.results import VIDEO, write_results
from confseg_ros.io.sources import open_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="a picture, a video, a bag, or a folder of any of these",
    )
    parser.add_argument(
        "--out", type=Path, required=True, help="folder for label/, uncertainty/ and reject/"
    )
    parser.add_argument("--overlay", action="store_true", help=f"also write {VIDEO}, for people")
    add_source_arguments(parser)
    add_segmenter_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Segment every frame. The status is non-zero if any frame was lost."""
    source = open_source(args.inputs, topic=args.topic, encoding=args.encoding)
    segment = segmenter_from(args)
    started = time.perf_counter()
    with tqdm(read_ahead(source), total=source.count, unit="frame", disable=None) as frames:
        results = ((frame, segment(frame.rgb)) for frame in frames)
        count = write_results(args.out, results, video=args.overlay)
    seconds, backend = time.perf_counter() - started, segment.backend
    print(
        f"Wrote the masks of {count} frame{'s' * (count > 1)} to {args.out} "
        f"in {seconds:.1f} s ({backend.name}, {backend.precision})."
    )
    return report_problems(source.findings)
