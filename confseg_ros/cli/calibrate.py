"""Choose class thresholds from labelled frames, so that accepted pixels are rarely wrong.

Use frames drawn at random from your own rides, which the model was not trained on.
"""

import argparse
from contextlib import ExitStack, closing
from pathlib import Path

from confseg_ros.calibration.calibrate import calibrate
from confseg_ros.calibration.output import check_destination, save
from confseg_ros.calibration.settings import (
    ALPHA,
    DRIVABLE,
    MAX_MISS,
    NO_BOUND,
    OBSTACLES,
    UNITS,
    Settings,
    parse_alphas,
)
from confseg_ros.calibration.summary import summarise
from confseg_ros.cli.inputs import add_dataset_arguments
from confseg_ros.cli.options import add_model_arguments
from confseg_ros.cli.workers import add_worker_arguments, pool_from
from confseg_ros.errors import ConfsegError
from confseg_ros.files import STARTER_MODEL
from confseg_ros.io.dataset import open_dataset
from confseg_ros.model.info import load_model
from confseg_ros.parallel.pool import Pool
from confseg_ros.runtime.agreement import witness_path
from confseg_ros.runtime.backend import PRECISIONS
from confseg_ros.runtime.certificate import CERTIFIED, OTHERS_FOOTAGE, OWN_FOOTAGE, PAPER
from confseg_ros.runtime.refinement import Refinement
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.runtime.thresholds import Thresholds


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    parser.add_argument("datasets", nargs="+", type=Path, metavar="DATASET", help="labelled frames")
    parser.add_argument("--out", type=Path, required=True, help="the thresholds file to write")
    add_dataset_arguments(parser)
    add_model_arguments(parser)
    parser.add_argument(
        "--also-precision",
        nargs="+",
        action="extend",
        default=[],
        choices=[name for name in PRECISIONS if name != "auto"],
        help="certify under these precisions too, so that this back end needs no check in any",
    )
    parser.add_argument(
        "--others-footage",
        action="store_true",
        help="the frames are not from the vehicle that will use the file, which must not trust it",
    )
    _add_promise_arguments(parser)
    _add_refinement_arguments(parser)
    add_worker_arguments(parser)


def _add_promise_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the promise").add_argument
    add(
        "--alpha",
        action="append",
        default=[],
        metavar="[CLASS=]SHARE",
        help="the share of accepted pixels that may be wrong, as in 0.05,path=0.02 "
        f"(default: {ALPHA})",
    )
    add(
        "--delta",
        type=float,
        default=Settings.delta,
        help="the chance, for each class, that the promise fails (default: %(default)s)",
    )
    add(
        "--unit",
        choices=UNITS,
        default=Settings.unit,
        help="what is taken as a random draw; ride is exact on new rides, and needs dozens of "
        "them (default: %(default)s)",
    )
    add(
        "--max-miss",
        type=float,
        metavar="SHARE",
        help="the share of true obstacle pixels that may be accepted as drivable; 1 lifts the "
        f"bound (default: {MAX_MISS})",
    )
    add("--drivable", metavar="A,B", help=f"classes to drive on (default: {DRIVABLE[0]})")
    add("--obstacles", metavar="A,B", help=f"classes not to miss (default: {OBSTACLES[0]})")
    add(
        "--method",
        choices=(CERTIFIED, PAPER),
        default=CERTIFIED,
        help="paper is Eq. 14, which promises nothing (default: %(default)s)",
    )
    add(
        "--min-support",
        type=int,
        default=Settings.min_support,
        metavar="PIXELS",
        help="under the paper's method, a smaller class takes the global threshold "
        "(default: %(default)s)",
    )


def _add_refinement_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the paper's Table 9 (all off by default)").add_argument
    add("--fit-temperature", action="store_true", help="scale the logits to fit the labels")
    add("--median", action="store_true", help="smooth the scores with a 3x3 median")
    add("--bins", action="store_true", help="separate thresholds for three bins of confidence")
    for option, metavar, meaning in (
        ("--opening", "SIDE", "accept rejected specks that a square of this side does not fit in"),
        ("--min-area", "PIXELS", "accept rejected regions smaller than this"),
        ("--label-cap", "K", "reject pixels with more than K classes likelier than chance"),
    ):
        add(option, type=int, default=0, metavar=metavar, help=meaning)


def run(args: argparse.Namespace) -> int:
    """Calibrate, print the result, and write it unless every class abstains."""
    model = load_model(args.model or STARTER_MODEL)
    settings = _settings(args, model.info.classes)
    check_destination(args.out)
    dataset = open_dataset(args.datasets, settings.classes, mapping=args.mapping)
    with ExitStack() as stack:
        pools: list[Pool] = []
        for precision in (args.precision, *args.also_precision):
            segmenter = Segmenter(
                model,
                Thresholds.accept_all(settings.classes),
                args.backend,
                precision=precision,
                probabilities=settings.fit_temperature or settings.refinement.needs_probability,
            )
            stack.enter_context(closing(segmenter))
            if all(pool.segmenter.backend.identity != segmenter.backend.identity for pool in pools):
                pools.append(stack.enter_context(pool_from(args, segmenter)))
        result = calibrate(pools, dataset, settings)

    print(summarise(result), end="\n\n", flush=True)
    if not any(any(decision.levels) for decision in result.decisions):
        raise ConfsegError("Every class abstains, so nothing was written. The reasons are above.")
    save(args.out, result)
    print(f"Wrote {args.out}.")
    if result.witness:
        print(
            f"Keep {witness_path(args.out).name} beside it: `confseg doctor` replays its frames to "
            "certify another back end."
        )
    return 0


def _settings(args: argparse.Namespace, classes: tuple[str, ...]) -> Settings:
    def named(option: str | None, default: tuple[str, ...]) -> tuple[str, ...]:
        if option is None:
            return tuple(name for name in default if name in classes)
        return tuple(dict.fromkeys(name.strip() for name in option.split(",")))

    drivable, obstacles = named(args.drivable, DRIVABLE), named(args.obstacles, OBSTACLES)
    max_miss = args.max_miss
    if args.method == PAPER:
        if max_miss not in {None, NO_BOUND} or args.also_precision or args.unit != Settings.unit:
            raise ConfsegError("--max-miss, --unit and --also-precision need --method certified.")
        max_miss = NO_BOUND
    elif args.min_support != Settings.min_support:
        raise ConfsegError("--min-support needs --method paper.")
    elif max_miss is None:
        wanted = (drivable and obstacles) or args.drivable or args.obstacles
        max_miss = MAX_MISS if wanted else NO_BOUND
    return Settings(
        classes,
        parse_alphas(args.alpha, classes),
        method=args.method,
        unit=args.unit,
        delta=args.delta,
        max_miss=max_miss,
        drivable=drivable,
        obstacles=obstacles,
        fit_temperature=args.fit_temperature,
        refinement=Refinement(args.median, args.bins, args.opening, args.min_area, args.label_cap),
        min_support=args.min_support,
        footage=OTHERS_FOOTAGE if args.others_footage else OWN_FOOTAGE,
    )
