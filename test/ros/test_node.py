"""The node's topics, inputs and life cycle, driven over DDS."""

import signal

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud2
from std_msgs.msg import Header

from confseg_ros.camera import Camera
from confseg_ros.io.drawing import overlay
from confseg_ros.ros.messages import image_message
from confseg_ros.ros.outputs import IMAGES
from confseg_ros.runtime.segmenter import Segmenter
from test.ros.rig import camera_info, pixels
from test.ros.scenery import MOUNT, PATIENT, SIZE, Vehicle, is_stop, street

BENCH = MOUNT | PATIENT | {"bench": True}


@pytest.fixture
def segment(tiny_model, tiny_thresholds):
    return Segmenter(tiny_model, tiny_thresholds, "cpu", threads=1)


def raw(data, encoding, size=(64, 48), **fields):
    fields = {"step": data.nbytes // len(data)} | fields
    return Image(width=size[0], height=size[1], encoding=encoding, data=data.tobytes(), **fields)


def test_every_image_is_the_segmenters_at_the_cameras_size_and_header(rig, segment):
    rig.start_node()
    camera = rig.lock_step(IMAGES)
    for size in ((64, 48), (161, 91), (48, 120), (1, 2)):
        rgb = street(size)
        masks, frame = segment(rgb), image_message(rgb, rig.header())
        answers = camera.ask(frame)
        for name in ("label", "reject", "uncertainty", "aleatoric", "epistemic"):
            np.testing.assert_array_equal(pixels(answers[name]), getattr(masks, name))
        np.testing.assert_allclose(pixels(answers["confidence"]), masks.confidence * 255, atol=0.51)
        np.testing.assert_array_equal(pixels(answers["overlay"]), overlay(rgb, masks.label))
        assert all(answer.header == frame.header for answer in answers.values())
    assert set(np.unique(segment(street()).label)) == {0, 1, 2, 255}


def test_cv_bridge_opens_every_published_image(rig, segment):
    if not np.__version__.startswith("1."):
        pytest.skip("cv_bridge is built against NumPy 1")
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    rig.start_node()
    rgb = street((161, 91))
    answers = rig.lock_step(IMAGES).ask(bridge_frame(bridge, rgb))
    for name, answer in answers.items():
        opened = bridge.imgmsg_to_cv2(answer, answer.encoding)
        np.testing.assert_array_equal(opened, IMAGES[name](segment(rgb), rgb))
    assert bridge.imgmsg_to_cv2(answers["label"], "bgr8").shape == (91, 161, 3)


def bridge_frame(bridge, rgb):
    """Write a frame with cv_bridge; Debian's gives ROS 1's message, so copy its fields."""
    made = bridge.cv2_to_imgmsg(np.ascontiguousarray(rgb[..., ::-1]), "bgr8")
    names = ("width", "height", "step", "encoding", "data")
    return Image(**{name: getattr(made, name) for name in names})


def test_frames_as_cameras_send_them_and_bad_ones_between(rig, segment):
    rgb, status = street(), rig.diagnostics()
    node = rig.start_node()
    camera, label = rig.lock_step(), segment(rgb).label
    padded = np.pad(rgb.reshape(48, -1), ((0, 0), (0, 7)))
    good = [
        raw(rgb[..., ::-1], "bgr8"),
        raw(rgb[..., ::-1], "8UC3"),
        raw(padded, "rgb8"),
        raw(rgb, "rgb8", step=0, is_bigendian=1),
        raw((rgb.astype(np.uint16) * 257).astype(">u2"), "rgb16", is_bigendian=1),
    ]
    bad = [
        raw(np.zeros((48, 64), np.uint16), "16UC1"),
        raw(rgb[:40], "rgb8"),
        raw(rgb, "h264"),
        Image(encoding="rgb8"),
        raw(rgb, "rgb8", size=(2**31, 2**31)),
    ]
    stamps = (0, 0, 50, 7, 2**31 - 1)
    for index, (frame, wrong, stamp) in enumerate(zip(good, bad, stamps, strict=True)):
        frame.header = Header(frame_id=f"camera{index}")
        frame.header.stamp.sec = stamp
        np.testing.assert_array_equal(pixels(camera.ask(frame)["label"]), label)
        camera.publisher.publish(wrong)
        rig.until(lambda count=index + 1: status.get("frames bad") == str(count))
    camera.publisher.publish(bad[0])
    rig.until(lambda: status["frames bad"] == "6")
    assert node.log().count("Skipping frames") == len(bad)
    received = int(status["frames received"])
    camera.publisher.publish(image_message(street((1, 1))))  # Too small for OpenCV 4.5.
    rig.until(lambda: int(status["frames received"]) > received)
    camera.ask(good[0])
    assert f"Skipping frames of {rig.namespace}/image: '16UC1' is a depth image" in node.log()


def test_it_waits_aloud_and_then_follows_each_cameras_type_and_qos(rig, segment):
    rgb, wrong = street(), rig.publisher(Image, "another/image_raw")
    node = rig.start_node({"encoding": "rgb8"})
    rig.until(lambda: f"of the right type: {wrong.topic_name}" in node.log())
    assert f"{rig.namespace}/image has no publisher" in node.log()
    png = CompressedImage(format="jpg", data=cv2.imencode(".png", rgb[..., ::-1])[1].tobytes())
    for frame, reliable in ((raw(rgb, "8UC3"), True), (raw(rgb, "8UC3"), False), (png, True)):
        camera = rig.lock_step(message_type=type(frame), reliable=reliable)
        frame.header = rig.header()
        np.testing.assert_array_equal(pixels(camera.ask(frame)["label"]), segment(rgb).label)
        rig.node.destroy_publisher(camera.publisher)
    assert "Image, reliable" in node.log()
    assert "Image, best effort" in node.log()


def test_the_newest_frame_wins(rig):
    labels, status, fault = (
        rig.listen(Image, "confseg/label"),
        rig.diagnostics(),
        rig.folder / "gpu",
    )
    rig.start_node(module="test.ros.failing_gpu")
    camera = rig.lock_step()
    camera.ask(image_message(street(), Header(frame_id="first")))
    rig.until(lambda: labels and status.get("frames answered", "0") != "0")
    rig.wait(1.1)
    before = int(status["frames received"])
    fault.write_text("hangs")
    for index in range(3):
        camera.publisher.publish(image_message(street(), Header(frame_id=str(index))))
        rig.until(lambda count=before + index + 1: int(status["frames received"]) >= count)
    fault.unlink()
    rig.until(lambda: labels[-1].header.frame_id == "2")
    assert [label.header.frame_id for label in labels if label.header.frame_id != "first"] == [
        "0",
        "2",
    ]
    assert int(status["frames dropped"]) >= 1


def test_thresholds_change_between_frames_and_bad_values_change_nothing(rig):
    rig.start_node()
    camera = rig.lock_step()

    def classes():
        return set(np.unique(pixels(camera.ask(image_message(street(), rig.header()))["label"])))

    assert classes() == {0, 1, 2, 255}
    assert rig.set_parameter("thresholds.object.aleatoric", -1).successful
    assert classes() == {0, 2, 255}
    for value in (float("nan"), "high", True, [0.5], None):
        result = rig.set_parameter("thresholds.path.epistemic", value)
        assert not result.successful
        assert "thresholds.path.epistemic" in result.reason
    assert not rig.set_parameter("thresholds.road.epistemic", 0.1).successful
    assert classes() == {0, 2, 255}
    assert rig.set_parameter("thresholds.object.aleatoric", 0.5).successful
    assert classes() == {0, 1, 2, 255}


def test_scan_points_and_diagnostics_describe_the_frame(rig):
    vehicle, clouds = Vehicle(rig, reliable=False), rig.listen(PointCloud2, "confseg/points")
    vehicle.picture[:26, 28:36] = (20, 230, 20)
    rig.start_node(BENCH)
    vehicle.drives()
    scan = rig.until(lambda: next((each for each in vehicle.scans if not is_stop(each)), None))
    focal = 32 / np.tan(np.radians(75 / 2))
    foot = 1 / np.tan(0.2 + np.arctan(2 / focal))
    assert scan.ranges[round(-scan.angle_min / scan.angle_increment)] == pytest.approx(foot, 0.06)
    rig.until(lambda: scan.header.stamp in [label.header.stamp for label in vehicle.labels])

    cloud = rig.until(lambda: clouds)[-1]
    assert (cloud.width, cloud.height, cloud.header.frame_id) == (64, 48, "camera")
    assert [(field.name, field.offset) for field in cloud.fields] == [("x", 0), ("y", 4), ("z", 8)]
    points = np.frombuffer(cloud.data, np.float32).reshape(48, 64, 3)
    assert np.isnan(points[:12]).all()
    np.testing.assert_allclose(points[30:] @ [0, np.cos(0.2), np.sin(0.2)], 1, rtol=1e-3)

    status = vehicle.status
    rig.until(lambda: float(status["output rate (Hz)"]) > 0)
    assert float(status["latency p50 (ms)"]) <= float(status["latency p99 (ms)"])
    assert status["back end"].startswith("cpu")
    assert status["rejected share of object"] == "0.000"
    assert float(status["rejected share of path"]) > 0  # The grey cloud ties, and the first wins.


def test_without_a_mount_there_is_no_scan_and_the_diagnostics_say_why(rig):
    vehicle = Vehicle(rig)
    rig.start_node(PATIENT)
    rig.until(lambda: vehicle.labels[10:] and vehicle.trusted and vehicle.status)
    assert "until `mount.height` is set" in vehicle.status["message"]
    assert not vehicle.scans


def test_label_info_names_every_id_for_a_late_subscriber(rig):
    label_info = pytest.importorskip("vision_msgs.msg").LabelInfo
    rig.start_node()
    rig.lock_step().ask(image_message(street()))
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    heard = rig.listen(label_info, "confseg/label_info", latched)
    names = {each.class_id: each.class_name for each in rig.until(lambda: heard)[0].class_map}
    assert names == {0: "path", 1: "object", 2: "background", 255: "rejected"}


def test_the_life_cycle_stops_the_vehicle_and_takes_new_settings(rig):
    vehicle = Vehicle(rig)
    node = rig.start_node(BENCH)
    vehicle.drives()
    assert rig.change_state("deactivate")
    rig.until(lambda: not vehicle.trusted[-1].data and is_stop(vehicle.scans[-1]))
    rig.until(lambda: not rig.node.count_subscribers(f"{rig.namespace}/image"))
    assert rig.change_state("cleanup")
    assert not rig.set_parameter("mount.height", -1).successful
    assert rig.set_parameter("model", "missing.onnx").successful
    assert not rig.change_state("configure")
    assert "missing.onnx" in node.log()
    assert rig.set_parameter("model", str(rig.model)).successful
    assert rig.set_parameter("scan.frame", "bike").successful
    assert rig.change_state("configure")
    assert rig.change_state("activate")
    vehicle.drives()
    assert vehicle.scans[-1].header.frame_id == "bike"


def test_two_cameras_stay_apart_and_each_ends_cleanly_with_a_stop(rig):
    front, rear = Vehicle(rig, "front/"), Vehicle(rig, "rear/")
    nodes = [rig.start_node(BENCH, namespace=name) for name in ("front", "rear")]
    front.drives()
    rear.picture = None
    rear.stops("camera", f"{rig.namespace}/rear/image")
    front.drives()
    rear.mend()
    rear.drives()
    for node, vehicle, ending in zip(
        nodes, (front, rear), (signal.SIGINT, signal.SIGTERM), strict=True
    ):
        node.send_signal(ending)
        node.send_signal(ending)
        rig.until(lambda node=node: node.poll() is not None)
        assert node.returncode == 0
        assert "Traceback" not in node.log()
        rig.until(lambda vehicle=vehicle: is_stop(vehicle.scans[-1]))


def test_a_topic_named_image_rect_is_not_undistorted_twice(rig):
    vehicle, info = Vehicle(rig), rig.publisher(CameraInfo, "lens/camera_info")
    calibration = camera_info(Camera.pinhole(SIZE), Header())
    calibration.distortion_model = "not for these frames"
    calibration.p = np.pad(calibration.k.reshape(3, 3), ((0, 0), (0, 1))).ravel()
    frames = rig.publisher(Image, "lens/image_rect_color")
    rig.node.create_subscription(Image, "image", frames.publish, 1)
    rig.every(0.1, lambda: info.publish(calibration))
    rig.start_node(BENCH, arguments=["-r", "image:=lens/image_rect_color"])
    vehicle.drives()
