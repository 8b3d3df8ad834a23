"""The cloud that goes with a label mask."""

from dataclasses import replace

import numpy as np
import pytest

from confseg_ros.camera import Mount, Tilt
from confseg_ros.navigation.points import ground_points
from confseg_ros.navigation.scan import Scanner
from test.navigation.test_scan import CAMERA, LEVEL, open_road

SCANNER = Scanner(CAMERA, LEVEL, drivable=(0,), masked=(0.0, 0.9, 0.1, 1.0))


def test_path_pixels_lie_on_the_ground_in_the_optical_frame():
    points = ground_points(SCANNER, open_road())
    assert (points.shape, points.dtype) == ((360, 640, 3), np.float32)
    assert points[180, 400] == pytest.approx([1, 1, 5], rel=1e-5)


def test_a_leaning_cameras_points_still_lie_on_the_ground():
    x, y, _ = ground_points(SCANNER, open_road(), Tilt(0.4))[250, 100:600].T
    assert x * np.sin(0.4) + y * np.cos(0.4) == pytest.approx(np.cos(0.4), rel=1e-4)


def test_only_an_obstacles_foot_has_points():
    label = open_road()
    label[:200, 300:340] = 1
    depth = ground_points(SCANNER, label)[:200, 320, 2]
    assert depth[-1] == pytest.approx(4, rel=0.02)
    assert np.nanmax(depth) < 4.6


def test_a_camera_on_its_side_finds_the_same_foot():
    label = open_road()
    label[:200, 300:340] = 1
    camera = replace(CAMERA, size=(360, 640), centre=(100, 319))
    rolled = Scanner(camera, Mount(1.0, roll=np.pi / 2), drivable=(0,))
    depth = ground_points(rolled, np.rot90(label).copy())[319, :200, 2]
    assert depth[-1] == pytest.approx(4, rel=0.02)
    assert np.nanmax(depth) < 4.6


def test_sky_far_ground_strays_and_the_masked_region_have_none():
    label = open_road()
    label[250, 320] = 255
    points = ground_points(SCANNER, label)
    assert np.isnan(points[[50, 125, 250, 350], [320, 320, 320, 10]]).all()
