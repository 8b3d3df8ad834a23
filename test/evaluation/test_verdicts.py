import numpy as np
import pytest

from confseg_ros.evaluation.verdicts import judge, judge_unseen
from test.evaluation.footage import bands, write_dataset


def verdict(ride_rates, frames=20, bound=0.05):
    bad = np.repeat(np.multiply(ride_rates, 10_000), frames).astype(int)
    groups = np.arange(len(ride_rates)).repeat(frames)
    return judge(bad, np.full(len(bad), 10_000), groups, bound)


@pytest.mark.parametrize(
    ("rates", "frames", "expected", "reason"),
    [
        ([0.02, 0.03, 0.02, 0.01, 0.03], 20, "held", "within"),
        ([0, 0, 0, 0, 0], 20, "held", "within"),
        ([0, 0, 0, 0, 0], 2, "too little data", "there are 10"),
        ([0.08, 0.1, 0.09, 0.12, 0.08], 2, "broken", "above"),
        ([0.01, 0.01, 0.01, 0.01, 0.15], 2000, "too little data", "reaches past"),
        ([0.01, 0.01, 0.01, 0.01, 0.30], 2000, "too little data", "Above the bound here"),
        ([0, 0, 0, 0, 0.01], 2000, "too little data", "one ride or block"),
    ],
)
def test_the_verdict_weighs_rides_and_not_pixels(rates, frames, expected, reason):
    found = verdict(rates, frames)
    assert found["verdict"] == expected
    assert reason in found["reason"]


def test_a_true_risk_at_the_bound_is_seldom_called_either_way():
    random = np.random.default_rng(0)
    found = [verdict(random.gamma(6, 0.05 / 6, 12))["verdict"] for _ in range(1000)]
    assert 20 < found.count("held") < 90
    assert 20 < found.count("broken") < 90


@pytest.mark.parametrize(
    ("unseen_bad", "unseen", "expected"),
    [(100, 100, "held"), (100, 0, "too little data"), (900, 100, "broken")],
)
def test_training_frames_cannot_make_a_bound_hold(unseen_bad, unseen, expected):
    seen = np.arange(1000) >= unseen
    bad, exposure = np.where(seen, 10, unseen_bad), np.full(1000, 10_000)
    rides = [f"ride{n % 5}" for n in range(1000)]
    assert judge_unseen(bad, exposure, rides, [False] * 1000, 0.05)["verdict"] == "held"
    assert judge_unseen(bad, exposure, rides, seen.tolist(), 0.05)["verdict"] == expected


def test_thresholds_that_accept_nothing_do_not_pass_for_held(evaluate, tiny_thresholds, tmp_path):
    closed = tmp_path / "closed.yaml"
    closed.write_text(tiny_thresholds.read_text().replace("0.5", "-1.0"))
    root = write_dataset(tmp_path / "data", [bands()] * 8)
    result = evaluate(root, "--max-miss", 0.5, "--fail-unless-held", thresholds=closed)
    assert result.report["miss"]["verdict"] == "held"
    assert (result.status, result.report["verdict"]) == (3, "abstains")


def test_the_headline_does_not_hide_a_rate_above_its_bound(evaluate, tmp_path):
    root = write_dataset(tmp_path / "data", [bands(1)] * 4 + [bands(900)], rides=5)
    result = evaluate(root, "--alpha", "path=0.05")
    assert result.out.startswith("Above the bound, with too little data to be sure: path.")
    assert result.report["classes"]["object"]["verdict"] == "no bound"


@pytest.mark.parametrize(
    ("missed", "frames", "expected", "statuses"),
    [(10, 50, "held", (0, 0)), (10, 10, "too little data", (0, 3)), (200, 10, "broken", (3, 3))],
)
def test_a_team_can_fail_its_build_on_the_verdict(
    evaluate, tmp_path, missed, frames, expected, statuses
):
    root = write_dataset(tmp_path / "data", (bands(missed + n % 7) for n in range(frames)), rides=5)
    options = (root, "--alpha", 0.05, "--max-miss", 0.05)
    assert evaluate(*options, "--fail-if-broken").status == statuses[0]
    result = evaluate(*options, "--fail-unless-held")
    assert result.status == statuses[1]
    report = result.report
    assert report["verdict"] == report["classes"]["path"]["verdict"] == expected
    assert report["miss"]["verdict"] == expected
    assert expected in result.out
    low, high = report["classes"]["path"]["interval"]
    assert low < report["classes"]["path"]["risk"] < high
    assert report["intervals"] == {"confidence": 0.9, "over": "rides", "units": 5}


def test_a_broken_miss_bound_alone_breaks_the_verdict(evaluate, tmp_path):
    root = write_dataset(tmp_path / "data", [bands(200)] * 6)
    result = evaluate(root, "--alpha", 0.5, "--max-miss", 0.05)
    assert result.status == 0
    assert result.report["miss"]["rate"] == pytest.approx(200 / 1224)
    assert result.out.startswith("Error bound broken: object taken for path")
    assert "say nothing of other rides" in result.html


def test_a_check_that_could_not_fail_is_refused(evaluate, tmp_path):
    root = write_dataset(tmp_path / "data", [bands()])
    assert "needs a bound" in evaluate(root, "--fail-if-broken").err
    result = evaluate(root / "images", "--alpha", 0.05, "--fail-if-broken")
    assert "needs labels" in result.err
    assert (result.status, result.report) == (1, None)


@pytest.mark.parametrize("option", ["--alpha=5", "--alpha=kerb=0.1", "--max-miss=nan"])
def test_a_senseless_bound_is_refused(evaluate, tmp_path, option):
    result = evaluate(write_dataset(tmp_path / "data", [bands()]), option)
    assert result.status == 1
    assert option.split("=")[0] in result.err


def test_the_certificates_bounds_are_tested_and_its_own_frames_noticed(
    confseg, evaluate, tiny_model, tmp_path
):
    root = write_dataset(tmp_path / "data", (bands(n % 9, seed=n) for n in range(60)), rides=6)
    path = tmp_path / "calibrated.yaml"
    promise = ("--alpha", "0.2,object=0.001", "--max-miss", 0.3, "--precision", "fp32")
    assert confseg("calibrate", root, "--model", tiny_model, *promise, "--out", path).status == 0
    report = evaluate(root, thresholds=path).report
    assert [row["bound"] for row in report["classes"].values()] == [0.2, 0.001, 0.2]
    assert [row["verdict"] for row in report["classes"].values()] == ["held", "abstains", "held"]
    assert (report["miss"]["bound"], report["verdict"]) == (0.3, "held")
    assert "no test of them" in report["cautions"][0]

    result = evaluate(root, "--alpha", "path=0.1", thresholds=path)
    assert [row["bound"] for row in result.report["classes"].values()] == [0.1, 0.001, 0.2]
    assert result.out.startswith("Every bound held, but nothing is accepted as object.")
