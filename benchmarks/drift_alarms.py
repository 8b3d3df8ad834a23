"""The drift monitor's false alarms and delays: python -m benchmarks.drift_alarms DATA."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, product
from pathlib import Path

import cv2
import numpy as np

from confseg_ros.arrays import Bytes, Doubles
from confseg_ros.camera import Camera
from confseg_ros.io.sources import open_source
from confseg_ros.navigation.drift import WINDOW, DriftMonitor, Reference, fit_reference, statistics
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.scenes.render import render
from confseg_ros.scenes.ride import ride_pose
from confseg_ros.scenes.street import random_street

RATE, CLIP = 30, 10
"""The monitor is fed at 30 Hz, each frame for a second. A fault begins half way through a clip."""

Ride = Sequence[Bytes]


def _noisy(picture: Doubles) -> Bytes:
    noise = np.random.default_rng(0).standard_normal(picture.shape, np.float32)
    return np.clip(picture + 2 * noise, 0, 255).astype(np.uint8)


def fog(rgb: Bytes) -> Bytes:
    """Let through 40% of the light at the bottom of the image, and 10% from its middle up."""
    clear = np.interp(np.arange(len(rgb)) / len(rgb), (0.5, 1), (0.1, 0.4))[:, None, None]
    return _noisy(rgb * clear + 190 * (1 - clear))


def darkness(rgb: Bytes) -> Bytes:
    """Dim it to 15%."""
    return _noisy(rgb * 0.15)


def covered(rgb: Bytes) -> Bytes:
    """Show the glow through a leaf on the lens, with the exposure made up again."""
    glow = cv2.resize(cv2.resize(rgb, (2, 2), interpolation=cv2.INTER_AREA), rgb.shape[1::-1])
    return _noisy(glow * 0.3 + (80, 75, 50))


def half_covered(rgb: Bytes) -> Bytes:
    """Cover the left half only."""
    return np.hstack([covered(rgb)[:, : rgb.shape[1] // 2], rgb[:, rgb.shape[1] // 2 :]])


def blurred(rgb: Bytes) -> Bytes:
    """Put it out of focus, by 1% of its width."""
    return cv2.GaussianBlur(rgb, (0, 0), rgb.shape[1] / 100)


FAULTS: tuple[Callable[[Bytes], Bytes], ...] = (fog, darkness, covered)
MILDER = (half_covered, blurred)


def measure(segmenter: Segmenter, frames: Iterable[Bytes]) -> Doubles:
    """Give each frame's statistics."""
    count = len(segmenter.classes)
    return np.array([statistics(rgb, segmenter(rgb).native, count) for rgb in frames])


def alarms(reference: Reference, classes: Sequence[str], ride: Doubles) -> Doubles:
    """Give the seconds at which a fresh monitor is in alarm."""
    monitor, times = DriftMonitor(reference, classes), []
    for tick, frame in enumerate(np.repeat(ride, RATE, axis=0)):
        monitor.update(frame, tick / RATE)
        times += [tick / RATE] * (monitor.reason is not None)
    return np.array(times)


def generated(seeds: range, seconds: int) -> list[Ride]:
    """Give one frame a second of rides on those streets."""
    camera, poses = Camera.pinhole((640, 360)), [ride_pose(30 * at) for at in range(seconds)]
    streets = map(random_street, seeds)
    return [[render(street, camera, pose)[0] for pose in poses] for street in streets]


def trials(data: Path) -> Iterator[tuple[str, list[Ride], list[Ride]]]:
    """Give each trial's name, reference rides and held-back rides."""

    def rides(*folders: str) -> list[Ride]:
        frames = (frame for folder in folders for frame in open_source(data / folder))
        return [[f.rgb for f in ride] for _, ride in groupby(frames, lambda frame: frame.ride)]

    def halves(whole: list[Ride]) -> tuple[list[Ride], list[Ride]]:
        return [r[: len(r) // 2] for r in whole], [r[len(r) // 2 :] for r in whole]

    camvid = rides("camvid/val/images", "camvid/test/images")
    yield "CamVid, later halves", *halves(camvid)
    yield "CamVid, train", camvid, rides("camvid/train/images")
    lums = rides("lums/plain/images")
    yield "LUMS, later half", *halves(lums)
    yield "LUMS against CamVid's reference", camvid, lums
    held_back = generated(range(5100, 5120), 20)
    yield "generated, 3 rides", generated(range(5000, 5003), 20), held_back


def main(data: Path) -> None:
    """Print a row for each trial."""
    segmenter, onset, faults = Segmenter(), CLIP // 2, FAULTS + MILDER
    print(segmenter.backend.identity)
    print(
        "trial | reference frames | held back | in alarm", *(f.__name__ for f in faults), sep=" | "
    )
    for name, known, held_back in trials(data):
        reference = fit_reference([measure(segmenter, ride) for ride in known])
        clean = [measure(segmenter, ride) for ride in held_back]
        false = [len(alarms(reference, segmenter.classes, ride)) / RATE for ride in clean]
        row = [name, sum(map(len, known)), f"{sum(map(len, clean))} s, {len(clean)} rides"]
        row.append(f"{sum(false):.0f} s, {np.count_nonzero(false)} rides")
        delays: dict[str, list[float]] = {fault.__name__: [] for fault in faults}
        for fault, (frames, usual) in product(faults, zip(held_back, clean, strict=True)):
            for at in range(onset, len(frames) - onset + 1, 3 * CLIP):
                spoilt = measure(segmenter, map(fault, frames[at : at + onset]))
                clip = np.concatenate([usual[at - int(WINDOW) : at], spoilt])
                since = alarms(reference, segmenter.classes, clip) - WINDOW
                if not (since < 0).any():  # An alarm that was on already shows nothing.
                    delays[fault.__name__].append(min(since[since >= 0], default=np.inf))
        for times in map(np.array, delays.values()):
            fired = times[np.isfinite(times)]
            slowest = f", at most {fired.max():.1f} s" if len(fired) else ""
            row.append(f"{len(fired)}/{len(times)}{slowest}")
        print(*row, sep=" | ", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
