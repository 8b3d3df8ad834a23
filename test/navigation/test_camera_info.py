"""Calibrations as drivers really publish them."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from confseg_ros.camera import Camera, Mount
from confseg_ros.errors import ConfsegError
from confseg_ros.navigation.camera_info import camera_from_info
from confseg_ros.navigation.scan import Scanner
from test.test_camera import opencv_pixels

VGA = (640, 480)


def region(x=0, y=0, width=0, height=0):
    return SimpleNamespace(x_offset=x, y_offset=y, width=width, height=height)


def info(**changes):
    fields = {
        "width": 640,
        "height": 480,
        "distortion_model": "plumb_bob",
        "d": [-0.2, 0.05, 0.001, 0.002, 0.0],
        "k": np.array([500.0, 0, 319.5, 0, 510, 239.5, 0, 0, 1]),
        "p": np.array([450.0, 0, 322, 0, 0, 451, 241, 0, 0, 0, 1, 0]),
        "roi": region(),
    }
    return SimpleNamespace(**fields | changes)


def from_file(path):
    saved = yaml.safe_load(path.read_text())
    return info(
        width=saved["image_width"],
        height=saved["image_height"],
        distortion_model=saved["distortion_model"],
        d=saved["distortion_coefficients"]["data"],
        k=saved["camera_matrix"]["data"],
    )


def test_reads_k_and_d():
    expected = Camera(VGA, (500, 510), (319.5, 239.5), (-0.2, 0.05, 0.001, 0.002, 0.0))
    assert camera_from_info(info(), VGA) == expected


def test_a_rectified_image_is_described_by_p_alone():
    fisheye = info(distortion_model="equidistant", d=[0.1, 0, 0, 0])
    assert camera_from_info(fisheye, VGA, rectified=True) == Camera(VGA, (450, 451), (322, 241))


def test_a_resized_or_binned_image_scales_the_calibration():
    camera = camera_from_info(info(), (320, 240))
    assert (camera.focal, camera.centre) == ((250, 255), (159.5, 119.5))


def test_a_region_of_interest_moves_the_centre():
    camera = camera_from_info(info(roi=region(20, 120, 600, 300)), (600, 300))
    assert (camera.focal, camera.centre) == ((500, 510), (299.5, 119.5))


@pytest.mark.parametrize(("model", "d"), [("", []), ("plumb_bob", []), ("plumb_bob", [0.0] * 4)])
def test_a_simulators_ideal_camera_needs_no_coefficients(model, d):
    camera = camera_from_info(info(distortion_model=model, d=d), VGA)
    assert (camera.distortion, camera.fisheye) == ((), False)


def test_a_fisheye_with_zero_coefficients_is_still_a_fisheye():
    assert camera_from_info(info(distortion_model="equidistant", d=[0.0] * 4), VGA).fisheye


def test_the_unused_tail_of_a_rational_model_may_be_there():
    padded = info(distortion_model="rational_polynomial", d=[0.1] * 2 + [0.0] * 12)
    assert len(camera_from_info(padded, VGA).distortion) == 8


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"k": np.zeros(9), "d": [], "distortion_model": "", "width": 0}, "no calibration"),
        ({"k": np.zeros(9)}, "no calibration"),
        ({"k": np.full(9, math.nan)}, "no calibration"),
        ({"k": np.eye(3).ravel()}, "not made for that size"),
        ({"width": 1280, "height": 960}, "not made for that size"),
        ({"height": 400}, "640x400 and the images are 640x480"),
        ({"d": [-0.03, -0.02, 0.002, 0.001]}, "set distortion_model to equidistant"),
        ({"d": [0.1] * 8}, "takes 5 finite"),
        ({"d": [math.nan] * 5}, "takes 5 finite"),
        ({"distortion_model": "equidistant", "d": [0.1] * 5}, "takes 4 finite"),
        ({"distortion_model": "double_sphere"}, "'double_sphere'"),
        ({"d": [-3.0, 0, 0, 0, 0]}, "describes only"),
    ],
)
def test_refuses_what_would_give_wrong_ranges(changes, message):
    with pytest.raises(ConfsegError, match=message):
        camera_from_info(info(**changes), VGA)


@pytest.mark.parametrize(
    "name", ["usb_cam", "tier4", "strong_distortion", "fisheye_labelled_plumb_bob"]
)
def test_real_calibrations_give_true_ranges(shared_data, name):
    message = from_file(shared_data / "cameras" / f"{name}.yaml")
    size = (message.width, message.height)
    if "fisheye" in name:
        with pytest.raises(ConfsegError, match="equidistant"):
            camera_from_info(message, size)
        message.distortion_model = "equidistant"
    camera = camera_from_info(message, size)
    label = np.zeros(size[::-1], np.uint8)
    label[: math.ceil(opencv_pixels(camera, [(0, 1, 6)])[0, 1])] = 1
    scan = Scanner(camera, Mount(1.0), drivable=(0,))(label)
    assert scan.ranges[len(scan.ranges) // 2] == pytest.approx(6, rel=0.03)
