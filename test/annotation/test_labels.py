import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from confseg_ros.annotation.labels import BACKGROUND, OBJECT, PATH, compose
from test.annotation.street import ROAD, VEHICLE, region, street


@pytest.mark.parametrize(
    ("rows", "columns", "expected"),
    [
        pytest.param((125, 180), (60, 178), PATH, id="road"),
        pytest.param((110, 180), (33, 60), PATH, id="pavement, by its colour"),
        pytest.param((110, 180), (184, 240), 255, id="gravel, somewhat alike"),
        pytest.param((90, 180), (0, 27), BACKGROUND, id="grass"),
        pytest.param((0, 80), (0, 240), BACKGROUND, id="sky, and a wall of the road's colour"),
        pytest.param((80, 120), (100, 140), OBJECT, id="car"),
    ],
)
def test_each_part_of_a_street_gets_its_label(rows, columns, expected):
    rgb, regions = street()
    assert set(compose(rgb, **regions)[region(rows, columns)]) == {expected}


def test_a_lane_marking_that_sam_left_out_is_path():
    rgb, regions = street()
    marking = region((130, 170), (80, 83))
    rgb[marking] = 255
    regions["ground"] = regions["ground"] & ~marking
    assert (compose(rgb, **regions)[marking] == PATH).all()


def test_road_colour_beyond_the_grass_is_not_path():
    rgb, regions = street()
    rgb[90:, :12] = rgb[170, 100]
    assert (compose(rgb, **regions)[90:, :12] == BACKGROUND).all()


def test_a_weak_detection_is_unsure_but_yields_to_a_sure_one():
    rgb, regions = street()
    regions["doubtful"] = region((100, 140), (120, 160))
    label = compose(rgb, **regions)
    assert (label[regions["doubtful"] & ~VEHICLE] == 255).all()
    assert (label[VEHICLE] == OBJECT).all()


@pytest.mark.parametrize("ground", [np.zeros_like(ROAD), np.ones_like(ROAD), ROAD[::-1]])
def test_without_believable_ground_only_objects_are_labelled(ground):
    rgb, regions = street()
    label = compose(rgb, **{**regions, "ground": ground})
    np.testing.assert_array_equal(label, np.where(VEHICLE, OBJECT, 255))


@given(st.integers(1, 40), st.integers(1, 40), st.data())
def test_no_detection_is_ever_path_or_background(height, width, data):
    rgb = data.draw(arrays(np.uint8, (height, width, 3)))
    objects, doubtful, ground = data.draw(arrays(bool, (3, height, width)))
    label = compose(rgb, objects=objects, doubtful=doubtful, ground=ground)
    np.testing.assert_array_equal(label == OBJECT, objects)
    assert (label[doubtful & ~objects] == 255).all()
