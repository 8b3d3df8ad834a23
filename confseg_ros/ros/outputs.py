"""Everything that the node publishes."""

from collections.abc import Callable, Sequence
from typing import Any

import cv2
from diagnostic_msgs.msg import DiagnosticArray
from numpy.typing import NDArray
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image, LaserScan, PointCloud2
from std_msgs.msg import Bool, Header

from confseg_ros.arrays import Bytes
from confseg_ros.io.drawing import overlay
from confseg_ros.navigation.labels import label_names
from confseg_ros.ros.messages import DEPTH, header_now, image_message
from confseg_ros.runtime.masks import Masks

IMAGES: dict[str, Callable[[Masks, Bytes], NDArray[Any]]] = {
    "label": lambda masks, _: masks.label,
    "reject": lambda masks, _: masks.reject,
    "uncertainty": lambda masks, _: masks.uncertainty,
    "confidence": lambda masks, _: masks.scale(
        cv2.convertScaleAbs(masks.native.confidence, alpha=255)
    ),
    "aleatoric": lambda masks, _: masks.aleatoric,
    "epistemic": lambda masks, _: masks.epistemic,
    "overlay": lambda masks, rgb: overlay(rgb, masks.label),
}


class Outputs:
    """The publishers. They last as long as the node, so subscribers match while a model loads."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._images = {name: node.create_publisher(Image, f"~/{name}", DEPTH) for name in IMAGES}
        self._label_info: Any = None
        self.points = node.create_publisher(PointCloud2, "~/points", DEPTH)
        self.scan = node.create_publisher(LaserScan, "~/scan", DEPTH)
        self.trusted = node.create_publisher(Bool, "~/trusted", DEPTH)
        self.diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", DEPTH)

    def publish_images(self, masks: Masks, rgb: Bytes, header: Header) -> None:
        """Publish each image that has a subscriber, and spend nothing on the others."""
        for name, publisher in self._images.items():
            if publisher.get_subscription_count():
                publisher.publish(image_message(IMAGES[name](masks, rgb), header))

    def announce(self, classes: Sequence[str]) -> None:
        """Latch the class names on `~/label_info`."""
        try:
            from vision_msgs.msg import LabelInfo, VisionClass  # noqa: PLC0415
        except ImportError:
            self._node.get_logger().info("~/label_info is off: vision_msgs is not installed.")
            return
        if self._label_info is None:
            latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            self._label_info = self._node.create_publisher(LabelInfo, "~/label_info", latched)
        names = [
            VisionClass(class_id=index, class_name=name)
            for index, name in label_names(classes).items()
        ]
        self._label_info.publish(LabelInfo(header=header_now(self._node), class_map=names))
