"""The shipped Nav2 settings fit the scan, the stop scan and the starter's classes."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from confseg_ros.camera import Camera
from confseg_ros.navigation.labels import label_names
from confseg_ros.navigation.scan import Scanner
from confseg_ros.navigation.stop import RANGE_MAX, STOP_RANGE, stop_scan
from confseg_ros.scenes.render import HANDLEBAR
from test.networks import CLASSES

NAV2 = Path(__file__).parents[2] / "config" / "nav2"


def settings(name):
    (tree,) = yaml.safe_load((NAV2 / f"{name}.yaml").read_text()).values()
    return tree.get("local_costmap", tree)["ros__parameters"]


def intrudes(scan, zone):
    """Say if a scan sets off a rectangular zone, by the Collision Monitor's rule."""
    corners = np.reshape(yaml.safe_load(str(zone["points"])), (-1, 2))
    ranges = np.array(scan.ranges)
    bearings = scan.angle_min + scan.angle_increment * np.arange(len(ranges))
    valid = (ranges >= scan.range_min) & (ranges <= scan.range_max)
    points = (ranges[valid] * [np.cos(bearings[valid]), np.sin(bearings[valid])]).T
    inside = ((points > corners.min(0)) & (points < corners.max(0))).all(1).sum()
    return inside >= zone["min_points"] if "min_points" in zone else inside > zone["max_points"]


@pytest.mark.parametrize("release", ["humble", "jazzy"])
def test_the_stop_scan_and_a_blocked_view_are_in_the_stop_zone_and_a_clear_road_is_not(release):
    zone = settings(f"collision_monitor_{release}")["stop_zone"]
    scanner = Scanner(Camera.pinhole((640, 360)), HANDLEBAR, drivable=(0,))
    assert intrudes(stop_scan(), zone)
    assert intrudes(scanner(np.full((360, 640), 255, np.uint8)), zone)
    assert not intrudes(scanner(np.zeros((360, 640), np.uint8)), zone)


def test_the_costmap_marks_the_stop_scan_where_it_clears_again_and_marks_no_free_beam():
    costmap = settings("costmap_scan")
    source = costmap["obstacle_layer"]["confseg"]
    assert source["raytrace_min_range"] <= source["obstacle_min_range"]
    assert source["obstacle_min_range"] + costmap["resolution"] < STOP_RANGE
    assert source["obstacle_max_range"] < source["raytrace_max_range"] < RANGE_MAX


def test_a_clear_road_sweeps_every_mark_of_the_stop_scan():
    narrow = Camera.pinhole((640, 480), np.radians(45))
    clear = Scanner(narrow, HANDLEBAR, drivable=(0,))(np.zeros((480, 640), np.uint8))
    assert np.isposinf(np.interp(stop_scan().bearings, clear.bearings, clear.ranges)).all()


def test_the_semantic_layer_gives_every_id_a_cost_and_frees_only_path():
    source = settings("costmap_semantic")["semantic_layer"]["confseg"]
    kinds = [source[kind] for kind in source["class_types"]]
    costs = {name: kind["base_cost"] for kind in kinds for name in kind["classes"]}
    by_id = {number: costs[name] for number, name in label_names(CLASSES).items()}
    assert by_id == {0: 0, 1: 254, 2: 254, 255: 254}
