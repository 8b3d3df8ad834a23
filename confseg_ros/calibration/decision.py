"""From the counts to each class's level, or to the reason why it abstains."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from confseg_ros.calibration.betting import fewest_units
from confseg_ros.calibration.certified import Requirement, certify, passed_levels
from confseg_ros.calibration.counts import ACCEPTED, EVERYTHING, MISSED, WRONG, Counts
from confseg_ros.calibration.ladder import Ladder
from confseg_ros.calibration.paper import choose_levels
from confseg_ros.calibration.settings import NO_BOUND, Settings
from confseg_ros.calibration.split import Split
from confseg_ros.calibration.tally import Tally

_LOOSER_BOUNDS = (0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.5)


@dataclass(frozen=True)
class Decision:
    """One class's result. Its rates are pooled over the pixels of the tested frames.

    Attributes:
        levels: One for each confidence bin; all 0 if the class abstains.
        coverage: The accepted share of the pixels predicted as the class.
        risk: The wrong share of the accepted pixels.
        risk_limit: The ride check's upper limit for the risk, if it was made and saw an error.
        miss: The share of true obstacle pixels accepted as the class, if that was bounded.
        remark: Why the class abstains or borrows its threshold, and what would help.
    """

    levels: tuple[int, ...]
    coverage: float = 0.0
    risk: float = 0.0
    risk_limit: float | None = None
    miss: float | None = None
    remark: str = ""


def decide_certified(
    tallies: Sequence[Tally], split: Split, settings: Settings, class_id: int
) -> Decision:
    """Certify one class on every back end at once, and report the first one's figures."""
    by_bin = [each.counts[:, class_id :: len(settings.classes)] for each in tallies]
    path = _path_through_bins(by_bin[0][split.design].sum(axis=0))
    bounds_misses = (
        settings.max_miss != NO_BOUND and settings.classes[class_id] in settings.drivable
    )
    risks, misses = [], []
    for each, bins in zip(tallies, by_bin, strict=True):
        counts = bins[:, np.arange(bins.shape[1]), path].sum(axis=2)
        accepted, wrong = counts[..., ACCEPTED], counts[..., WRONG]
        risks.append(Requirement(wrong, accepted, settings.alphas[class_id], split))
        if bounds_misses:
            exposure = np.broadcast_to(each.obstacle_pixels[:, None], accepted.shape)
            # The drivable classes' misses add up, so each gets its share of the bound.
            share = settings.max_miss / len(settings.drivable)
            misses.append(Requirement(counts[..., MISSED], exposure, share, split))

    level = certify(risks + misses, settings.delta)
    levels = tuple(path[level].tolist())
    if not level:
        return Decision(levels, remark=_why_not(risks, misses, settings))
    predicted = by_bin[0][split.tested, :, EVERYTHING, ACCEPTED].sum()
    return Decision(
        levels,
        coverage=float(risks[0].exposure[split.tested, level].sum() / predicted),
        risk=risks[0].rate(level),
        risk_limit=risks[0].upper_limit(level, settings.delta) or None,
        miss=misses[0].rate(level) if misses else None,
    )


def decide_by_paper(tally: Tally, ladder: Ladder, settings: Settings) -> list[Decision]:
    """Apply the paper's rule to every class."""
    totals, count = tally.counts.sum(axis=0), len(settings.classes)
    chosen = choose_levels(totals, ladder, settings.alphas, settings.min_support)
    decisions = []
    for class_id in range(count):
        levels, bins = tuple(chosen[class_id::count]), totals[class_id::count]
        accepted, wrong, _ = bins[np.arange(len(bins)), levels].sum(axis=0).tolist()
        predicted = int(bins[:, EVERYTHING, ACCEPTED].sum())
        remark = ""
        if not any(levels):
            remark = "No threshold has an observed risk within alpha. Raise it, or fine-tune."
        elif predicted < settings.min_support:
            remark = f"It has only {predicted} pixels, so it takes the global threshold."
        coverage, risk = accepted / max(predicted, 1), wrong / max(accepted, 1)
        decisions.append(Decision(levels, coverage, risk, remark=remark))
    return decisions


def _path_through_bins(design: Counts) -> NDArray[np.int64]:
    """Merge the bins' ladders into one nested series: [level, bin] -> that bin's level.

    Each step loosens the bin that was the least risky on the design units. One bin gives 0, 1, ...
    """
    steps = design[:, 1:EVERYTHING]
    risk = np.maximum.accumulate(steps[..., WRONG] / np.maximum(steps[..., ACCEPTED], 1), axis=1)
    risk[steps[:, -1, ACCEPTED] == 0] = 1  # Nothing is known of an empty bin, so it goes last.
    loosened = np.argsort(risk, axis=None, kind="stable") // risk.shape[1]
    return np.pad(np.eye(len(design), dtype=np.int64)[loosened].cumsum(axis=0), [(1, 0), (0, 0)])


def _why_not(risks: list[Requirement], misses: list[Requirement], settings: Settings) -> str:
    delta, units = settings.delta, f"{settings.unit}s"
    if not risks[0].informative_units():
        return (
            f"The model predicts it in none of the tested frames. Label more {units} that show it."
        )
    if misses and certify(risks, delta):
        failed, others, option, shares = misses, risks, "--max-miss", len(settings.drivable)
        subject, rate = f"hold {' or '.join(settings.obstacles)} pixels", "miss rate"
    else:
        failed, others, option, shares = risks, misses, "--alpha", 1
        subject, rate = "predict it", "risk"

    first = failed[0]
    seen, needed = first.informative_units(), fewest_units(first.bound, delta)
    accepting = np.flatnonzero(risks[0].exposure[first.split.tested].any(axis=0))
    lowest = min(first.rate(level) for level in accepting.tolist())
    if lowest > first.bound:
        reason = f"Its {rate} is {lowest:.2%} at best, over the bound. Fine-tune the model."
    elif seen < needed:
        reason = (
            f"Only {seen} tested {units} {subject}, and {option} {first.bound * shares:g} needs "
            f"{needed} even if none has an error. Label more {units}."
        )
    elif passed_levels(failed + others, delta):
        reason = f"Its {rate} varies too much from ride to ride. Label more rides."
    else:
        reason = f"{seen} {units} are too few to show that its {rate} is in bounds. Label more."
    for bound in _LOOSER_BOUNDS:
        looser = [replace(each, bound=bound / shares) for each in failed]
        if looser[0].bound > first.bound and certify(looser + others, delta):
            return f"{reason} {option} {bound:g} is in reach."
    return reason
