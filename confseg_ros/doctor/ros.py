"""Whether this Python has a ROS 2 that the node can use."""

import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec

from confseg_ros.arrays import Size
from confseg_ros.doctor.finding import Finding, Level
from confseg_ros.doctor.transport import check_transport
from confseg_ros.ros.main import NO_ROS, has_ros

# Run apart, because a missing middleware or the wrong NumPy ends the process without an exception.
# It starts no participant, so it sends nothing.
_TRIAL = """
import diagnostic_msgs.msg, rclpy.lifecycle, rclpy.serialization as wire, rclpy.utilities
from importlib.metadata import version
from sensor_msgs.msg import CameraInfo
wire.deserialize_message(wire.serialize_message(CameraInfo()), CameraInfo)
print(version("rclpy"), rclpy.utilities.get_rmw_implementation_identifier())
"""


def check_ros(size: Size) -> Iterator[Finding]:
    """Check ROS, and then its transport for frames of this size."""
    if not has_ros():
        yield Finding("ROS", Level.FAILED, NO_ROS)
        return
    trial = subprocess.run(
        [sys.executable, "-c", _TRIAL], capture_output=True, text=True, check=False
    )
    if trial.returncode:
        cause = trial.stderr.strip().rpartition("\n")[2] or f"exit status {trial.returncode}"
        yield Finding(
            "ROS",
            Level.FAILED,
            f"rclpy does not work: {cause.rstrip('.')}. Check RMW_IMPLEMENTATION, run `rosdep "
            "install` on this package, and remove any NumPy that pip put over ROS's own.",
        )
        return
    version, middleware = trial.stdout.split()[-2:]
    yield Finding("ROS", Level.OK, f"rclpy {version} over {middleware}.")
    if not find_spec("vision_msgs"):
        yield Finding(
            "ROS",
            Level.WARNING,
            "Without vision_msgs there is no ~/label_info, which only semantic_segmentation_layer "
            "needs. For that, run `sudo apt install ros-$ROS_DISTRO-vision-msgs`.",
        )
    yield check_transport(middleware, int(version.partition(".")[0]), size)
