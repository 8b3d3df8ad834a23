"""Draft labels with a detector, SAM and HSV thresholds, or take a person's corrections back.

Run it again to resume. Drafts serve for training; calibration needs corrected labels.
"""

import argparse
import shlex
from pathlib import Path

from tqdm import tqdm

from confseg_ros.annotation import drafts
from confseg_ros.annotation.cvat import take_corrections
from confseg_ros.annotation.review import ARCHIVE, SHEETS, prepare_review
from confseg_ros.cli.inputs import add_source_arguments, report_problems
from confseg_ros.errors import ConfsegError
from confseg_ros.io.folders import listing
from confseg_ros.io.sources import open_source

# DETR gives most true boxes over 0.9, where YOLO spreads them down to 0.25.
_DETECTOR_CONFIDENCE, _YOLO_CONFIDENCE = 0.9, 0.5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the command's options."""
    add = parser.add_argument
    add("inputs", nargs="+", type=Path, metavar="INPUT", help="a folder, a video or a bag")
    add("--out", type=Path, required=True, help="folder for the dataset")
    boxes = parser.add_mutually_exclusive_group().add_argument
    boxes(
        "--detector",
        default="facebook/detr-resnet-50",
        help="a Hugging Face detector's name or folder (default: %(default)s)",
    )
    boxes("--boxes", type=Path, metavar="FOLDER", help="YOLO's text files, in place of a detector")
    boxes(
        "--corrected",
        type=Path,
        action="append",
        metavar="ZIP",
        help="CVAT's export of the drafts in INPUT: write them with its corrections",
    )
    add(
        "--sam", default="facebook/sam-vit-base", help="SAM's name or folder (default: %(default)s)"
    )
    add(
        "--objects",
        default="",
        metavar="A,B,C",
        help="the detector's names or ids for objects (default: people, vehicles and animals)",
    )
    add(
        "--confidence",
        type=float,
        help="the score that makes a box an object; down to half of it, the box is unsure "
        f"(default: {_DETECTOR_CONFIDENCE}, or {_YOLO_CONFIDENCE} with --boxes)",
    )
    add_source_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Label the frames or take the corrections. The status is non-zero if a frame was lost."""
    if args.corrected:
        return _take_corrections(args)
    settings = _settings(args)
    drafts.check_folder(args.out, settings)
    source = open_source(args.inputs, topic=args.topic, encoding=args.encoding, skip=[args.out])
    label = drafts.open_labeller(settings, source)
    with tqdm(source, total=source.count, unit="frame", disable=None) as frames:
        added = drafts.write_drafts(args.out, frames, label, settings)
    total = prepare_review(args.out)
    print(
        f"{args.out} holds {total} model-labelled frames, {added} of them new. Look through "
        f"{args.out / SHEETS}: green is path, red object, blue background, yellow unsure.\n"
        f"To correct them, import {args.out / ARCHIVE} into a new CVAT project as "
        '"Segmentation mask 1.1". Mend each frame, delete its `unsure` shapes, and export. Then:\n'
        f"  confseg annotate {shlex.quote(str(args.out))} --corrected EXPORT.zip --out checked"
    )
    return report_problems(source.findings)


def _settings(args: argparse.Namespace) -> drafts.Settings:
    default = _YOLO_CONFIDENCE if args.boxes else _DETECTOR_CONFIDENCE
    confidence = default if args.confidence is None else args.confidence
    if not 0 < confidence <= 1:
        raise ConfsegError(f"--confidence is {confidence}; give a number above 0, up to 1.")
    objects = sorted(filter(None, map(str.strip, args.objects.split(","))))
    boxes = str(args.boxes) if args.boxes else None
    return drafts.Settings(args.detector, boxes, args.sam, objects, confidence)


def _take_corrections(args: argparse.Namespace) -> int:
    root, *others = args.inputs
    if others or not (root / drafts.SETTINGS_FILE).is_file():
        raise ConfsegError("With --corrected, INPUT is the one folder that `annotate` wrote.")
    count, waiting = take_corrections(root, args.corrected, args.out)
    if waiting:
        print(
            f"Wrote {args.out}, with {count} frames corrected. It serves for training, and stays "
            f"model-labelled until the other {len(waiting)} are signed off:{listing(waiting)}"
        )
    else:
        print(f"Wrote {count} checked frames to {args.out}. Next, with --model for your own:")
        print(f"  confseg calibrate {shlex.quote(str(args.out))} --out thresholds.yaml")
    return 0
