"""Build and check the TensorRT engine now, so that the node's first start does not take minutes.

Run it on the vehicle, as the user that runs the node, with the node's model and thresholds.
"""

import argparse
import time
from pathlib import Path
from typing import cast

from confseg_ros.errors import ConfsegError
from confseg_ros.files import STARTER_MODEL, cache_folder
from confseg_ros.model.info import load_model
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.runtime.tensorrt.backend import TensorRtBackend
from confseg_ros.runtime.thresholds import Thresholds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("--model", type=Path, help="model file (default: the starter)")
    parser.add_argument(
        "--thresholds",
        type=Path,
        help="thresholds file; one with a label cap needs an engine with one more output",
    )
    parser.add_argument(
        "--precision",
        choices=("auto", "fp32", "fp16"),
        default="auto",
        help="the network's precision (default: fp16, and fp32 on TensorRT 8.6)",
    )


def run(args: argparse.Namespace) -> int:
    """Build the engine, or check the one in the cache."""
    started = time.monotonic()
    model = load_model(args.model or STARTER_MODEL)
    thresholds = args.thresholds or Thresholds.accept_all(model.info.classes)
    segmenter = Segmenter(model, thresholds, "tensorrt", precision=args.precision)
    segmenter.close()
    backend = cast("TensorRtBackend", segmenter.backend)
    if backend.engine_file is None:
        raise ConfsegError(f"The engine works, but it could not be kept in {cache_folder()}.")
    print(
        f"{'Built' if backend.built else 'Loaded'} the engine for {backend.identity} in "
        f"{time.monotonic() - started:.0f} s. It agrees with the CPU on the probe frames.\n"
        f"{backend.engine_file}"
    )
    return 0
