"""`confseg demo`, with the node and where there is no ROS."""

import re

import numpy as np
import pytest

from confseg_ros.cli import demo
from confseg_ros.io.drawing import panel
from confseg_ros.io.pictures import read_picture, write_picture
from confseg_ros.runtime.segmenter import Segmenter

STRIPES = np.uint8([[(230, 20, 20), (20, 230, 20), (20, 20, 230), (128, 128, 128)]])


@pytest.fixture(params=["node", "no ROS"])
def route(request, monkeypatch):
    """What the command should say of the way that the frames take."""
    if request.param == "node":
        pytest.importorskip("rclpy")
        return "Starting confseg_node"
    monkeypatch.setattr(demo, "has_ros", lambda: False)
    return "with no node and no DDS"


def test_a_users_ride_is_played_and_pictured(confseg, tmp_path, tiny_model, tiny_thresholds, route):
    rgb = STRIPES.repeat(240, 0).repeat(80, 1)
    (tmp_path / "ride").mkdir()
    for index in range(3):
        write_picture(tmp_path / f"ride/{index}.png", rgb)
    files = ["--model", tiny_model, "--thresholds", tiny_thresholds, "--backend", "cpu"]
    result = confseg("demo", tmp_path / "ride", "--out", tmp_path / "out", *files)
    assert result.status == 0, result.err
    assert route in result.out
    assert re.search(r"rate +[1-3] of 3 frames answered", result.out)
    masks = Segmenter(tiny_model, tiny_thresholds, "cpu")(rgb)
    assert f"rejected  {masks.reject.mean() / 255:.1%}" in result.out
    expected = panel(rgb, masks.label, masks.uncertainty, masks.reject)
    np.testing.assert_array_equal(read_picture(tmp_path / "out/masks.png"), expected)


def test_with_no_input_it_says_that_the_street_is_generated(confseg, tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "has_ros", lambda: False)
    result = confseg("demo", "--frames", 2, "--out", tmp_path, "--backend", "cpu")
    assert "Playing a generated street" in result.out
    assert read_picture(tmp_path / "masks.png").shape == (720, 1280, 3)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["--frames", 0], "at least one"), (["nowhere"], "nowhere"), (["--model", "no"], "no model")],
)
def test_a_mistake_is_one_message_and_leaves_nothing(confseg, tmp_path, arguments, words):
    result = confseg("demo", "--out", tmp_path / "out", *arguments)
    assert (result.status, result.out) == (1, "")
    assert words in result.err
    assert not (tmp_path / "out").exists()
