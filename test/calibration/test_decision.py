import re

import numpy as np
import pytest

from confseg_ros.calibration.decision import decide_certified
from confseg_ros.calibration.settings import Settings
from confseg_ros.calibration.split import Split
from confseg_ros.calibration.tally import Tally

DESIGN = 20


def frames(wrong, missed=(0, 0, 0, 0), count=420):
    """Equal frames, in which each of four levels adds 1,000 pixels, with 1,000 of obstacles."""
    steps = np.array([[0, 0, 0], *zip([1000] * 4, wrong, missed, strict=True), [0, 0, 0]])
    return Tally(np.tile(steps.cumsum(axis=0), (count, 3, 1, 1)), np.full(count, 1000))


def decide(*tallies, rides=20, max_miss=1.0, drivable=("path",)):
    classes = ("path", "object", "lawn")
    settings = Settings(
        classes, (0.05,) * 3, max_miss=max_miss, drivable=drivable, obstacles=("object",)
    )
    order = np.random.default_rng(0).permutation(len(tallies[0].counts) - DESIGN)
    split = Split(np.arange(DESIGN), DESIGN + order, order * rides // len(order))
    return decide_certified(tallies, split, settings, 0)


def test_the_loosest_safe_level_is_taken_with_its_figures():
    decision = decide(frames([0, 10, 50, 200]))
    assert decision.levels == (3,)
    assert (decision.coverage, decision.risk) == (0.75, 0.02)


def test_a_risk_just_under_alpha_is_not_enough():
    assert decide(frames([0, 10, 50, 136])).levels == (3,)


def test_design_frames_are_no_evidence():
    assert decide(frames([0] * 4, count=DESIGN + 50)).levels == (4,)
    assert decide(frames([0] * 4, count=DESIGN + 49)).levels == (0,)


def test_the_sequence_stops_at_its_first_failure():
    assert decide(frames([0, 110, 0, 0])).levels == (1,)


def test_the_miss_bound_tightens_the_drivable_class():
    tally = frames([0, 10, 50, 0], missed=[0, 10, 50, 0])
    assert decide(tally).levels == (4,)
    bounded = decide(tally, max_miss=0.05)
    assert (bounded.levels, bounded.miss) == ((2,), 0.01)


def test_drivable_classes_share_the_miss_bound():
    tally = frames([0] * 4, missed=[10, 20, 0, 0])
    assert decide(tally, max_miss=0.05).levels == (4,)
    assert decide(tally, max_miss=0.05, drivable=("path", "lawn")).levels == (1,)
    remark = decide(frames([0] * 4, [30, 0, 0, 0]), max_miss=0.05, drivable=("path", "lawn")).remark
    assert "--max-miss 0.075 is in reach" in remark


def test_a_level_must_pass_on_every_back_end():
    assert decide(frames([0, 0, 0, 0]), frames([0, 0, 500, 0])).levels == (2,)


def test_the_ride_check_backs_off_from_errors_that_one_ride_holds():
    tally = frames([1, 1, 1, 1])
    tally.counts[DESIGN : DESIGN + 20, :, 4:, 1] += 900
    assert decide(tally).levels == (3,)
    assert decide(tally, rides=400).levels == (4,)


def test_bins_are_loosened_from_the_safest_to_the_riskiest():
    bins = [frames(wrong).counts for wrong in ([0, 0, 0, 20], [50, 90, 900, 900], [900] * 4)]
    assert decide(Tally(np.concatenate(bins, axis=1), np.zeros(420))).levels == (4, 2, 0)


def one_bad_ride():
    tally = frames([0] * 4)
    tally.counts[DESIGN : DESIGN + 20, :, 1:, 1] = 10
    return tally


@pytest.mark.parametrize(
    ("tally", "remark"),
    [
        (Tally(0 * frames([0] * 4).counts, np.zeros(420)), "predicts it in none"),
        (frames([60] * 4), "risk is 6.00% at best.*--alpha 0.075 is in reach"),
        (frames([0] * 4, count=50), "Only 30 tested frames predict it.* needs 50"),
        (frames([47] * 4), "400 frames are too few"),
        (one_bad_ride(), "from ride to ride. Label more rides"),
        (frames([0] * 4, missed=[60, 0, 0, 0]), "miss rate is 6.00%.*--max-miss 0.075 is in reach"),
        (Tally(frames([0] * 4).counts, np.zeros(420)), "Only 0 tested frames hold object pixels"),
    ],
)
def test_an_abstention_says_why_and_what_would_help(tally, remark):
    decision = decide(tally, max_miss=0.05)
    assert decision.levels == (0,)
    assert re.search(remark, decision.remark)
