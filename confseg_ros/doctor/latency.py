"""Whether the segmenter keeps up with the camera, and goes on doing so as the machine warms."""

import itertools
import math
import time
from collections.abc import Sequence

import numpy as np
from tqdm import trange

from confseg_ros.arrays import Size
from confseg_ros.doctor.finding import Finding, Level
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.scenes.ride import ride

_DISTINCT_FRAMES = 4
_SLOWING = 1.25


def measure_latency(
    segmenter: Segmenter, size: Size, *, rate: float, seconds: float
) -> list[float]:
    """Time each frame to its three masks, in seconds.

    Frames come at the camera's pace, since a GPU that idles between them lowers its clock.
    """
    frames = [rgb for rgb, _ in ride(0, frames=_DISTINCT_FRAMES, size=size)]
    segmenter(frames[0])
    times = []
    begun = time.perf_counter()
    steps = trange(
        math.ceil(rate * seconds), desc="Timing", unit="frame", disable=None, leave=False
    )
    for _, rgb in zip(steps, itertools.cycle(frames)):
        start = time.perf_counter()
        masks = segmenter(rgb)
        _ = masks.label, masks.uncertainty, masks.reject
        end = time.perf_counter()
        times.append(end - start)
        if end - begun > seconds:
            break
        time.sleep(max(0, start + 1 / rate - end))
    return times


def judge_latency(times: Sequence[float], size: Size, *, rate: float) -> Finding:
    """Fail a machine that ends up slower than the camera; warn of stalls and of slowing down."""
    milliseconds, period = 1000 * np.array(times), 1000 / rate
    median, worst = np.percentile(milliseconds, [50, 99])
    quarter = math.ceil(len(times) / 4)
    early, late = np.median(milliseconds[:quarter]), np.median(milliseconds[-quarter:])
    seen = (
        f"{len(times)} frames of {size[0]}x{size[1]}, due every {period:.1f} ms, took "
        f"{median:.1f} ms (median) and {worst:.1f} ms (99th percentile)."
    )
    if max(median, late) > period:
        return Finding(
            "Latency",
            Level.FAILED,
            f"{seen} At {max(median, late):.1f} ms a frame it does not keep up. Stop other "
            "programs, raise the power mode (`sudo nvpmodel`, `sudo jetson_clocks`), or use a "
            "smaller model or a lower rate.",
        )
    if worst > period:
        text = f"{seen} Some frames will be dropped. Stop other programs, or fix the clocks."
        return Finding("Latency", Level.WARNING, text)
    # Below half the period, a change of clock is the governor's choice and costs nothing.
    if late > max(_SLOWING * early, period / 2):
        text = f"{seen} It slowed from {early:.1f} to {late:.1f} ms. Check the cooling."
        return Finding("Latency", Level.WARNING, text)
    return Finding("Latency", Level.OK, seen)
