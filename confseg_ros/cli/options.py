"""Options that several commands share."""

import argparse
import re
from pathlib import Path

from confseg_ros.arrays import Size
from confseg_ros.runtime.backend import BACKENDS, PRECISIONS
from confseg_ros.runtime.segmenter import Segmenter


def names(text: str) -> tuple[str, ...]:
    """Parse a list with commas."""
    return tuple(name.strip() for name in text.split(","))


def size(text: str) -> Size:
    """Parse WxH."""
    width, height = map(int, re.split("[xX]", text))
    return width, height


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that choose a model and what runs it."""
    parser.add_argument("--model", type=Path, help="model file (default: the starter)")
    parser.add_argument(
        "--backend",
        choices=BACKENDS,
        default="auto",
        help="what runs the model (default: TensorRT where there is a GPU, else the CPU)",
    )
    parser.add_argument(
        "--precision",
        choices=PRECISIONS,
        default="auto",
        help="the network's precision (default: the fastest that the device has)",
    )


def add_segmenter_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the options that `segmenter_from` reads."""
    add_model_arguments(parser)
    parser.add_argument("--thresholds", type=Path, help="thresholds file (default: the starter's)")


def segmenter_from(args: argparse.Namespace) -> Segmenter:
    """Open the segmenter that the options describe."""
    return Segmenter(args.model, args.thresholds, args.backend, precision=args.precision)
