"""The parts of the node that need no ROS: settings, trust, counts and the private network."""

import os
import threading
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from confseg_ros.errors import ConfsegError
from confseg_ros.files import CONFIG
from confseg_ros.ros.health import Health
from confseg_ros.ros.loopback import private_network
from confseg_ros.ros.settings import DECLARED, Settings, refuse_unknown, settings_from
from confseg_ros.ros.trust import Answer, Trust, blindness
from confseg_ros.ros.worker import Worker
from confseg_ros.runtime.masks import Planes
from confseg_ros.runtime.parameter_file import read_parameters


def test_the_shipped_file_holds_every_setting_at_its_default():
    shipped = read_parameters(CONFIG / "bike.yaml")
    assert shipped == {name: setting.default for name, setting in DECLARED.items()}
    assert settings_from(shipped, source="") == Settings()


def test_whole_numbers_serve_as_floats():
    settings = settings_from({"mount.height": 1, "scan.masked": (0, 0, 1, 1)}, source="")
    assert repr((settings.mount__height, settings.scan__masked)) == "(1.0, (0.0, 0.0, 1.0, 1.0))"


@pytest.mark.parametrize(
    ("name", "value"),
    [("mount.pitch", 5), ("mount.height", 110), ("bench", "false"), ("scan.masked", "bottom")],
)
def test_degrees_centimetres_and_words_are_refused_by_name(name, value):
    with pytest.raises(ConfsegError, match=f"mine.yaml: `{name}` is"):
        settings_from({name: value}, source="mine.yaml")


SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats() | st.text()


@given(st.sampled_from(sorted(DECLARED)), SCALARS | st.lists(SCALARS))
def test_any_value_is_taken_in_its_declared_type_or_refused(name, value):
    try:
        taken = asdict(settings_from({name: value}, source=""))[DECLARED[name].name]
    except ConfsegError as error:
        assert name in str(error)  # noqa: PT017
    else:
        assert type(taken) is type(DECLARED[name].default)


def test_only_our_names_and_ros_own_pass():
    refuse_unknown(["use_sim_time", "bench", "thresholds.a.b"], ["thresholds"], source="")
    with pytest.raises(ConfsegError, match="Did you mean `leans`"):
        refuse_unknown(["lean"], [], source="")


def feed(trust, now, **answer):
    trust.arrived = now
    trust.take(Answer(now, **answer))


def test_trust_lasts_one_timeout_past_the_last_frame():
    trust = Trust(0.25)
    assert list(trust.faults(0)) == ["camera"]
    feed(trust, 10)
    assert not trust.faults(10.24)
    assert list(trust.faults(10.26)) == ["camera"]
    trust.arrived = 10.26
    assert list(trust.faults(10.27)) == ["unanswered"]


def test_a_doubled_frame_is_no_freeze_but_a_stuck_picture_is():
    trust = Trust(0.25)
    feed(trust, 0)
    feed(trust, 0.1, repeated=True)
    assert not trust.faults(0.12)
    feed(trust, 0.2, repeated=True)
    assert list(trust.faults(0.26)) == ["frozen"]


@given(st.lists(st.tuples(st.floats(0, 5), st.floats(-1e9, 1e9), st.booleans(), st.booleans())))
def test_trust_needs_a_fresh_changed_sound_frame_and_one_restores_it(history):
    trust, now, changed = Trust(0.25), 0.0, -1.0
    for gap, lateness, repeated, blind in history:
        now += gap
        changed = changed if repeated else now
        feed(
            trust, now, lateness=lateness, repeated=repeated, faults={"blind": "-"} if blind else {}
        )
        sound = abs(lateness) <= 0.25 and not blind and now - changed <= 0.25
        assert (not trust.faults(now)) == sound
        assert trust.faults(now + 0.26)
    feed(trust, now + 1)
    assert not trust.faults(now + 1)


def test_a_noisy_black_picture_with_a_burnt_in_clock_is_blind_and_a_night_street_is_not():
    dark = np.random.default_rng(0).integers(0, 15, (720, 1280, 3), np.uint8)
    dark[:30, :300] = 255
    assert blindness(dark) == "the picture is black"
    assert blindness(255 - dark) == "the picture is white"
    dark[500:, 400:900] = 70
    assert blindness(dark) is None


def test_health_gives_rates_latencies_and_shares_of_the_recent_past():
    predicted, label = np.uint8([[0, 0, 0, 0, 1]]), np.uint8([[0, 0, 0, 255, 255]])
    health, planes = Health(), Planes(label, predicted, *[None] * 4)
    for index in range(201):
        health.frame_arrived(index / 20, displaced=bool(index % 2))
        if not index % 2:
            health.frame_answered(index / 20 - (0.09 if index == 180 else 0.01), index / 20, planes)
    values = health.values(10, ["a", "b", "c"])
    assert (values["input rate (Hz)"], values["output rate (Hz)"]) == ("20.0", "10.0")
    assert (values["latency p50 (ms)"], values["latency p99 (ms)"]) == ("10.0", "90.0")
    assert values["frames dropped"] == 100
    assert [values[f"rejected share of {name}"] for name in "abc"] == ["0.250", "1.000", "absent"]
    assert health.values(20, ["a"])["output rate (Hz)"] == "0.0"


def test_a_busy_worker_keeps_only_the_newest_item():
    done, busy, free = [], threading.Semaphore(0), threading.Event()

    def work(item):
        done.append(item)
        busy.release()
        free.wait()

    worker = Worker(work)
    worker.offer(0)
    assert busy.acquire(timeout=60)
    assert [worker.offer(item) for item in (1, 2, 3)] == [False, True, True]
    free.set()
    assert busy.acquire(timeout=60)
    assert worker.stop(60)
    assert done == [0, 3]


def test_private_networks_differ_and_close_the_ways_out(monkeypatch):
    monkeypatch.setenv("ROS_STATIC_PEERS", "robot")
    before = dict(os.environ)
    with private_network():
        first = os.environ["ROS_DOMAIN_ID"]
        assert "ROS_STATIC_PEERS" not in os.environ
        with open(os.environ["FASTDDS_DEFAULT_PROFILES_FILE"]) as profile:  # noqa: PTH123
            assert "<address>127.0.0.1</address>" in profile.read()
        with private_network():
            assert os.environ["ROS_DOMAIN_ID"] != first
    assert os.environ == before
