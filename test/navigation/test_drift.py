"""The drift monitor, on generated rides through the starter and on made-up statistics."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.drift_alarms import FAULTS, alarms, generated, measure
from confseg_ros.errors import ConfsegError
from confseg_ros.navigation.drift import DriftMonitor, Reference, fit_reference
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.runtime.thresholds import Thresholds
from test.networks import CLASSES

USUAL = np.array([4.5, 4.0, 3.0, 0.3, 0.2, 0.4, 0.1, 0.5])
DARK = USUAL - 2 * np.eye(8)[0]
REFERENCE = fit_reference([np.tile(USUAL, (20, 1))])


@pytest.fixture(scope="module")
def starter():
    return Segmenter(None, Thresholds.accept_all(CLASSES), "cpu", threads=1)


@pytest.fixture(scope="module")
def three_rides(starter):
    return fit_reference([measure(starter, ride) for ride in generated(range(6000, 6003), 10)])


def test_is_silent_on_other_streets(starter, three_rides):
    for ride in generated(range(6010, 6015), 6):
        assert len(alarms(three_rides, CLASSES, measure(starter, ride))) == 0


@pytest.mark.parametrize("fault", FAULTS)
def test_fires_within_five_seconds_and_lets_go_again(starter, three_rides, fault):
    (ride,) = generated(range(6020, 6021), 5)
    clean, spoilt = measure(starter, ride), measure(starter, map(fault, ride))
    times = alarms(three_rides, CLASSES, np.concatenate([clean, spoilt, clean]))
    assert 5 < times[0] < 10 < times[-1] < 14


def test_a_second_under_a_bridge_is_not_drift():
    assert len(alarms(REFERENCE, CLASSES, np.array([USUAL] * 4 + [DARK] + [USUAL] * 4))) == 0


@pytest.mark.parametrize("rate", [1, 5, 60])
def test_the_delay_is_in_seconds_whatever_the_frame_rate(rate):
    monitor = DriftMonitor(REFERENCE, CLASSES)
    for tick in range(8 * rate):
        assert monitor.reason is None or tick > 6.5 * rate
        monitor.update(USUAL if tick < 5 * rate else DARK, tick / rate)
    assert monitor.reason == "brightness is lower than in the calibration footage"


def test_frames_from_before_a_gap_are_forgotten():
    monitor = DriftMonitor(REFERENCE, CLASSES)
    monitor.update(DARK, 0)
    assert monitor.score > 1
    monitor.update(USUAL, 60)
    assert (monitor.score, monitor.reason) == (0, None)


def test_a_view_at_the_limit_does_not_flicker():
    monitor, reasons = DriftMonitor(REFERENCE, CLASSES), []
    for at, score in enumerate([0.95, 1.05, 0.95, 0.85]):
        monitor.update(USUAL + score * (REFERENCE.high - USUAL) * np.eye(8)[6], 10 * at)
        reasons.append(monitor.reason)
    assert [bool(reason) for reason in reasons] == [False, True, True, False]
    assert reasons[1].startswith("share of object is higher")


def test_a_dusk_ride_among_few_widens_the_limits_but_a_black_frame_does_not():
    day = np.tile(USUAL, (200, 1))
    assert fit_reference([day, day, np.tile(DARK, (5, 1))]).low[0] < DARK[0]
    assert fit_reference([np.vstack([USUAL * 0, day])]).low == REFERENCE.low


def test_with_enough_rides_a_new_one_passes_a_limit_at_most_one_time_in_twenty():
    rng, passed = np.random.default_rng(0), []
    for _ in range(60):
        # Rides differ with heavy tails, so that no margin round a few of them would do.
        rides = rng.standard_cauchy((69, 1, 8)) + rng.normal(0, 0.1, (69, 3, 8))
        reference = fit_reference(list(rides[:19]))
        passed.append((rides[19:].max(axis=1) > reference.high).mean())
    assert not reference.advisory
    assert fit_reference(list(rides[:18])).advisory
    assert 0.01 < np.mean(passed) <= 0.05


def test_too_few_frames_give_no_reference():
    assert fit_reference([np.tile(USUAL, (19, 1)), np.empty((0, 8))]) is None


@given(st.integers(1, 40), st.integers(0, 1000))
def test_a_reference_survives_its_parameters(rides, seed):
    reference = fit_reference(list(np.random.default_rng(seed).random((rides, 20, 8))))
    assert Reference.from_parameters(reference.to_parameters()) == reference


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "format 2"),
        ({"low": [0.0]}, "damaged"),
        ({"low": "none"}, "damaged"),
        ({"high": [float("nan")] * 8}, "damaged"),
        ({"rides": None}, "damaged"),
    ],
)
def test_a_newer_or_damaged_reference_is_refused(change, message):
    with pytest.raises(ConfsegError, match=message):
        Reference.from_parameters(REFERENCE.to_parameters() | change)


def test_a_reference_for_other_classes_is_refused():
    with pytest.raises(ConfsegError, match="2 classes"):
        DriftMonitor(REFERENCE, ("path", "other"))
