"""Labelled frames of generated streets: a whole ride, or single views."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from confseg_ros.arrays import Bytes, Size
from confseg_ros.camera import Camera, Mount, Tilt
from confseg_ros.scenes.ground import LENGTH
from confseg_ros.scenes.render import Pose, render
from confseg_ros.scenes.street import random_street

SPEED, RATE = 4.5, 30.0
"""A ride's metres and frames a second."""


def ride_pose(frame: int) -> Pose:
    """Give the pose of a bicycle that weaves gently along its lane."""
    x = frame * SPEED / RATE
    phase = math.tau * 4 * x / LENGTH
    return Pose(x, 0.3 * math.sin(phase), 0.06 * math.cos(phase), Tilt(0.03 * math.sin(phase)))


def ride(seed: int, *, frames: int, size: Size) -> Iterator[tuple[Bytes, Bytes]]:
    """Give image and labels of each frame of a ride, as `Camera.pinhole(size)` sees it."""
    street, camera = random_street(seed), Camera.pinhole(size)
    return (render(street, camera, ride_pose(frame)) for frame in range(frames))


def random_views(seed: int, size: Size) -> Iterator[tuple[Bytes, Bytes]]:
    """Give endless views of that seed's street, from many places, mounts and leans."""
    street, rng = random_street(seed), np.random.default_rng([seed, 1])
    while True:
        camera = Camera.pinhole(size, math.radians(rng.uniform(55, 100)))
        mount = Mount(height=rng.uniform(0.6, 1.5), pitch=rng.uniform(-0.03, 0.25))
        place = rng.uniform(0, LENGTH), rng.uniform(-1, 1), rng.normal(0, 0.2)
        yield render(street, camera, Pose(*place, Tilt(rng.normal(0, 0.14)), mount))


def random_view(seed: int, size: Size) -> tuple[Bytes, Bytes]:
    """Give the first of `random_views`."""
    return next(random_views(seed, size))
