"""Stream footage through a segmenter, and gather the report."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

from confseg_ros.arrays import Bytes
from confseg_ros.calibration.ladder import Ladder, build_ladder
from confseg_ros.calibration.paper import FINE_RUNGS
from confseg_ros.errors import ConfsegError
from confseg_ros.evaluation.figures import (
    Figures,
    add_labelled_figures,
    add_latency_timeline,
    latency,
    unlabelled_figures,
)
from confseg_ros.evaluation.footage import Footage
from confseg_ros.evaluation.gallery import picture
from confseg_ros.evaluation.measure import measure, sketch_frame
from confseg_ros.evaluation.totals import REASONS, Totals
from confseg_ros.evaluation.verdicts import Bounds, bounds_of
from confseg_ros.io.background import map_in_threads
from confseg_ros.io.dataset import Sample
from confseg_ros.io.frames import Frame
from confseg_ros.parallel.pool import Pool
from confseg_ros.runtime.certificate import doubts
from confseg_ros.runtime.refinement import Refinement
from confseg_ros.runtime.segmenter import Segmenter

FORMAT_VERSION = 1

MaskWriter = Callable[[int, str, Mapping[str, Bytes]], None]


@dataclass(frozen=True)
class Evaluation:
    """The content of report.json, and the views of each of its `worst_frames` by caption."""

    report: Figures
    pictures: list[dict[str, str]]


def evaluate(
    pool: Pool, footage: Footage, bounds: Bounds | None = None, write: MaskWriter | None = None
) -> Evaluation:
    """Evaluate the pool's segmenter, which needs `probabilities=True` for footage with labels.

    Args:
        pool: Where the frames are segmented and counted.
        footage: The frames.
        bounds: The claims to test; by default the certificate's.
        write: Is given each frame's stamp, coordinate frame and masks, in order.
    """
    segmenter = pool.segmenter
    bounds = bounds or bounds_of(segmenter.thresholds)
    run = _with_labels if footage.labels else _without_labels
    totals, figures = run(pool, footage, bounds, write)
    worst = totals.shortlist.chosen(REASONS)
    report = {
        "format": FORMAT_VERSION,
        "verdict": None,
        "partial": footage.findings.partial,
        "frames": len(totals.rides),
        "labelled_frames": len(totals.labelled),
        "labels": footage.labels,
        "inputs": [str(path) for path in footage.paths],
        "problems": footage.findings.problems,
        "cautions": _cautions(segmenter, footage, totals),
        **_setup(segmenter, totals),
        **figures,
        "worst_frames": [
            {
                "name": one.item.name,
                "frame": one.position,
                "stamp_ns": _header(one.item)[0],
                "reason": one.reason,
                "share": one.share,
            }
            for one in worst
        ],
    }
    pictures = map_in_threads(partial(picture, segmenter), (one.item for one in worst))
    return Evaluation(report, list(pictures))


def _without_labels(
    pool: Pool, footage: Footage, bounds: Bounds, write: MaskWriter | None
) -> tuple[Totals, Figures]:
    totals = _stream(pool, footage, bounds, None, write)
    figures = unlabelled_figures(totals, pool.segmenter.thresholds)
    add_latency_timeline(figures, totals)
    return totals, figures


def _with_labels(
    pool: Pool, footage: Footage, bounds: Bounds, write: MaskWriter | None
) -> tuple[Totals, Figures]:
    """Time only the design frames, so that the rest can be counted while others are segmented."""
    thresholds = pool.segmenter.thresholds
    design = pool.map(sketch_frame, footage.design, title="Sampling scores", timed=True)
    sketches, seconds = zip(*design, strict=True)
    ladder = build_ladder(sketches, len(thresholds.classes), Refinement(), FINE_RUNGS)
    totals = _stream(pool, footage, bounds, ladder, write)
    if not totals.predicted[:-1].any():
        raise ConfsegError(
            "Every pixel of the labels is ignored, so there is nothing to compare with. "
            "Check the masks, and --mapping."
        )
    figures = unlabelled_figures(totals, thresholds) | {"latency_ms": latency(seconds)}
    add_labelled_figures(figures, totals, thresholds, bounds, ladder)
    return totals, figures


def _stream(
    pool: Pool, footage: Footage, bounds: Bounds, ladder: Ladder | None, write: MaskWriter | None
) -> Totals:
    totals = Totals(pool.segmenter.model.info, bounds, footage.count)
    under_way: deque[Frame | Sample] = deque()

    def items() -> Iterator[Frame | Sample]:
        for item in footage.frames:
            under_way.append(item)
            yield item

    work = partial(measure, ladder=ladder, keep_masks=write is not None)
    timed = ladder is None
    for measured in pool.map(work, items(), total=footage.count, title="Evaluating", timed=timed):
        item = under_way.popleft()
        totals.add(item, measured)
        if write:
            write(*_header(item), measured.masks)
    return totals


def _header(item: Frame | Sample) -> tuple[int, str]:
    return (item.stamp_ns, item.frame_id) if isinstance(item, Frame) else (0, "")


def _setup(segmenter: Segmenter, totals: Totals) -> Figures:
    runtime = segmenter.backend.identity
    sizes = sorted(totals.sizes)
    reasons = (
        reason
        for size in sizes[:1] + sizes[-1:]
        for reason in doubts(segmenter.thresholds, runtime=runtime, size=size)
    )
    return {
        "model": {"name": segmenter.model_path.name, "sha256": segmenter.model.digest},
        "runtime": runtime,
        "image_size": "{}x{}".format(*sizes[0]) if len(sizes) == 1 else "mixed",
        "thresholds": {
            "sha256": segmenter.thresholds.digest,
            "temperature": segmenter.thresholds.temperature,
            "uncertified_because": list(dict.fromkeys(reasons)),
        },
    }


def _cautions(segmenter: Segmenter, footage: Footage, totals: Totals) -> list[str]:
    """Say why the labelled figures may look better than new footage would."""
    labelled, certificate = len(totals.labelled), segmenter.thresholds.certificate
    rides = len({totals.rides[position] for position in totals.labelled})
    found = []
    if trained_on := sum(totals.trained_on):
        found.append(
            f"The model was trained on {trained_on} of the {labelled} labelled frames, so the "
            "figures flatter it. A bound counts as held only if it holds on the others."
        )
    if certificate and (certificate.frames, certificate.rides) == (labelled, rides):
        found.append(
            "The thresholds were calibrated on just as many frames and rides. If these are the "
            "same ones, the verdict is no test of them."
        )
    if footage.labels not in {None, "checked"}:
        found.append(
            f"The labels are {footage.labels}: the figures measure agreement with them, not with "
            "the world."
        )
    return found
