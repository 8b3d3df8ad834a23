"""The lens models against OpenCV's, and the mount against what its angles are said to mean."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.scan_geometry import LENSES
from confseg_ros.camera import UPRIGHT, Camera, Mount, Tilt, pixel_rays

lenses = pytest.mark.parametrize("camera", LENSES.values(), ids=LENSES)


def opencv_pixels(camera, points):
    """Project N x 3 points of the optical frame with OpenCV."""
    (fx, fy), (cx, cy) = camera.focal, camera.centre
    matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1.0]])
    project = cv2.fisheye.projectPoints if camera.fisheye else cv2.projectPoints
    points = np.array(points, float)[:, None]
    distortion = np.array(camera.distortion or [0] * 5, float)
    return project(points, np.zeros(3), np.zeros(3), matrix, distortion)[0][:, 0]


@lenses
def test_projects_as_opencv_does(camera):
    x, y = np.random.default_rng(0).uniform(-0.9, 0.9, (2, 200)).astype(np.float32)
    expected = opencv_pixels(camera, np.stack([x, y, np.ones(200)], 1))
    assert np.stack(camera.project(x, y), 1) == pytest.approx(expected, abs=1e-3)


@lenses
def test_a_pixels_ray_leads_back_to_it(camera):
    x, y = (plane[::9, ::9] for plane in pixel_rays(camera))
    rows, columns = np.indices(x.shape) * 9
    known = np.isfinite(x)
    pixels = opencv_pixels(camera, np.stack([x[known], y[known], np.ones(known.sum())], 1))
    assert known.mean() > 0.98
    assert pixels == pytest.approx(np.stack([columns[known], rows[known]], 1), abs=0.02)


def test_pixels_past_where_the_model_turns_back_have_no_ray():
    x, _ = pixel_rays(Camera((200, 100), (100, 100), (100, 50), (-0.5, 0, 0, 0, 0)))
    # r - r^3 / 2 rises to 0.544.
    assert np.isfinite(x[50, 154])
    assert np.isnan(x[50, 155])


@given(st.integers(16, 4000), st.integers(16, 4000))
def test_scaling_keeps_the_images_corners(width, height):
    camera = LENSES["plumb bob"]
    corners = np.float32([[-0.5, 639.5], [-0.5, 359.5]])
    columns, rows = camera.scaled((width, height)).project(*camera.unproject(*corners))
    assert [*columns, *rows] == pytest.approx([-0.5, width - 0.5, -0.5, height - 0.5], abs=0.1)


def test_positive_pitch_looks_down_and_positive_yaw_left():
    assert Mount(1, pitch=0.5).placed(UPRIGHT)[0][:, 2] == pytest.approx([0.8776, 0, -0.4794], 1e-3)
    assert Mount(1, yaw=0.5).placed(UPRIGHT)[0][:, 2] == pytest.approx([0.8776, 0.4794, 0], 1e-3)


def test_leaning_right_takes_the_camera_right_and_down():
    axes, position = Mount(2, x=1).placed(Tilt(lean=np.radians(30)))
    assert position == pytest.approx([1, -1, np.sqrt(3)])
    assert axes[:, 0] == pytest.approx([0, -np.sqrt(3) / 2, -0.5])
