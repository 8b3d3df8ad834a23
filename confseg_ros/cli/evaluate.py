"""Report on a dataset or on recorded rides: whether the error bound held, and where to look.

Writes report.html and report.json. The exit status is 1 if frames were lost, and 3 if a verdict
fails --fail-if-broken or --fail-unless-held.
"""

import argparse
from contextlib import closing, nullcontext
from pathlib import Path

from confseg_ros.cli.inputs import add_dataset_arguments, add_source_arguments, report_problems
from confseg_ros.cli.options import add_segmenter_arguments
from confseg_ros.cli.workers import add_worker_arguments, pool_from
from confseg_ros.errors import ConfsegError
from confseg_ros.evaluation.evaluate import evaluate
from confseg_ros.evaluation.footage import open_footage
from confseg_ros.evaluation.page import HTML, JSON, summarise, write_report
from confseg_ros.evaluation.verdicts import BROKEN, HELD, bounds_of
from confseg_ros.files import STARTER_MODEL, STARTER_THRESHOLDS, output_folder
from confseg_ros.io.bags.writer import mask_bag
from confseg_ros.model.info import Model, load_model
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.runtime.thresholds import Thresholds, read_thresholds

MCAP = "masks.mcap"
FAILED_VERDICT = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's options."""
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="datasets, or bags, videos, pictures")
    add("--out", type=Path, required=True, help=f"folder for {HTML} and {JSON}")
    add("--mcap", action="store_true", help=f"also write {MCAP}, for RViz or Foxglove")
    add_source_arguments(parser)
    labels = parser.add_mutually_exclusive_group().add_argument
    labels(
        "--labels",
        type=Path,
        metavar="DIR",
        help="true masks for some of the frames, named as `confseg segment` names its own",
    )
    labels("--label-topic", metavar="TOPIC", help="a bag's true masks, under the frames' stamps")
    add_dataset_arguments(parser)
    add_segmenter_arguments(parser)

    verdict = parser.add_argument_group("the verdict")
    verdict.add_argument(
        "--alpha",
        action="append",
        default=[],
        metavar="[CLASS=]SHARE",
        help="test this bound on the risk, of every class or of one (default: the certificate's)",
    )
    verdict.add_argument(
        "--max-miss",
        type=float,
        metavar="SHARE",
        help="test this bound on the miss rate (default: the certificate's)",
    )
    gate = verdict.add_mutually_exclusive_group().add_argument
    gate("--fail-if-broken", action="store_true", help="exit with 3 if a bound is broken")
    gate("--fail-unless-held", action="store_true", help="exit with 3 on too little data as well")
    add_worker_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Evaluate, write the report, and print its verdict."""
    model = load_model(args.model or STARTER_MODEL)
    thresholds = _thresholds(args.thresholds, model)
    bounds = bounds_of(thresholds, alpha=args.alpha, max_miss=args.max_miss)
    footage = open_footage(
        args.inputs,
        model.info.classes,
        mapping=args.mapping,
        topic=args.topic,
        encoding=args.encoding,
        label_folder=args.labels,
        label_topic=args.label_topic,
        skip=[args.out] if _holds_only_a_report(args.out) else [],
    )
    if args.fail_if_broken or args.fail_unless_held:
        # Or a team's CI would hold a check that cannot fail.
        if not footage.labels:
            raise ConfsegError("A verdict needs labels: give a dataset, --labels or --label-topic.")
        if not (any(bounds.alphas) or bounds.max_miss):
            raise ConfsegError("A verdict needs a bound: give calibrated --thresholds, or --alpha.")
    segmenter = Segmenter(
        model,
        thresholds,
        args.backend,
        precision=args.precision,
        probabilities=bool(footage.labels),
    )
    with (
        closing(segmenter),
        output_folder(args.out, HTML, JSON, MCAP) as staging,
        mask_bag(staging / MCAP) if args.mcap else nullcontext() as write,
        pool_from(args, segmenter) as pool,
    ):
        evaluation = evaluate(pool, footage, bounds, write)
        write_report(staging, evaluation)
    print(summarise(evaluation.report))
    print(f"Wrote {args.out / HTML}.")

    status, verdict = report_problems(footage.findings), evaluation.report["verdict"]
    failed = (args.fail_if_broken and verdict == BROKEN) or (
        args.fail_unless_held and verdict != HELD
    )
    return FAILED_VERDICT if failed else status


def _holds_only_a_report(folder: Path) -> bool:
    """Such a folder may lie among the rides, and its bag of masks is not one of them."""
    return {path.name for path in folder.glob("[!.]*")} <= {HTML, JSON, MCAP}


def _thresholds(path: Path | None, model: Model) -> Thresholds:
    """Let a model that has not been calibrated yet be measured with nothing rejected."""
    if path is None and model.path.resolve() != STARTER_MODEL.resolve():
        return Thresholds.accept_all(model.info.classes)
    return read_thresholds(path or STARTER_THRESHOLDS, model)
