"""The generated street: its labels are true, and its distances are the ones asked for."""

import math
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.scan_geometry import LENSES
from confseg_ros.camera import Camera, Mount, Tilt
from confseg_ros.scenes.ground import LENGTH
from confseg_ros.scenes.panels import BACKGROUND, OBJECT, PATH
from confseg_ros.scenes.render import Pose, render
from confseg_ros.scenes.ride import random_view, ride
from confseg_ros.scenes.street import random_street
from confseg_ros.scenes.traffic import car
from test.test_camera import opencv_pixels

SMALL = (160, 90)


@pytest.mark.parametrize("degrees", [0, 25])
@pytest.mark.parametrize("camera", LENSES.values(), ids=LENSES)
def test_a_car_stands_where_opencv_projects_it(camera, degrees):
    street = replace(random_street(0), things=(car(np.random.default_rng(0), 5, 0),))
    lean = math.radians(degrees)
    _, label = render(street, camera, Pose(tilt=Tilt(lean), mount=Mount(1.0)))

    def label_at(ahead):
        column, row = opencv_pixels(camera, [(0, 1, ahead)])[0]
        return label[round(row), round(column)]

    # The line on which the wheels run stays straight below a leaning camera, in its own frame.
    assert (label_at(4.9), label_at(5.1)) == (PATH, OBJECT)


def test_the_path_ends_at_the_pavements_edge():
    street = replace(random_street(3), things=(car(np.random.default_rng(0), -10, 0),))
    camera = Camera((200, 100), (100, 100), (100, 20))
    rgb, label = render(street, camera, Pose(mount=Mount(1.0)))
    ten_metres_ahead = np.flatnonzero(label[30] == PATH)
    assert (100 - ten_metres_ahead[[-1, 0]]) / 10 == pytest.approx(street.path, abs=0.11)
    assert (label[:20] == BACKGROUND).all()
    red, green, blue = rgb[30, ten_metres_ahead[0] - 3]
    assert green > max(red, blue)


def test_a_seed_gives_one_view_and_another_seed_another():
    first, again, other = (random_view(seed, SMALL) for seed in (1, 1, 2))
    assert np.array_equal(first[0], again[0])
    assert not np.array_equal(first[1], other[1])


def test_a_ride_moves_and_shows_every_class():
    frames = list(ride(0, frames=3, size=SMALL))
    assert [(rgb.shape, rgb.dtype) for rgb, _ in frames] == [((90, 160, 3), np.uint8)] * 3
    assert set(np.unique(frames[0][1])) == {PATH, OBJECT, BACKGROUND}
    assert not np.array_equal(frames[0][0], frames[1][0])


def test_the_street_has_no_end():
    street, camera = random_street(4), Camera.pinhole(SMALL)
    before, after = (render(street, camera, Pose(3 * LENGTH + x))[1] for x in (-0.01, 0.01))
    assert (before != after).mean() < 0.01


@pytest.mark.parametrize("seed", range(10))
def test_the_lane_is_clear(seed):
    assert all(thing.y[0] > 1.4 or thing.y[1] < -1.4 for thing in random_street(seed).things)
