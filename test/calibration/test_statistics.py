import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from benchmarks.repeats import population, repeat
from confseg_ros.calibration.betting import fewest_units, losses, p_value
from confseg_ros.calibration.ladder import Ladder
from confseg_ros.calibration.paper import choose_levels, loosest_level
from confseg_ros.calibration.rides import ratio_interval, ride_groups
from confseg_ros.calibration.settings import Settings
from confseg_ros.calibration.split import design_units, split_units
from confseg_ros.runtime.refinement import Refinement


@pytest.fixture(scope="module")
def known():
    return population()


def test_the_population_is_as_described(known):
    everything, rides = known
    accepted, wrong, _ = everything.counts[:, :, -1].sum(axis=0).T
    np.testing.assert_allclose(wrong / accepted, [0.05, 0.15], atol=0.003)
    surest = everything.counts[:, 0, 100]
    assert np.mean(surest[:, 1] > 0.45 * surest[:, 0]) == 1 / 200
    assert len(set(rides)) == 50


@pytest.mark.parametrize(("class_id", "alpha"), [(0, 0.02), (1, 0.05)], ids=["large", "rare"])
def test_the_certified_bound_holds_where_the_papers_does_not(known, class_id, alpha):
    settings = Settings(("large", "rare"), (alpha, alpha), delta=0.1)
    records, best = repeat(known, settings, class_id, frames=1000, repeats=200)
    assert records["certified"].broken <= settings.delta
    assert records["paper"].broken >= 3 * settings.delta
    assert records["certified"].coverage >= (0.85, 0.7)[class_id] * best


@pytest.mark.parametrize("chance", [0.05, 0.2, 1.0], ids=["rare and total", "skewed", "steady"])
def test_betting_is_fooled_at_most_delta_of_the_time_when_the_risk_is_just_alpha(chance):
    random = np.random.default_rng(0)
    frames = random.binomial(100, (random.random((2000, 300)) < chance) * 0.05 / chance)
    p = np.array([p_value(losses(bad, 100, 0.05, 100), 0.05) for bad in frames])
    # The test is nearly tight on rare, total errors, so allow for this simulation's own noise.
    assert np.sum(p <= 0.1) <= stats.binom.ppf(0.99, len(p), 0.1)


@pytest.mark.parametrize(("alpha", "needed"), [(0.01, 255), (0.02, 127), (0.05, 50), (0.1, 25)])
def test_flawless_units_pass_from_the_stated_number_on(alpha, needed):
    assert fewest_units(alpha, 0.1) == needed
    assert p_value(np.full(needed, -alpha), alpha) <= 0.1
    assert p_value(np.full(needed - 1, -alpha), alpha) > 0.1
    assert (1 - alpha) ** needed <= 0.1  # No valid test could need fewer than this allows.


def test_a_large_frame_weighs_as_the_cap_and_a_small_one_by_its_size():
    loss = losses(np.array([1000, 0, 10, 0]), np.array([1000, 1000, 10, 0]), 0.1, 100)
    np.testing.assert_allclose(loss, [0.9, -0.1, 0.09, 0])


def test_the_ride_interval_covers_the_true_rate_about_as_often_as_it_says():
    random = np.random.default_rng(0)
    pixels = random.integers(10**5, 10**6, (1000, 30))
    wrong = random.binomial(pixels, random.gamma(4, 0.02 / 4, pixels.shape))
    low, high = np.array([ratio_interval(*r, 0.9) for r in zip(wrong, pixels, strict=True)]).T
    assert np.mean((low <= 0.02) & (high >= 0.02)) == pytest.approx(0.9, abs=0.03)


def test_no_errors_pass_the_ride_check_and_errors_in_a_single_ride_fail_it():
    pixels = np.full(6, 1000)
    assert ratio_interval(np.zeros(6, int), pixels, 0.9) == (0, 0)
    assert ratio_interval(np.array([0, 0, 1, 0, 0, 0]), pixels, 0.9) == (0, 1)


def test_rides_without_the_class_do_not_narrow_the_interval():
    bad, pixels = np.array([10, 30, 20]), np.full(3, 1000)
    padded = (np.pad(each, (0, 40)) for each in (bad, pixels))
    assert ratio_interval(*padded, 0.9) == ratio_interval(bad, pixels, 0.9)


@given(st.integers(1, 600), st.floats(0, 1), st.integers(0, 99))
def test_no_unit_that_shaped_the_ladder_is_tested(count, usable_share, seed):
    random = np.random.default_rng(seed)
    order, usable = random.permutation(count), np.flatnonzero(random.random(count) < usable_share)
    split = split_units(order, usable, [f"ride{unit // 10}" for unit in usable])
    assert not set(split.tested) & set(design_units(order))
    assert sorted([*split.design, *split.tested]) == usable.tolist()
    assert len(split.design) >= min(50, len(usable) // 5)
    in_time = np.argsort(split.tested)
    rides = [f"ride{unit // 10}" for unit in split.tested[in_time]]
    assert split.groups[in_time].tolist() == ride_groups(rides).tolist()


def test_few_rides_give_way_to_consecutive_blocks():
    assert ride_groups(list("abacde")).tolist() == [0, 1, 0, 2, 3, 4]
    assert ride_groups(["a"] * 15 + ["b"] * 5).tolist() == np.repeat(range(10), 2).tolist()


def test_eq_14_takes_the_loosest_level_even_past_a_bad_one():
    counts = np.array([[0, 0], [100, 20], [1000, 30], [2000, 200]])
    assert loosest_level(counts, 0.05) == 2
    assert loosest_level(counts, 0.01) == 0


def test_the_finite_sample_correction_refuses_a_handful_of_pixels():
    assert loosest_level(np.array([[0, 0], [18, 0]]), 0.05) == 0
    assert loosest_level(np.array([[0, 0], [19, 0]]), 0.05) == 1


@pytest.mark.parametrize(("min_support", "rare_level"), [(2000, 1), (100, 3)])
def test_a_class_under_the_minimum_support_takes_the_global_threshold(min_support, rare_level):
    rungs = np.float32([[[0.1, 0.2, 0.3], [0.15, 0.25, 0.3]]] * 2)
    large = [[0, 0], [5000, 0], [9000, 90], [10_000, 900], [10_000, 900]]
    rare = [[0, 0], [100, 0], [200, 0], [300, 0], [300, 0]]
    ladder = Ladder(rungs, rungs[:, 0], Refinement())
    levels = choose_levels(np.array([large, rare]), ladder, (0.05, 0.05), min_support)
    assert levels == [2, rare_level]
