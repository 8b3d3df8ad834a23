"""Check ROS, the DDS transport, the GPU, and the model against its thresholds.

It is also the acceptance check on a new vehicle: it holds this back end to the calibrated one,
records the result for the node, and times it at the camera's rate. Run it as the node's user, with
the node's environment. The exit status is 1 if a check fails.
"""

import argparse
import math
from collections import Counter

from confseg_ros.arrays import Size
from confseg_ros.cli.options import add_segmenter_arguments
from confseg_ros.doctor.examine import examine
from confseg_ros.doctor.finding import Level

_LONGEST_SIDE = 8192


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    add_segmenter_arguments(parser)
    parser.add_argument(
        "--size", type=_size, metavar="WxH", help="the camera's image size (default: 1280x720)"
    )
    parser.add_argument(
        "--rate", type=_positive, default=30.0, help="the camera's frames a second (default: 30)"
    )
    parser.add_argument(
        "--seconds",
        type=_positive,
        default=5.0,
        help="how long to time it (default: 5; give 600 to accept a vehicle, so that it warms up)",
    )


def run(args: argparse.Namespace) -> int:
    """Print each finding as it is made."""
    findings = examine(
        args.model,
        args.thresholds,
        backend=args.backend,
        precision=args.precision,
        size=args.size,
        rate=args.rate,
        seconds=args.seconds,
    )
    levels: Counter[Level] = Counter()
    for finding in findings:
        levels[finding.level] += 1
        print(f"{finding.level.value:<9}{finding.subject:<12}{finding.text}", flush=True)
    print(f"\n{levels[Level.FAILED]} failed, {levels[Level.WARNING]} with a warning.")
    return 1 if levels[Level.FAILED] else 0


def _positive(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")


def _size(text: str) -> Size:
    width, _, height = text.lower().partition("x")
    if not all(side.isdecimal() and 0 < int(side) <= _LONGEST_SIDE for side in (width, height)):
        raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 1280x720")
    return int(width), int(height)
