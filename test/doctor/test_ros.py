import pytest

from confseg_ros.doctor import ros
from confseg_ros.doctor.finding import Level
from confseg_ros.doctor.ros import check_ros


def test_a_working_ros_is_named_and_its_transport_checked():
    pytest.importorskip("rclpy")
    first, *_, last = check_ros((640, 480))
    assert first.level is Level.OK
    assert " over rmw_" in first.text
    assert last.subject == "DDS"


def test_a_middleware_that_is_not_installed_fails(monkeypatch):
    pytest.importorskip("rclpy")
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_absent_cpp")
    (finding,) = check_ros((640, 480))
    assert finding.level is Level.FAILED
    assert "rmw_absent_cpp" in finding.text


def test_no_ros_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(ros, "has_ros", lambda: False)
    (finding,) = check_ros((640, 480))
    assert finding.level is Level.FAILED
    assert "Source your ROS" in finding.text
