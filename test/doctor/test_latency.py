import time

import pytest

from confseg_ros import Segmenter
from confseg_ros.doctor.finding import Level
from confseg_ros.doctor.latency import judge_latency, measure_latency


@pytest.mark.parametrize(
    ("milliseconds", "level", "words"),
    [
        ([10] * 100, Level.OK, "10.0 ms (median)"),
        ([10], Level.OK, "1280x720"),
        ([3] * 50 + [6] * 50, Level.OK, "100 frames"),
        ([10] * 95 + [80] * 5, Level.WARNING, "dropped"),
        ([15] * 50 + [28] * 50, Level.WARNING, "from 15.0 to 28.0 ms"),
        ([20] * 75 + [40] * 25, Level.FAILED, "At 40.0 ms"),
        ([50] * 100, Level.FAILED, "nvpmodel"),
    ],
)
def test_the_verdict_at_30_hz(milliseconds, level, words):
    finding = judge_latency([value / 1000 for value in milliseconds], (1280, 720), rate=30)
    assert finding.level is level
    assert words in finding.text


def test_frames_come_no_faster_than_the_cameras(tiny_model, tiny_thresholds):
    segmenter, seen = Segmenter(tiny_model, tiny_thresholds, "cpu"), []

    def watched(rgb):
        seen.append((time.perf_counter(), rgb.shape))
        return segmenter(rgb)

    times = measure_latency(watched, (160, 90), rate=20, seconds=0.3)
    assert 1 <= len(times) <= 6
    assert {shape for _, shape in seen} == {(90, 160, 3)}
    assert seen[-1][0] - seen[0][0] >= (len(times) - 1) / 20
