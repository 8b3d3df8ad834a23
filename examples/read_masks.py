"""Reads confseg's label mask with cv_bridge, and logs how much of the way ahead is path.

Run it beside the node: python3 examples/read_masks.py
"""

from contextlib import suppress

import rclpy
from cv_bridge import CvBridge
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import Image

PATH, REJECTED = 0, 255


class MaskReader(Node):
    """Logs once a second. A node that moves the vehicle must also heed /confseg/trusted."""

    def __init__(self) -> None:
        super().__init__("mask_reader")
        self._bridge = CvBridge()
        self.create_subscription(Image, "/confseg/label", self._on_label, 1)

    def _on_label(self, message: Image) -> None:
        label = self._bridge.imgmsg_to_cv2(message)
        ahead = label[len(label) * 2 // 3 :]
        self.get_logger().info(
            f"ahead: {(ahead == PATH).mean():.0%} path, {(ahead == REJECTED).mean():.0%} rejected",
            throttle_duration_sec=1.0,
        )


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(MaskReader())
    rclpy.try_shutdown()
