"""From an evaluation's totals to the figures of report.json."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from confseg_ros.calibration.ladder import Ladder
from confseg_ros.calibration.rides import FEWEST_RIDES, ride_groups, ride_numbers
from confseg_ros.evaluation import histograms, metrics
from confseg_ros.evaluation.metrics import share
from confseg_ros.evaluation.sweep import alpha_sweep, risk_coverage
from confseg_ros.evaluation.totals import Totals
from confseg_ros.evaluation.verdicts import ABSTAINS, CONFIDENCE, Bounds, gravest, judge_unseen
from confseg_ros.runtime.thresholds import Thresholds

Figures: TypeAlias = dict[str, Any]

_TIMELINE_POINTS = 400
_DISTRIBUTION_BINS = 96


def unlabelled_figures(totals: Totals, thresholds: Thresholds) -> Figures:
    """The figures that need no labels, over every pixel of every frame."""
    rejected, uncertainty, _ = totals.course()
    predicted, accepted = totals.predicted.sum(0), totals.published.sum(0)
    rides = ride_numbers(totals.rides)
    frames = np.bincount(rides)
    stride = math.ceil(len(rides) / _TIMELINE_POINTS)
    starts = np.arange(0, len(rides), stride)
    lengths = np.diff(starts, append=len(rides))
    return {
        "rejected": share(accepted[-1], accepted.sum()),
        "mean_uncertainty": float(uncertainty.mean()),
        "classes": {
            name: {
                "aleatoric_threshold": thresholds.aleatoric[index],
                "epistemic_threshold": thresholds.epistemic[index],
                "area": share(predicted[index], predicted.sum()),
                "accepted": share(accepted[index], predicted[index]),
            }
            for index, name in enumerate(thresholds.classes)
        },
        "rides": {
            name: {
                "first_frame": first,
                "frames": count,
                "rejected": lost / count,
                "mean_uncertainty": sum_ / count,
            }
            for name, first, count, lost, sum_ in zip(
                dict.fromkeys(totals.rides),
                np.unique(rides, return_index=True)[1].tolist(),
                frames.tolist(),
                np.bincount(rides, rejected).tolist(),
                np.bincount(rides, uncertainty).tolist(),
                strict=True,
            )
        },
        "timeline": {
            "frames_per_point": stride,
            "frame": starts.tolist(),
            "rejected": (np.add.reduceat(rejected, starts) / lengths).tolist(),
            "most_rejected": np.maximum.reduceat(rejected, starts).tolist(),
            "uncertainty": (np.add.reduceat(uncertainty, starts) / lengths).tolist(),
        },
    }


def latency(seconds: Sequence[float]) -> Figures:
    """The spread of the frames' latency, in milliseconds."""
    points = (1000 * np.percentile(seconds, [50, 95, 99, 100])).tolist()
    return dict(zip(("median", "p95", "p99", "max"), points, strict=True))


def add_latency_timeline(figures: Figures, totals: Totals) -> None:
    """Add the latency, where every frame was timed."""
    seconds, timeline = totals.course()[-1], figures["timeline"]
    figures["latency_ms"] = latency(seconds)
    timeline["slowest_ms"] = np.maximum.reduceat(1000 * seconds, timeline["frame"]).tolist()


def add_labelled_figures(
    figures: Figures, totals: Totals, thresholds: Thresholds, bounds: Bounds, ladder: Ladder
) -> None:
    """Add the verdicts and the paper's Tables 1 to 4, over the labelled pixels."""
    _add_quality(figures, totals, thresholds.classes)
    _add_scores(figures, totals, thresholds.classes)
    _add_verdicts(figures, totals, thresholds, bounds)
    _add_course(figures, totals, thresholds.classes)
    folds = list(totals.folds.values())
    figures["alpha_sweep"] = alpha_sweep(folds, ladder, thresholds.classes)
    curves = map(risk_coverage, np.sum(folds, axis=0))
    figures["risk_coverage"] = dict(zip(thresholds.classes, curves, strict=True))


def _add_quality(figures: Figures, totals: Totals, classes: tuple[str, ...]) -> None:
    confusion, confidence = totals.predicted[:-1, :-1], totals.scores[histograms.CONFIDENCE]
    overlaps = metrics.overlaps(confusion)
    figures |= metrics.overall_quality(overlaps)
    figures["ece"] = metrics.expected_calibration_error(confidence)
    figures["aurc"] = metrics.area_under_risk_coverage(confidence)
    for index, name in enumerate(classes):
        figures["classes"][name] |= metrics.class_quality(overlaps, index)
        probability = totals.scores[histograms.FIRST_CLASS + index]
        figures["classes"][name]["ap"] = metrics.average_precision(probability)
    figures["confusion"] = confusion.tolist()
    columns = (column.tolist() for column in metrics.reliability(confidence))
    figures["reliability"] = dict(zip(("pixels", "confidence", "accuracy"), columns, strict=True))


