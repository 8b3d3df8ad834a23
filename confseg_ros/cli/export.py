"""Make a model file from a training checkpoint, or from any ONNX network that gives logits."""

import argparse
import shlex
import sys
from pathlib import Path

from confseg_ros.arrays import CLASSES
from confseg_ros.cli.options import names, size
from confseg_ros.errors import ConfsegError
from confseg_ros.export.convert import Conversion, convert
from confseg_ros.export.merging import BUILT_IN
from confseg_ros.export.normalisation import Normalisation
from confseg_ros.export.verify import Agreement

_ONNX_OPTIONS = ("classes", "merge", "mean", "std", "white", "bgr", "size", "output")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("checkpoint", nargs="?", type=Path, help="a checkpoint of `confseg train`")
    source.add_argument(
        "--from-onnx", type=Path, metavar="FILE", help="a network that gives logits"
    )
    parser.add_argument("--out", type=Path, required=True, help="the model file to write")

    add = parser.add_argument_group("with --from-onnx").add_argument
    add("--classes", type=names, metavar="A,B,C", help="class names, in the order of the logits")
    add(
        "--merge",
        metavar="MAPPING",
        help=f"merge the network's classes into --classes (default: {','.join(CLASSES)}) "
        f"by a YAML file or one of {', '.join(BUILT_IN)}",
    )
    add(
        "--mean",
        type=numbers,
        metavar="A,B,C",
        help="taken from each channel (default: ImageNet's)",
    )
    add("--std", type=numbers, metavar="A,B,C", help="divides each channel (default: ImageNet's)")
    add(
        "--white",
        type=int,
        choices=(1, 255),
        help="a white pixel's value before --mean and --std (default: 1; with 255, the default "
        "mean and std are 0 and 1)",
    )
    add("--bgr", action="store_true", help="the network, --mean and --std have blue first")
    add("--size", type=size, metavar="WxH", help="the input size, if the network leaves it open")
    add("--output", metavar="TENSOR", help="the logits (default: the first output that can be)")


def run(args: argparse.Namespace) -> int:
    """Export, and say what comes next."""
    if args.from_onnx is None:
        _report(_from_checkpoint(args))
    elif not (args.classes or args.merge):
        raise ConfsegError("Name the network's classes, as in --classes path,object,background.")
    else:
        classes = args.classes or CLASSES
        pixels = Normalisation(args.mean or (), args.std or (), args.white or 1, args.bgr)
        options = {"merge": args.merge, "size": args.size, "output": args.output}
        _describe(convert(args.from_onnx, args.out, classes, pixels, **options), classes)
    print(f"Wrote {args.out}. Next:")
    print(f"  confseg calibrate DATASET --model {shlex.quote(str(args.out))} --out thresholds.yaml")
    return 0


def numbers(text: str) -> tuple[float, ...]:
    """Parse numbers with commas, as typed or as copied from a config file in brackets."""
    return tuple(map(float, names(text.strip("[]() "))))


def _from_checkpoint(args: argparse.Namespace) -> Agreement:
    if args.checkpoint.suffix == ".onnx":
        raise ConfsegError(f"For an ONNX network, write --from-onnx {args.checkpoint}.")
    if given := [f"--{name}" for name in _ONNX_OPTIONS if getattr(args, name)]:
        raise ConfsegError(f"A checkpoint knows its own settings. Drop {', '.join(given)}.")
    from confseg_ros.training.checkpoint import export_checkpoint  # noqa: PLC0415

    return export_checkpoint(args.checkpoint, args.out)


def _describe(conversion: Conversion, classes: tuple[str, ...]) -> None:
    network, logits = conversion.network, conversion.logits
    (width, height), (count, rows, columns) = network.size, logits.shape
    taken, given = ("NHWC" if end.channels_last else "NCHW" for end in (network, logits))
    print(f"input     {network.input!r}, {width}x{height}, {taken}, {network.dtype}")
    print(f"pixels    {conversion.normalisation} (ONNX does not record this: check it)")
    print(f"logits    {logits.name!r}, {columns}x{rows}, {given}, {count} classes")
    for name, group in zip(classes, conversion.groups or (), strict=False):
        print(f"merged    {name}: {', '.join(map(str, group))}")
    _report(conversion.agreement)


def _report(agreement: Agreement) -> None:
    if agreement.non_finite < 1:
        print(f"verified  the source's labels, and its logits within {agreement.error:.0e}")
    if agreement.non_finite:
        print(
            f"warning: the network gives NaN or infinite logits at {agreement.non_finite:.2%} of "
            "the test pixels. The model rejects such pixels.",
            file=sys.stderr,
        )
