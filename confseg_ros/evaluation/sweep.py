"""The paper's Tables 3 and 4: what Eq. 14 would choose on this footage, for several alphas."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from confseg_ros.calibration.counts import ACCEPTED, EVERYTHING, WRONG, Counts
from confseg_ros.calibration.ladder import Ladder
from confseg_ros.calibration.paper import choose_levels
from confseg_ros.evaluation.metrics import share

ALPHAS = (0.01, 0.02, 0.05, 0.10)
_CURVE_POINTS = 50


def alpha_sweep(
    folds: Sequence[Counts], ladder: Ladder, classes: Sequence[str]
) -> list[dict[str, Any]]:
    """Choose thresholds on all folds and measure them there, and again on held-out folds.

    The first risk is within alpha by construction. The held-out one measures each fold under the
    thresholds that the others give, as the paper measures its test split; one fold has none.
    """
    total = np.sum(folds, axis=0)
    ids = np.arange(len(classes))
    rows = []
    for alpha in ALPHAS:
        levels = choose_levels(total, ladder, [alpha])
        thresholds = ladder.thresholds(levels, classes)
        held_out = np.zeros_like(total[:, 0])
        for fold in folds if len(folds) > 1 else ():
            held_out += fold[ids, choose_levels(total - fold, ladder, [alpha])]
        figures = {}
        for index, name in enumerate(classes):
            pixels, here = total[index, EVERYTHING, ACCEPTED], total[index, levels[index]]
            elsewhere = held_out[index]
            figures[name] = {
                "aleatoric_threshold": thresholds.aleatoric[index],
                "epistemic_threshold": thresholds.epistemic[index],
                "coverage": share(here[ACCEPTED], pixels),
                "risk": share(here[WRONG], here[ACCEPTED]),
                "rejected_pixels": int(pixels - here[ACCEPTED]),
                "held_out_coverage": share(elsewhere[ACCEPTED], pixels) if len(folds) > 1 else None,
                "held_out_risk": share(elsewhere[WRONG], elsewhere[ACCEPTED]),
            }
        rows.append({"alpha": alpha, "classes": figures})
    return rows


def risk_coverage(counts: Counts) -> list[tuple[float, float]]:
    """One class's (coverage, risk) as its thresholds loosen, from its [level, kind] counts."""
    rows = counts[::-1][:: max(1, len(counts) // _CURVE_POINTS)][::-1]
    return [
        (float(row[ACCEPTED] / counts[EVERYTHING, ACCEPTED]), float(row[WRONG] / row[ACCEPTED]))
        for row in rows
        if row[ACCEPTED]
    ]
