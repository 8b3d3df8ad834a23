"""The project's values as ROS messages."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from numpy.typing import NDArray
from rclpy.node import Node
from sensor_msgs.msg import Image, LaserScan, PointCloud2, PointField
from std_msgs.msg import Header

from confseg_ros.arrays import Floats
from confseg_ros.navigation.stop import Scan, stop_scan
from confseg_ros.ros.settings import Settings

DEPTH = 2
"""Every publisher's queue: one message may be sent again while the next goes out."""

_ENCODINGS = {("uint8", 2): "mono8", ("uint8", 3): "rgb8", ("float32", 2): "32FC1"}


def image_message(pixels: NDArray[Any], header: Header | None = None) -> Image:
    """Wrap a mask, a plane of scores or an RGB picture, with tight rows."""
    height, width = pixels.shape[:2]
    message = Image(
        header=header or Header(),
        height=height,
        width=width,
        encoding=_ENCODINGS[pixels.dtype.name, pixels.ndim],
        step=pixels.nbytes // height,
    )
    _fill(message, pixels)
    return message


def cloud_message(points: Floats, header: Header) -> PointCloud2:
    """Wrap H x W x 3 points as an organised cloud, in which NaN stands for no point."""
    height, width, _ = points.shape
    message = PointCloud2(
        header=header,
        height=height,
        width=width,
        fields=[
            PointField(name=axis, offset=4 * index, datatype=PointField.FLOAT32, count=1)
            for index, axis in enumerate("xyz")
        ],
        point_step=12,
        row_step=12 * width,
    )
    _fill(message, points)
    return message


def scan_message(scan: Scan, header: Header) -> LaserScan:
    """Wrap the ranges of one instant."""
    message = LaserScan(
        header=header,
        angle_min=float(scan.angle_min),
        angle_max=float(scan.angle_max),
        angle_increment=float(scan.angle_increment),
        range_min=float(scan.range_min),
        range_max=float(scan.range_max),
    )
    message.ranges.frombytes(scan.ranges.tobytes())  # Humble's setter refuses inf and NaN.
    return message


def stop_message(node: Node, settings: Settings) -> LaserScan:
    """Give the scan that stops the vehicle, at the current time so that nothing drops it."""
    return scan_message(
        stop_scan(settings.scan__stop_range), header_now(node, settings.scan__frame)
    )


def diagnostics_message(
    node: Node, level: bytes, message: str, values: Mapping[str, object]
) -> DiagnosticArray:
    """Wrap a node's one status, named for the node so that two cameras stay apart."""
    status = DiagnosticStatus(
        name=node.get_fully_qualified_name()[1:],
        hardware_id=node.get_namespace(),
        level=level,
        message=message,
        values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
    )
    return DiagnosticArray(header=header_now(node), status=[status])


def header_now(node: Node, frame: str = "") -> Header:
    """Give a header with the node's ROS time."""
    return Header(stamp=node.get_clock().now().to_msg(), frame_id=frame)


def seconds(header: Header) -> float:
    """Give a header's stamp in seconds."""
    return float(header.stamp.sec + header.stamp.nanosec * 1e-9)


def _fill(message: Image | PointCloud2, array: NDArray[Any]) -> None:
    # Assigning to `data` would copy, and on Humble check, one byte at a time.
    message.data.frombytes(np.ascontiguousarray(array).data.cast("B"))
