"""Free range from label masks whose truth is known."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.scan_geometry import LENSES, judge, solid_street
from confseg_ros.camera import Camera, Mount, Tilt
from confseg_ros.errors import ConfsegError
from confseg_ros.navigation.scan import Scanner
from confseg_ros.scenes.render import HANDLEBAR, Pose, render
from test.test_camera import opencv_pixels

# From 1 m up, row 100 + 400 / d shows the ground d metres ahead. The last row shows 1.54 m.
CAMERA, LEVEL = Camera((640, 360), (400, 400), (320, 100)), Mount(1.0)


def open_road():
    label = np.zeros((360, 640), np.uint8)
    label[:101] = 2
    return label


def scan_of(label, **options):
    return Scanner(CAMERA, LEVEL, **{"drivable": (0,), **options})(label)


def beam(scan, bearing=0.0):
    return scan.ranges[np.abs(scan.bearings - bearing).argmin()]


@pytest.mark.parametrize("degrees", [0, 25, -25])
@pytest.mark.parametrize("camera", LENSES.values(), ids=LENSES)
def test_is_within_three_percent_or_a_pixel_on_generated_streets(camera, degrees):
    street, tilt = solid_street(abs(degrees)), Tilt(math.radians(degrees))
    _, label = render(street, camera, Pose(tilt=tilt))
    scan = Scanner(camera, HANDLEBAR, drivable=(0,))(label, tilt)
    _, within = judge(scan, street, camera, tilt.lean)
    assert len(within) > 80
    assert within.all()


@given(
    camera=st.sampled_from(list(LENSES.values())),
    radius=st.floats(4, 10),
    place=st.tuples(st.floats(0.9, 1.5), st.floats(0, 0.5), st.floats(-0.2, 0.2)),
    turn=st.tuples(st.floats(-0.1, 0.1), st.floats(0, 0.2), st.floats(-3, 3)),
    tilt=st.builds(Tilt, st.floats(-0.2, 0.2), st.floats(-0.05, 0.05)),
)
def test_finds_a_round_wall_that_opencv_drew(camera, radius, place, turn, tilt):
    def turned(roll, pitch, yaw):
        x, y, z = (cv2.Rodrigues(row)[0] for row in np.diag([roll, pitch, yaw]).astype(float))
        return z @ y @ x

    around = turn[2] + np.linspace(-0.4, 0.4, 50)
    rim = np.stack([np.cos(around), np.sin(around), 0 * around], 1)
    ground = np.concatenate([radius * rim, 30 * rim[::-1]])
    body = ground @ turned(tilt.lean, tilt.pitch, 0) - (place[1], place[2], place[0])
    ahead, left, up = (body @ turned(*turn)).T
    outline = opencv_pixels(camera, np.stack([-left, -up, ahead], 1))
    # Drawn four times too large, as fillPoly takes in every pixel that the outline touches.
    label = np.zeros((1440, 2560), np.uint8)
    cv2.fillPoly(label, [np.int32(outline * 4 + 2)], 1)
    scan = Scanner(camera, Mount(*place, *turn), drivable=(0,))(label, tilt)
    assert scan.ranges[np.abs(scan.bearings - turn[2]) < 0.2] == pytest.approx(radius, rel=0.03)


def test_an_open_road_is_free_all_the_way():
    scan = scan_of(open_road())
    assert np.isposinf(scan.ranges[np.abs(scan.bearings) < 0.65]).all()
    assert not np.isfinite(scan.ranges).any()


@pytest.mark.parametrize("blocker", [1, 2, 255])
def test_only_accepted_path_is_free(blocker):
    label = open_road()
    label[:180] = blocker
    assert beam(scan_of(label)) == pytest.approx(5, rel=0.03)


def test_other_classes_can_be_drivable():
    label = open_road()
    label[:180] = 2
    assert beam(scan_of(label, drivable=(0, 2))) == math.inf


def test_left_in_the_image_is_a_positive_bearing():
    label = open_road()
    label[:180, :300] = 1
    scan = scan_of(label)
    assert (beam(scan, 0.3), beam(scan, -0.3)) == (pytest.approx(5.25, rel=0.03), math.inf)


@pytest.mark.parametrize("size", [(320, 180), (480, 352), (1920, 1080)])
def test_a_mask_of_any_size_gives_the_same_range(size):
    label = open_road()
    label[:180] = 1
    label = cv2.resize(label, size, interpolation=cv2.INTER_NEAREST_EXACT)
    assert beam(scan_of(label)) == pytest.approx(5, rel=0.03)


@given(st.lists(st.tuples(st.integers(11, 35), st.integers(0, 63), st.integers(1, 4)), max_size=40))
def test_stray_pixels_stop_nothing(strays):
    label = open_road()
    for row, column, size in strays:
        label[row * 10 :, column * 10 :][:size, :size] = 255
    assert not np.isfinite(scan_of(label).ranges).any()


def test_strays_are_dropped_inside_a_fisheyes_dark_ring_too():
    label = open_road()
    label[-3:] = label[:, :3] = label[:, -3:] = 2
    label[250:253, 319:322] = 255
    states = Scanner(CAMERA, LEVEL, drivable=(0,)).pixel_states(label)
    assert not states[110:350, 10:630].any()


@given(st.floats(2, 10), st.integers(20, 620))
def test_a_five_centimetre_pole_is_seen(ahead, column):
    label = open_road()
    across = 400 * 0.05 / ahead * (1 + ((column - 320) / 400) ** 2)
    label[: round(100 + 400 / ahead), column : column + math.ceil(across)] = 2
    scan = scan_of(label)
    assert np.nanmin(scan.ranges * np.cos(scan.bearings)) == pytest.approx(ahead, rel=0.04)


def test_a_low_post_that_touches_nothing_else_is_seen():
    label = open_road()
    label[164:180, 319:322] = 255
    assert beam(scan_of(label)) == pytest.approx(5, rel=0.03)


def test_a_hole_in_an_obstacle_does_not_eat_into_it():
    label = open_road()
    label[177:180, 300:340] = 1
    label[178, 320] = 0
    states = Scanner(CAMERA, LEVEL, drivable=(0,)).pixel_states(label)
    assert np.array_equal(states > 0, label > 0)


def test_the_masked_wheel_is_no_obstacle_but_what_lies_beyond_it_is():
    label, wheel = open_road(), (0.4, 0.75, 0.6, 1.0)
    label[270:, 256:384] = 1
    assert beam(scan_of(label)) < 2
    assert beam(scan_of(label, masked=wheel)) == math.inf
    label[:180] = 1
    assert beam(scan_of(label, masked=wheel)) == pytest.approx(5, rel=0.03)


def test_a_beam_that_is_seen_only_in_part_is_not_free():
    mirror = (0.0, 0.4, 0.3, 0.5)
    assert math.isnan(beam(scan_of(open_road(), masked=mirror), 0.5))
    leaning = Scanner(Camera.pinhole((640, 360)), LEVEL, drivable=(0,))(open_road() * 0, Tilt(0.45))
    assert math.isnan(beam(leaning, 0.55))
    assert beam(leaning, -0.45) == math.inf


def test_what_reaches_into_a_long_blind_zone_is_put_at_the_stop_range_if_it_is_in_the_way():
    # The ground shows from 5 m on.
    label, masked = open_road(), (0.0, 0.5, 1.0, 1.0)
    label[:170, 310:330] = 1
    assert beam(scan_of(label, masked=masked)) == pytest.approx(5.7, rel=0.03)
    label[:, 310:330] = label[:, 400:440] = 1
    scan = scan_of(label, masked=masked, stop_range=2.0)
    assert (beam(scan), beam(scan, -0.25)) == (2.0, pytest.approx(5.2, rel=0.03))


def test_a_lens_model_that_turns_back_puts_no_far_ground_in_the_image():
    camera = Camera((640, 360), (400, 400), (320, 100), (-0.3, 0, 0, 0, 0))
    label = open_road()
    label[:130] = 2
    scan = Scanner(camera, LEVEL, drivable=(0,), range_max=8)(label, Tilt(0, 0))
    assert not (scan.ranges < 5).any()


@pytest.mark.parametrize(
    "tilt", [Tilt(math.pi), Tilt(0, -1.0), Tilt(0, -0.35), Tilt(0.4, -0.3), Tilt(math.nan)]
)
def test_a_tilt_that_hides_the_way_is_an_error(tilt):
    with pytest.raises(ConfsegError, match="does not see the way"):
        Scanner(CAMERA, LEVEL, drivable=(0,))(open_road(), tilt)


@pytest.mark.parametrize(
    ("mount", "options", "message"),
    [
        (Mount(0), {}, "height is 0 m"),
        (Mount(math.nan), {}, "height is nan"),
        (Mount(110), {}, "height 110 m"),
        (Mount(1, pitch=0.7), {}, "pitch 40.1"),
        (Mount(1, pitch=-1), {}, "does not see the ground"),
        (Mount(1, pitch=math.nan), {}, "does not see the ground"),
        (LEVEL, {"range_max": 0}, "range 0 m"),
        (LEVEL, {"masked": (0, 0, 1, 1)}, "masked region"),
        (LEVEL, {"masked": (0.4, 0.45, 0.6, 0.55)}, "masked region"),
        (LEVEL, {"masked": (0, 300, 640, 360)}, "fractions"),
        (LEVEL, {"masked": (0, 0.8, 1)}, "fractions"),
    ],
)
def test_refuses_settings_that_cannot_work(mount, options, message):
    with pytest.raises(ConfsegError, match=message):
        Scanner(CAMERA, mount, drivable=(0,), **options)
