"""One frame's way from the camera's message to every topic."""

import time
from typing import NamedTuple

import cv2
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image, LaserScan
from std_msgs.msg import Header

from confseg_ros.arrays import Bytes, Size
from confseg_ros.camera import Tilt
from confseg_ros.errors import ConfsegError
from confseg_ros.io.decode import decode_image
from confseg_ros.navigation.drift import DriftMonitor, Reference, statistics
from confseg_ros.navigation.points import ground_points
from confseg_ros.navigation.scan import Scanner
from confseg_ros.ros.gate import Gate
from confseg_ros.ros.ground import Ground
from confseg_ros.ros.health import Health
from confseg_ros.ros.messages import cloud_message, header_now, scan_message, seconds
from confseg_ros.ros.outputs import Outputs
from confseg_ros.ros.settings import Settings
from confseg_ros.ros.trust import Answer, blindness
from confseg_ros.runtime.backend import DeviceLostError, InferenceError
from confseg_ros.runtime.certificate import doubts
from confseg_ros.runtime.masks import Masks
from confseg_ros.runtime.segmenter import Segmenter

_COMPLAINTS = 20  # A broken camera can word its fault in endless ways.


class Arrival(NamedTuple):
    """A camera's message, and the steady time at which it reached the node."""

    message: Image | CompressedImage
    arrived: float


class _View(NamedTuple):
    scanner: Scanner
    tilt: Tilt
    scan: LaserScan


class Pipeline:
    """Answers frames, on the worker's thread.

    Attributes:
        ground: None until the mount is set.
        drift: None when the thresholds bring no reference.
    """

    def __init__(
        self, node: Node, settings: Settings, segmenter: Segmenter, outputs: Outputs
    ) -> None:
        self._node, self._settings, self._segmenter = node, settings, segmenter
        self._outputs = outputs
        self.gate, self.health = Gate(node, settings, outputs), Health()
        classes, certificate = segmenter.classes, segmenter.thresholds.certificate
        self.ground = Ground(node, settings, classes) if settings.mount__height else None
        self.drift: DriftMonitor | None = None
        if certificate and certificate.drift:
            self.drift = DriftMonitor(Reference.from_parameters(dict(certificate.drift)), classes)
        self._size: Size | None = None
        self._previous: object = None
        self._complaints: set[str] = set()

    def __call__(self, frame: Arrival) -> None:
        """Answer a frame, or count why it gets no answer. Only a lost device raises."""
        try:
            rgb = decode_image(frame.message, encoding=self._settings.encoding or None)
            self._answer(frame, rgb)
        except DeviceLostError:
            raise
        except InferenceError as error:
            self.health.failed += 1
            self._say_once(str(error))
            failure = Answer(frame.arrived, faults={"inference": str(error)})
            self.gate.frame_answered(failure, None)
        except (ConfsegError, cv2.error) as error:  # OpenCV 4.5 cannot scale a single pixel.
            self.health.bad += 1
            self.health.last_bad = str(error)
            self._say_once(f"Skipping frames of {self._node.resolve_topic_name('image')}: {error}")

    def doubts(self) -> str:
        """Say why the thresholds in force are not certified here; empty if they are."""
        segmenter = self._segmenter
        found = doubts(segmenter.thresholds, runtime=segmenter.backend.identity, size=self._size)
        certificate = segmenter.thresholds.certificate
        covered = certificate.drivable if certificate and self.ground else ()
        if covered and (others := set(self._settings.scan__drivable) - set(covered)):
            found.append(
                f"`scan.drivable` names {', '.join(sorted(others))}, and missed obstacles are "
                f"bounded only for {', '.join(covered)}"
            )
        return "; ".join(found)

    def _answer(self, frame: Arrival, rgb: Bytes) -> None:
        header, self._size = frame.message.header, (rgb.shape[1], rgb.shape[0])
        doubted = self.doubts()
        masks = self._segmenter(rgb)
        doubted = doubted or self.doubts()  # Thresholds may have been set in between.
        repeated, self._previous = frame.message.data == self._previous, frame.message.data
        faults = self._judge(rgb, masks, frame.arrived, repeated=repeated)
        if doubted and not self._settings.bench:
            faults["certificate"] = doubted

        # The scan goes first, as the vehicle waits for nothing else.
        view = self._view(frame, masks, faults)
        scan = view.scan if view else None
        lateness = seconds(header_now(self._node)) - seconds(header)
        trusted = self.gate.frame_answered(Answer(frame.arrived, lateness, repeated, faults), scan)

        self._outputs.publish_images(masks, rgb, header)
        # A costmap clears the cells that the path's points fall in, so they too are free space.
        if trusted and view and self._outputs.points.get_subscription_count():
            points = ground_points(view.scanner, masks.label, view.tilt)
            self._outputs.points.publish(cloud_message(points, header))
        self.health.frame_answered(frame.arrived, time.monotonic(), masks.native)

    def _judge(self, rgb: Bytes, masks: Masks, now: float, *, repeated: bool) -> dict[str, str]:
        faults = {}
        if blind := blindness(rgb):
            faults["blind"] = blind
        elif self.drift and not repeated:  # Else the window would remember a camera fault.
            self.drift.update(statistics(rgb, masks.native, len(self._segmenter.classes)), now)
        if self.drift and self.drift.reason and not self._settings.bench:
            faults["drift"] = f"drift: {self.drift.reason}"
        return faults

    def _view(self, frame: Arrival, masks: Masks, faults: dict[str, str]) -> _View | None:
        """Scan the ground, or add to the faults why its geometry is not known."""
        if not self.ground:
            return None
        kind, header = "camera_info", frame.message.header
        try:
            scanner = self.ground.scanner(masks.size)
            kind = "imu"
            tilt = self.ground.tilt(seconds(header), frame.arrived)
            kind = "ground"
            scan = scanner(masks.native.label, tilt)
        except ConfsegError as error:
            faults[kind] = str(error)
            return None
        level = Header(stamp=header.stamp, frame_id=self._settings.scan__frame)
        return _View(scanner, tilt, scan_message(scan, level))

    def _say_once(self, complaint: str) -> None:
        if complaint not in self._complaints and len(self._complaints) < _COMPLAINTS:
            self._complaints.add(complaint)
            self._node.get_logger().warning(complaint)
