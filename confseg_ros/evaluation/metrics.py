"""The paper's Tables 1 and 2, from histograms. A figure that has no pixels to rest on is None."""

from typing import SupportsFloat

import numpy as np

from confseg_ros.arrays import Doubles
from confseg_ros.calibration.counts import Counts
from confseg_ros.evaluation.histograms import BINS

ECE_BINS = 15
_CENTRES = (np.arange(BINS) + 0.5) / BINS


def share(part: SupportsFloat, whole: SupportsFloat) -> float | None:
    """Divide, or give None where there is nothing to divide by."""
    return float(part) / float(whole) if whole else None


def overlaps(confusion: Counts) -> Counts:
    """Each class's right, true and predicted pixels in three rows: all that Table 2 needs."""
    return np.array([confusion.diagonal(), confusion.sum(1), confusion.sum(0)])


def class_quality(overlaps: Counts, index: int) -> dict[str, float | None]:
    """One class against the rest (Table 2)."""
    (hits, true, predicted), pixels = overlaps[:, index], overlaps[1].sum()
    mistakes = true + predicted - 2 * hits
    return {
        "accuracy": share(pixels - mistakes, pixels),
        "iou": share(hits, hits + mistakes),
        "precision": share(hits, predicted),
        "recall": share(hits, true),
        "f1": share(2 * hits, true + predicted),
    }


def overall_quality(overlaps: Counts) -> dict[str, float | None]:
    """Pixel accuracy, and the means of IoU and recall over the classes that have them."""
    hits, true, predicted = overlaps
    union = true + predicted - hits
    iou, recall = hits / np.maximum(union, 1), hits / np.maximum(true, 1)
    return {
        "pixel_accuracy": share(hits.sum(), true.sum()),
        "mean_pixel_accuracy": share(recall.sum(), np.count_nonzero(true)),
        "mean_iou": share(iou.sum(), np.count_nonzero(union)),
        "fw_iou": share(iou @ true, true.sum()),
    }


def mean_score(histogram: Counts, top: float) -> float | None:
    """The mean of a score that was binned over 0..top."""
    return share(top * (histogram @ _CENTRES), histogram.sum())


def average_precision(probability: Counts) -> float | None:
    """The step-wise area under precision against recall, from [true, other] pixels by bin."""
    true, others = probability[:, ::-1]
    precision = true.cumsum() / np.maximum((true + others).cumsum(), 1)
    return share(precision @ true, true.sum())


def reliability(confidence: Counts) -> tuple[Counts, Doubles, Doubles]:
    """The pixels, mean confidence and accuracy of each occupied ECE bin."""
    fine = confidence.sum(0)
    pixels, claimed, right = (
        row.reshape(ECE_BINS, -1).sum(1) for row in (fine, fine * _CENTRES, confidence[0])
    )
    used = pixels > 0
    return pixels[used], claimed[used] / pixels[used], right[used] / pixels[used]


def expected_calibration_error(confidence: Counts) -> float | None:
    """The mean gap between confidence and accuracy, from [right, wrong] pixels by bin."""
    pixels, claimed, accuracy = reliability(confidence)
    return share(pixels @ np.abs(claimed - accuracy), pixels.sum())


def area_under_risk_coverage(confidence: Counts) -> float | None:
    """AURC: the mean risk as pixels are accepted one by one, the most confident first."""
    right, wrong = confidence[:, confidence.any(0)][:, ::-1].astype(np.float64)
    pixels = right + wrong
    earlier, earlier_wrong = pixels.cumsum() - pixels, wrong.cumsum() - wrong
    # With a bin's errors spread evenly through it, the risk's integral over the bin is closed.
    excess = earlier_wrong - earlier * wrong / pixels
    area = wrong + excess * np.log1p(pixels / np.maximum(earlier, 1))
    return share(area.sum(), pixels.sum())
