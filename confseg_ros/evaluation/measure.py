"""The work on one frame, wherever it runs: segment it, and count."""

import time
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import Bytes, Size
from confseg_ros.calibration.counts import Counts, count
from confseg_ros.calibration.ladder import Ladder, Sketch, sketch
from confseg_ros.calibration.pixels import list_pixels
from confseg_ros.evaluation.footage import load
from confseg_ros.evaluation.histograms import score_histograms
from confseg_ros.io.dataset import Sample
from confseg_ros.io.drawing import overlay
from confseg_ros.io.fingerprint import fingerprint
from confseg_ros.io.frames import Frame
from confseg_ros.runtime.confusion import confusion
from confseg_ros.runtime.masks import Masks
from confseg_ros.runtime.refinement import Refinement
from confseg_ros.runtime.segmenter import Segmenter


@dataclass(frozen=True, eq=False)
class Labelled:
    """What only a frame with a label gives.

    Attributes:
        scores: See `score_histograms`.
        levels: Calibration's counts for every candidate threshold of the alpha sweep.
        fingerprint: To notice frames that the model was trained on.
    """

    scores: NDArray[np.int32]
    levels: Counts
    fingerprint: str


@dataclass(frozen=True, eq=False)
class Measurement:
    """One frame's counts.

    Attributes:
        size: The frame's.
        seconds: How long segmenting took, with any wait for a shared segmenter.
        uncertainty: The mean of the uncertainty mask, over 0..1.
        predicted: The `confusion` before rejection.
        published: The `confusion` of the published label.
        labelled: None for a frame without a label.
        masks: By topic name, if they were asked for.
    """

    size: Size
    seconds: float
    uncertainty: float
    predicted: Counts
    published: Counts
    labelled: Labelled | None
    masks: dict[str, Bytes]


def sketch_frame(segmenter: Segmenter, item: Frame | Sample) -> tuple[Sketch, float]:
    """Sample a design frame's scores, and give the seconds that segmenting took."""
    masks, seconds = _timed(segmenter, load(item).rgb)
    return sketch(masks.native, Refinement(), len(segmenter.classes)), seconds


def measure(
    segmenter: Segmenter, item: Frame | Sample, *, ladder: Ladder | None, keep_masks: bool
) -> Measurement:
    """Segment a frame under the segmenter's thresholds, and count its pixels."""
    frame, classes = load(item), len(segmenter.classes)
    masks, seconds = _timed(segmenter, frame.rgb)
    planes, pixels = masks.native, list_pixels(masks, frame.label)
    labelled = None
    if frame.label is not None and ladder:
        # The sweep tries other thresholds, so it starts from the mask before any rejection.
        unjudged = replace(planes, label=planes.predicted)
        labelled = Labelled(
            score_histograms(planes, pixels, classes),
            count(unjudged, pixels, ladder),
            fingerprint(frame.rgb),
        )
    return Measurement(
        masks.size,
        seconds,
        cv2.mean(planes.uncertainty)[0] / 255,
        confusion(pixels.truth, pixels.of(planes.predicted), classes, pixels.weights),
        confusion(pixels.truth, pixels.of(planes.label), classes, pixels.weights),
        labelled,
        _published(frame.rgb, masks) if keep_masks else {},
    )


def _timed(segmenter: Segmenter, rgb: Bytes) -> tuple[Masks, float]:
    started = time.perf_counter()
    return segmenter(rgb), time.perf_counter() - started


def _published(rgb: Bytes, masks: Masks) -> dict[str, Bytes]:
    return {
        "label": masks.label,
        "reject": masks.reject,
        "uncertainty": masks.uncertainty,
        "overlay": overlay(rgb, masks.label),
    }
