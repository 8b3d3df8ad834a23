"""The `confseg_node` executable."""

import sys
from importlib.util import find_spec

NO_ROS = (
    "ROS 2 (rclpy) is not installed here. Source your ROS installation, or on a machine that has "
    'none run `pip install ".[demo]"` in a virtual environment, from a clone of confseg_ros.'
)


def has_ros() -> bool:
    """Tell whether the node can run in this environment."""
    return find_spec("rclpy") is not None


def main() -> int:
    """Run the node until it is stopped. The status is 1 after a refusal or a lost GPU."""
    if not has_ros():
        sys.exit(f"confseg_node: {NO_ROS}")
    try:  # Importing takes most of a second, in which Ctrl-C must be as quiet as later.
        from confseg_ros.ros.node import serve  # noqa: PLC0415
        from confseg_ros.ros.process import run  # noqa: PLC0415
    except KeyboardInterrupt:
        return 0
    return run("confseg", serve)


if __name__ == "__main__":
    sys.exit(main())