def _add_scores(figures: Figures, totals: Totals, classes: tuple[str, ...]) -> None:
    means: Figures = {}
    figures["distributions"] = {}
    for score, row, top in (
        ("aleatoric", histograms.ALEATORIC, math.log(len(classes))),
        ("epistemic", histograms.EPISTEMIC, histograms.MAX_EPISTEMIC),
    ):
        right, wrong = totals.scores[row]
        means[score] = {
            "right": metrics.mean_score(right, top),
            "wrong": metrics.mean_score(wrong, top),
        }
        used = np.flatnonzero(right + wrong).max() + 1
        width = math.ceil(used / _DISTRIBUTION_BINS)
        starts = np.arange(0, used, width)
        figures["distributions"][score] = {
            "bin_width": top * width / histograms.BINS,
            "right": np.add.reduceat(right, starts).tolist(),
            "wrong": np.add.reduceat(wrong, starts).tolist(),
        }
    total = {  # Eq. 12
        side: mean and mean + means["epistemic"][side] for side, mean in means["aleatoric"].items()
    }
    figures["uncertainty"] = {"total": total, **means}


def _add_verdicts(figures: Figures, totals: Totals, thresholds: Thresholds, bounds: Bounds) -> None:
    """Add each class's coverage and risk (Eq. 16), the miss rate, and whether their bounds held."""
    rides = [totals.rides[position] for position in totals.labelled]
    bad, exposure = totals.claims()
    predicted = totals.predicted[:-1].sum(0)
    closed = (thresholds.table() < 0).reshape(2, -1, len(thresholds.classes))  # [score, bin, class]
    abstains = np.asarray(closed.any(0).all(0))
    for index, name in enumerate(thresholds.classes):
        accepted = int(exposure[index].sum())
        figures["classes"][name] |= {
            "coverage": accepted / max(1, int(predicted[index])),
            "risk": int(bad[index].sum()) / max(1, accepted),
            "rejected_pixels": int(predicted[index] - accepted),
            **judge_unseen(
                bad[index], exposure[index], rides, totals.trained_on, bounds.alphas[index]
            ),
        }
        if abstains[index]:
            reason = "The thresholds accept no pixel as this class."
            figures["classes"][name] |= {"verdict": ABSTAINS, "reason": reason}
    claims = list(figures["classes"].values())
    if bounds.drivable and bounds.obstacles:
        figures["miss"] = {
            "obstacles": bounds.obstacles,
            "drivable": bounds.drivable,
            "rate": share(bad[-1].sum(), exposure[-1].sum()),
            **judge_unseen(bad[-1], exposure[-1], rides, totals.trained_on, bounds.max_miss),
        }
        claims.append(figures["miss"])
    # Accepting nothing misses nothing, and that must not pass for a bound that held.
    figures["verdict"] = ABSTAINS if abstains.all() else gravest(c["verdict"] for c in claims)
    figures["intervals"] = {
        "confidence": CONFIDENCE,
        "over": "rides" if len(set(rides)) >= FEWEST_RIDES else "blocks",
        "units": int(ride_groups(rides).max()) + 1,
    }


def _add_course(figures: Figures, totals: Totals, classes: tuple[str, ...]) -> None:
    """Add the errors of each ride, and those along the timeline."""
    rides = [totals.rides[position] for position in totals.labelled]
    bad, exposure = totals.claims()
    numbers = ride_numbers(rides)
    ride_bad, ride_exposure = (
        np.array([np.bincount(numbers, row) for row in side]).T for side in (bad, exposure)
    )
    for number, ride in enumerate(dict.fromkeys(rides)):
        *risks, miss = map(share, ride_bad[number], ride_exposure[number])
        overlaps = totals.overlaps[ride]
        figures["rides"][ride] |= {
            **metrics.overall_quality(overlaps),
            "iou": {
                name: metrics.class_quality(overlaps, c)["iou"] for c, name in enumerate(classes)
            },
            "risk": dict(zip(classes, risks, strict=True)),
            "miss": miss,
        }
    stride = figures["timeline"]["frames_per_point"]
    points, length = np.array(totals.labelled) // stride, len(figures["timeline"]["frame"])
    wrong, accepted = (np.bincount(points, side[:-1].sum(0), length) for side in (bad, exposure))
    figures["timeline"]["risk"] = list(map(share, wrong, accepted))
