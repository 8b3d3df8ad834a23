"""Train an evidential segmenter on labelled rides, or fine-tune one.

The same command again resumes a run that was stopped. For several GPUs or machines, start it as
`accelerate launch -m confseg_ros train ...`.
"""

import argparse
import math
import shlex
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from confseg_ros.arrays import CLASSES
from confseg_ros.cli.inputs import add_dataset_arguments
from confseg_ros.cli.options import names, size
from confseg_ros.errors import ConfsegError
from confseg_ros.files import STARTER_MODEL
from confseg_ros.model.info import load_model
from confseg_ros.training.recipe import PRESETS, Recipe
from confseg_ros.training.split import HOLD_OUT, Split, open_split

if TYPE_CHECKING:
    from confseg_ros.training.run import Outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    add = parser.add_argument
    add("datasets", nargs="+", type=Path, metavar="DATASET", help="labelled rides")
    add("--out", type=Path, required=True, help="the run's folder")
    add("--classes", type=names, metavar="A,B,C", help=f"default: {','.join(CLASSES)}")

    add = parser.add_mutually_exclusive_group().add_argument
    add(
        "--network",
        default="compact",
        help=f"one of {', '.join(PRESETS)}, or a Hugging Face model's name or folder "
        "(default: compact)",
    )
    add("--init", help="fine-tune: `starter`, a run's folder, a checkpoint or a compact model file")

    add_dataset_arguments(parser)
    add = parser.add_argument_group("more data").add_argument
    add_datasets = partial(add, nargs="+", type=Path, default=[], metavar="DATASET")
    add_datasets("--validation", help="validate on these, and hold no ride out")
    add(
        "--hold-out",
        nargs=2,
        type=float,
        metavar=("VALIDATION", "CALIBRATION"),
        help="percentages of the frames to hold out, as whole rides "
        f"(default: {HOLD_OUT[0]:g} {HOLD_OUT[1]:g}, or none where the data comes split)",
    )
    add_datasets("--rough", help="datasets whose labels leave things out")
    add("--teacher", type=Path, help="a model file that completes the --rough labels")

    add = parser.add_argument_group("training (defaults: the preset's)").add_argument
    add("--weights", help="other pretrained weights for the preset: a name or a folder")
    add("--epochs", nargs=3, type=int, metavar=("CE", "FOCAL", "EVIDENTIAL"), help="of each stage")
    add("--size", type=size, metavar="WxH", help="the network's input")
    add("--crop", type=size, metavar="WxH", help="the part of it that one example shows")
    add("--batch-size", type=int, help="examples a step, in each process")
    add("--learning-rate", type=float, help="the backbone's, in the first stage")
    add("--frozen", type=float, metavar="SHARE", help="of the backbone, which never changes")
    add("--paste", metavar="CLASS", help="paste this class's instances into other frames")
    add("--seed", type=int, help="the same seed gives the same run")
    add(
        "--precision",
        choices=("auto", "fp32", "bf16", "fp16"),
        default="auto",
        help="mixed precision (default: the fastest that the device has)",
    )


def run(args: argparse.Namespace) -> int:
    """Train, and say what comes next."""
    if bool(args.rough) != bool(args.teacher):
        raise ConfsegError("--rough and --teacher go together: the teacher completes the labels.")
    if args.init and args.weights:
        raise ConfsegError("--init brings its own weights. Leave out --weights.")
    if args.out.is_file():
        raise ConfsegError(f"{args.out} is a file. Name a folder for the run.")
    from confseg_ros.training import loop, start  # noqa: PLC0415 - A vehicle has no torch.
    from confseg_ros.training.run import train  # noqa: PLC0415

    accelerator = loop.start_accelerator(args.precision)
    given = {field.name: getattr(args, field.name, None) for field in fields(Recipe)}
    choices = {name: value for name, value in given.items() if value is not None}
    if args.epochs:
        choices["epochs"] = tuple(args.epochs)
    if args.init:
        earlier = STARTER_MODEL if args.init == "starter" else Path(args.init)
        state = start.from_earlier(earlier, args.classes, choices)
    else:
        state = start.from_pretrained(args.network, args.classes, choices)
    teacher = load_model(args.teacher) if args.teacher else None
    split = open_split(
        args.datasets,
        state.info.classes,
        mapping=args.mapping,
        validation=args.validation,
        rough=args.rough,
        hold_out=args.hold_out,
        seed=state.recipe.seed,
    )
    accelerator.print(_describe(split))
    if outcome := train(accelerator, state, split, teacher, args.out):
        _report(outcome)
    return 0


def _describe(split: Split) -> str:
    sides = {
        "Training": [*split.train, *split.rough],
        "Validation": split.validation,
        "Calibration": split.calibration,
    }
    lines = []
    for side, samples in sides.items():
        rides = list(dict.fromkeys(sample.ride for sample in samples))
        listed = ", ".join(rides) if len(rides) < 5 else f"{len(rides)} rides"
        lines.append(f"{side}: {len(samples)} frames of {listed}" if rides else f"{side}: none")
    return "\n".join(lines)


def _report(outcome: "Outcome") -> None:
    if outcome.ious:
        ious = ", ".join(
            f"{name} absent" if math.isnan(iou) else f"{name} {iou:.3f}"
            for name, iou in outcome.ious.items()
        )
        print(f"Validation IoU: {ious}. Temperature: {outcome.temperature:.2f}.")
    dataset = shlex.quote(str(outcome.calibration or "DATASET"))
    model, thresholds = outcome.model, outcome.model.with_name("thresholds.yaml")
    advice = "" if outcome.calibration else ", with a DATASET of rides that it has not seen"
    print(f"The model is {model}. Next{advice}:")
    print(
        f"  confseg calibrate {dataset} --model {shlex.quote(str(model))} "
        f"--out {shlex.quote(str(thresholds))}"
    )
