"""Every fault stops the vehicle with its reason, and its end lets it drive on. All over DDS."""

import signal

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticStatus
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2

from confseg_ros.navigation.drift import fit_reference, statistics
from confseg_ros.ros.messages import seconds
from confseg_ros.runtime.segmenter import Segmenter
from test.ros.scenery import MOUNT, PATIENT, Vehicle, certified, is_stop, street

SETTINGS = MOUNT | PATIENT


@pytest.fixture
def certify(tmp_path, tiny_model, tiny_thresholds):
    return lambda **changes: certified(
        tmp_path / "own.yaml", tiny_model, tiny_thresholds, **changes
    )


@pytest.fixture
def drift_reference(tiny_model, tiny_thresholds):
    usual = statistics(street(), Segmenter(tiny_model, tiny_thresholds, "cpu")(street()).native, 3)
    return tuple(sorted(fit_reference([np.tile(usual, (20, 1))] * 20).to_parameters().items()))


def fog():
    return (street() // 4 + 130).astype(np.uint8)


def shift_stamp(by):
    def edit(message):
        message.header.stamp.sec += by

    return edit


def test_each_sensor_fault_stops_the_vehicle_until_it_ends(rig, certify, drift_reference):
    vehicle = Vehicle(rig)
    node = rig.start_node(SETTINGS, thresholds=certify(drift=drift_reference))
    vehicle.drives()
    rig.until(lambda: vehicle.status["level"] == DiagnosticStatus.OK)
    faults = [
        ("picture", None, "camera", "no frame has arrived for"),
        ("noisy", False, "frozen", "repeats one picture"),
        ("picture", np.full_like(street(), 5), "blind", "black"),
        ("picture", np.full_like(street(), 250), "blind", "white"),
        ("edit", shift_stamp(-3), "late", "s late"),
        ("edit", shift_stamp(10**8), "late", "s early"),
        ("edit", lambda message: message.data.pop(), "unanswered", "the message holds"),
        ("lean", None, "imu", "the IMU is stale"),
        ("lean", np.nan, "imu", "no orientation"),
        ("lean", np.pi, "ground", "does not see the way"),
        ("picture", street((128, 96)), "certificate", "image size is 128x96"),
        ("picture", fog(), "drift", "than in the calibration footage"),
    ]
    for attribute, value, kind, words in faults:
        setattr(vehicle, attribute, value)
        vehicle.stops(kind, words)
        assert vehicle.status["level"] == DiagnosticStatus.ERROR
        assert {scan.header.frame_id for scan in vehicle.scans} == {"base_footprint"}
        assert abs(seconds(vehicle.scans[-1].header) - seconds(rig.header())) < 2.5
        vehicle.mend()
        vehicle.drives()
    assert node.poll() is None
    assert int(vehicle.status["stops"]) >= len(faults)


def test_no_free_space_is_offered_before_calibration_and_imu_arrive(rig, certify):
    vehicle = Vehicle(rig)
    vehicle.calibrated, vehicle.lean = False, None
    rig.start_node(SETTINGS, thresholds=certify())
    vehicle.stops("camera_info", f"no calibration has arrived on {rig.namespace}/camera_info")
    assert all(map(is_stop, vehicle.scans))
    vehicle.calibrated = True
    vehicle.stops("imu", "set `leans: false`")
    assert all(map(is_stop, vehicle.scans))
    rig.until(lambda: vehicle.labels)
    vehicle.mend()
    vehicle.drives()


def test_other_peoples_certificate_is_not_trusted(rig, certify):
    vehicle, clouds = Vehicle(rig), rig.listen(PointCloud2, "confseg/points")
    rig.start_node(SETTINGS, thresholds=certify(footage="other people's"))
    vehicle.stops("certificate", "other people's footage")
    rig.until(lambda: len(vehicle.labels) > 10)
    assert not any(beat.data for beat in vehicle.trusted)
    assert all(map(is_stop, vehicle.scans))
    assert not clouds
    assert vehicle.status["certified"].startswith("no: ")
    assert "500 frames of 20 rides" in vehicle.status["calibration"]


def test_free_space_that_the_miss_bound_does_not_cover_is_not_trusted(rig, certify):
    vehicle, thresholds = Vehicle(rig), certify(drivable=("path",), obstacles=("object",))
    rig.start_node(SETTINGS | {"scan.drivable": ("path", "background")}, thresholds=thresholds)
    vehicle.stops("certificate", "names background, and missed obstacles are bounded only for path")


def test_bench_lifts_the_certificate_and_drift_and_nothing_else(rig, certify, drift_reference):
    vehicle = Vehicle(rig)
    vehicle.lean = None
    vehicle.picture[:12] = 200
    thresholds = certify(method="paper", drift=drift_reference)
    rig.start_node(SETTINGS | {"bench": True, "leans": False}, thresholds=thresholds)
    rig.until(lambda: "than in the calibration footage" in vehicle.status.get("drift", ""))
    vehicle.drives()
    assert vehicle.status["drift"].endswith("limits from 20 rides)")
    assert "`bench` is on" in vehicle.status["message"]
    assert "paper's rule" in vehicle.status["certified"]
    vehicle.picture = np.zeros_like(street())
    vehicle.stops("blind", "black")


def test_a_live_edit_voids_the_certificate_until_it_is_undone(rig, certify):
    vehicle = Vehicle(rig)
    rig.start_node(SETTINGS, thresholds=certify())
    vehicle.drives()
    assert rig.set_parameter("thresholds.path.aleatoric", 0.6).successful
    vehicle.stops("certificate", "edited after calibration")
    assert not rig.set_parameter("certificate.digest", "forged").successful
    assert not rig.set_parameter("bench", True).successful
    assert rig.set_parameter("thresholds.path.aleatoric", 0.5).successful
    vehicle.drives()


def test_a_paused_or_looping_bag_leaves_no_alarm(rig, certify):
    vehicle, clock = Vehicle(rig), rig.publisher(Clock, "clock")
    wall_header, offset = rig.header, -(10**8)

    def bag_header():
        header = wall_header()
        header.stamp.sec += offset
        clock.publish(Clock(clock=header.stamp))
        return header

    rig.header = bag_header
    arguments = ["-p", "use_sim_time:=true", "-r", f"/clock:={rig.namespace}/clock"]
    rig.start_node(SETTINGS, thresholds=certify(), arguments=arguments)
    vehicle.drives()
    vehicle.timer.cancel()  # The clock stands still too, so only a steady timer can notice.
    vehicle.stops("camera", "no frame has arrived for")
    offset -= 600
    vehicle.timer.reset()
    vehicle.drives()
    assert seconds(vehicle.scans[-1].header) < seconds(wall_header()) + offset + 1


def test_failing_inference_stops_the_vehicle_and_a_lost_gpu_ends_the_node(rig, certify):
    vehicle, fault = Vehicle(rig), rig.folder / "gpu"
    node = rig.start_node(SETTINGS, thresholds=certify(), module="test.ros.failing_gpu")
    vehicle.drives()
    for state, kind, words in (("fails", "inference", "kernel"), ("hangs", "unanswered", "none")):
        fault.write_text(state)
        vehicle.stops(kind, words)
        fault.unlink()
        vehicle.drives()
    assert int(vehicle.status["frames failed"]) > 0
    fault.write_text("lost")
    rig.until(lambda: node.poll() is not None)
    assert node.returncode == 1
    assert "fallen off the bus" in node.log()
    assert "Traceback" not in node.log()


def test_the_watchdog_stops_the_vehicle_whenever_the_node_cannot(rig, certify):
    vehicle, status = Vehicle(rig), rig.diagnostics("confseg_watchdog")

    def stopped_by_watchdog():
        rig.until(lambda: status.get("level") == DiagnosticStatus.ERROR)
        vehicle.scans.clear()
        rig.until(lambda: len(vehicle.scans) > 3)
        assert all(map(is_stop, vehicle.scans))
        assert not (vehicle.trusted and vehicle.trusted[-1].data)

    def driving():
        vehicle.drives()
        rig.until(lambda: status["level"] == DiagnosticStatus.OK)
        rig.until(lambda: vehicle.scans[20:] and not any(map(is_stop, vehicle.scans[-20:])))

    rig.start_watchdog(SETTINGS)
    stopped_by_watchdog()
    node = rig.start_node(SETTINGS, thresholds=certify())
    driving()
    node.send_signal(signal.SIGSTOP)
    stopped_by_watchdog()
    node.send_signal(signal.SIGCONT)
    driving()
    node.kill()
    stopped_by_watchdog()


def test_the_watchdog_reads_the_nodes_settings_and_outlives_a_broken_file(rig):
    mine, broken = rig.folder / "mine.yaml", rig.folder / "broken.yaml"
    mine.write_text(
        f"{rig.namespace}/confseg:\n  ros__parameters:\n"
        "    scan: {frame: bike, stop_range: 2, rnage_max: 9}\n    timeout: soon\n"
    )
    broken.write_text("/**: [")
    vehicle = Vehicle(rig)
    rig.start_watchdog(arguments=["--params-file", str(mine), "--params-file", str(broken)])
    scan = rig.until(lambda: vehicle.scans)[0]
    assert (scan.header.frame_id, set(scan.ranges)) == ("bike", {2.0})
