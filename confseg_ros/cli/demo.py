"""Play a ride to the real node over DDS, print how it fared, and leave a picture of the masks."""

import argparse
import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from confseg_ros.arrays import MASKS, Bytes
from confseg_ros.cli.inputs import add_source_arguments, report_problems
from confseg_ros.cli.options import add_segmenter_arguments, segmenter_from
from confseg_ros.errors import ConfsegError
from confseg_ros.files import STARTER_MODEL, STARTER_THRESHOLDS, output_folder
from confseg_ros.io.background import read_ahead
from confseg_ros.io.drawing import panel
from confseg_ros.io.pictures import write_picture
from confseg_ros.io.sources import open_source
from confseg_ros.model.info import load_model
from confseg_ros.ros.loopback import private_network
from confseg_ros.ros.main import NO_ROS, has_ros
from confseg_ros.ros.tally import Tally
from confseg_ros.runtime.thresholds import read_thresholds
from confseg_ros.scenes.ride import RATE, ride

_PICTURE = "masks.png"
_STREET, _SIZE = 3, (640, 360)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument(
        "path",
        nargs="?",
        type=Path,
        metavar="PATH",
        help="your own pictures, video or bag (default: a generated street)",
    )
    parser.add_argument("--frames", type=int, default=150, help="the most to play (default: 150)")
    parser.add_argument(
        "--out", type=Path, default=Path("demo"), help=f"folder for {_PICTURE} (default: demo)"
    )
    add_source_arguments(parser)
    add_segmenter_arguments(parser)


def run(args: argparse.Namespace) -> int:
    """Play the ride, and picture its first frame."""
    if args.frames < 1:
        raise ConfsegError(f"--frames is {args.frames}. Play at least one.")
    args.model, args.thresholds = args.model or STARTER_MODEL, args.thresholds or STARTER_THRESHOLDS
    read_thresholds(args.thresholds, load_model(args.model))  # Refuse now, not in the node's log.
    source = args.path and open_source(
        args.path, topic=args.topic, encoding=args.encoding, skip=[args.out]
    )
    with output_folder(args.out, _PICTURE) as staging:
        frames: Iterator[Bytes]
        if source:
            played = min(source.count, args.frames)
            print(f"Playing {played} of the {source.count} frames of {args.path}.")
            frames = read_ahead(frame.rgb for frame in islice(source, args.frames))
        else:
            print("Playing a generated street ride. `confseg demo PATH` plays your own.")
            frames = iter([rgb for rgb, _ in ride(_STREET, frames=args.frames, size=_SIZE)])
        first = next(frames)
        play = _through_node if has_ros() else _through_segmenter
        masks, tally = play(args, first, chain([first], frames))
        write_picture(staging / _PICTURE, panel(first, *(masks[name] for name in MASKS)))
    _print_figures(tally)
    print(f"  picture   {args.out / _PICTURE}")
    return report_problems(source.findings) if source else 0


def _through_node(
    args: argparse.Namespace, first: Bytes, frames: Iterable[Bytes]
) -> tuple[dict[str, Bytes], Tally]:
    from confseg_ros.ros.messages import image_message  # noqa: PLC0415
    from confseg_ros.ros.trial import run_trial  # noqa: PLC0415

    settings = {"model": str(args.model), "backend": args.backend, "precision": args.precision}
    print("Starting confseg_node, in a DDS domain of its own on this machine.", flush=True)
    with private_network(), run_trial(args.thresholds, settings) as trial:
        masks = trial.ask(image_message(first))
        print(f"  back end  {trial.backend()}", flush=True)
        return masks, trial.play(map(image_message, frames), RATE)


def _through_segmenter(
    args: argparse.Namespace, first: Bytes, frames: Iterable[Bytes]
) -> tuple[dict[str, Bytes], Tally]:
    print(f"{NO_ROS}\nRunning the ride through Segmenter instead, with no node and no DDS.")
    segment, tally = segmenter_from(args), Tally()
    print(f"  back end  {segment.backend.identity} ({segment.backend_reason})", flush=True)

    def masks_of(rgb: Bytes) -> dict[str, Bytes]:
        masks = segment(rgb)
        return {name: getattr(masks, name) for name in MASKS}

    shown = masks_of(first)
    for rgb in frames:
        tally.sent, started = tally.sent + 1, time.monotonic()
        reject = masks_of(rgb)["reject"]
        tally.add(started, time.monotonic(), reject)
    return shown, tally


def _print_figures(tally: Tally) -> None:
    if not tally.latencies:
        raise ConfsegError(f"None of the {tally.sent} frames was answered in time.")
    median, worst = np.percentile(tally.latencies, (50, 99)) * 1000
    rate = f", {tally.rate:.1f} a second" if tally.stamps[1:] else ""
    print(f"  rate      {len(tally.stamps)} of {tally.sent} frames answered{rate}")
    print(f"  latency   {median:.1f} ms median, {worst:.1f} ms 99th percentile, to all three masks")
    print(f"  rejected  {np.mean(tally.rejected):.1%} of pixels")
