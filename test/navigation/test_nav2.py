"""The shipped Nav2 settings fit the scan, the stop scan and the starter's classes."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from confseg_ros.camera import Camera
from confseg_ros.navigation.labels import label_names
from confseg_ros.navigation.scan import Scanner
from confseg_ros.navigation.stop import STOP_RANGE, stop_scan
from confseg_ros.scenes.render import HANDLEBAR
from test.navigation.costmap import Costmap
from test.networks import CLASSES

NAV2 = Path(__file__).parents[2] / "config" / "nav2"
SCANNER = Scanner(Camera.pinhole((640, 360)), HANDLEBAR, drivable=(0,))
CLEAR = np.zeros((360, 640), np.uint8)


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


COSTMAP = settings("costmap_scan")


@pytest.mark.parametrize("degrees", [75, 35], ids=["blind to 2.2 m", "blind to 4.6 m"])
@pytest.mark.parametrize("release", ["humble", "jazzy"])
def test_the_stop_scan_and_a_blocked_view_are_in_the_stop_zone_but_no_clear_road(release, degrees):
    zone = settings(f"collision_monitor_{release}")["stop_zone"]
    scanner = Scanner(Camera.pinhole((640, 360), np.radians(degrees)), HANDLEBAR, drivable=(0,))
    assert intrudes(stop_scan(), zone)
    assert intrudes(scanner(CLEAR + 255), zone)
    assert not intrudes(scanner(CLEAR), zone)


@pytest.mark.parametrize("speed", [0, 1, 3, 5])
def test_a_stop_marks_the_way_and_leaves_nothing_in_it_once_the_camera_is_back(speed):
    costmap, braking = Costmap(COSTMAP), 4.0
    for second in np.arange(0, 2, 1 / COSTMAP["update_frequency"]):
        rolling = min(second, speed / braking)
        place = speed * rolling - braking * rolling**2 / 2
        costmap.update(stop_scan(), place)
    assert np.abs(costmap.marks - place - STOP_RANGE).min() < 0.1
    costmap.update(SCANNER(CLEAR), place)
    # Marks that it has rolled past lie beside it, where the camera cannot see them.
    assert not (costmap.marks.real - place > 0.8).any()
    assert (np.abs(costmap.marks.imag) > 0.4).all()


def test_the_costmap_remembers_a_low_obstacle_that_has_passed_into_the_blind_zone():
    costmap, label = Costmap(COSTMAP), CLEAR.copy()
    label[255:270, 300:340] = 1
    costmap.update(SCANNER(label), 0)
    marks = set(costmap.marks)
    assert marks
    costmap.update(SCANNER(CLEAR), 2.5)
    assert set(costmap.marks) == marks
    costmap.update(SCANNER(CLEAR), 0)
    assert len(costmap.marks) == 0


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
