"""The `confseg` command."""

import argparse
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from confseg_ros.errors import ConfsegError

COMMANDS = {
    "demo": "play a ride to the real node and picture the masks",
    "segment": "write masks for an image, a folder, a video or a bag",
    "sample": "draw random frames from rides, as a dataset to label",
    "annotate": "label frames with a detector and SAM, for a person to correct",
    "train": "train or fine-tune an evidential segmenter",
    "export": "make a model file from a checkpoint or any ONNX network",
    "calibrate": "choose thresholds that bound the error of accepted pixels",
    "evaluate": "report on a dataset or on recorded rides",
    "engine": "build the TensorRT engine ahead of time",
    "doctor": "check this machine, and accept a new vehicle",
}
_TRAINING_PACKAGES = (
    "accelerate",
    "onnxscript",
    "safetensors",
    "tensorboard",
    "timm",
    "torch",
    "torchvision",
    "transformers",
)


def build_parser(*commands: str) -> argparse.ArgumentParser:
    """Build the parser, importing only the named commands so that the rest cost no time."""
    parser = argparse.ArgumentParser(
        prog="confseg", description="Segmentation that says which pixels a robot may act on."
    )
    subparsers = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary)
        if name in commands:
            module = import_module(f"confseg_ros.cli.{name}")
            subparser.description = module.__doc__
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status; a user's mistake becomes one message."""
    try:
        args = build_parser(*arguments[:1]).parse_args(arguments)
        return int(args.run(args))
    except (ConfsegError, OSError) as error:
        print(f"confseg: error: {error}", file=sys.stderr)
        return 1
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        if package not in _TRAINING_PACKAGES:
            raise
        advice = "Install the training extra: `pip install '.[train]'` in the checkout."
        print(f"confseg: error: This needs {package}. {advice}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("confseg: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT


def main() -> int:
    """Run the command line. SIGTERM cleans up as Ctrl-C does."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    return run(sys.argv[1:])
