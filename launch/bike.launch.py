"""Start the segmenter, and the watchdog that stops the vehicle whenever it is not there."""

import json
from pathlib import Path

from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch_ros.actions import Node

from launch import LaunchContext, LaunchDescription

CONFIG = Path(__file__).parent.parent / "config"

ARGUMENTS = {
    "image": ("camera/image_raw", "The camera's topic, raw or compressed."),
    "camera_info": ("camera_info", "Its calibration. Left as it is: the one beside the image."),
    "imu": ("imu/data", "The orientation of a vehicle that leans."),
    "thresholds": (str(CONFIG / "thresholds.yaml"), "The file from `confseg calibrate`."),
    "params": (str(CONFIG / "bike.yaml"), "The settings file."),
    "model": ("", "The model file. Empty: as in the settings file."),
    "backend": ("", "auto, cpu or tensorrt. Empty: as in the settings file."),
    "use_sim_time": ("", "true to follow /clock. Empty: as in the settings file."),
    "namespace": ("/", "One for each camera."),
}


def processes(context: LaunchContext) -> list[Node]:
    """Give both processes the same parameters, so that they agree on the scan."""
    given = {name: context.launch_configurations[name] for name in ARGUMENTS}
    # Passed as `parameters`, a file that does not exist would be skipped with only a warning.
    arguments = ["--params-file", given["thresholds"], "--params-file", given["params"]]
    for name in ("model", "backend", "use_sim_time"):
        # rcl reads a value as YAML, in which a file's name may mean something else.
        value = json.dumps(given[name], ensure_ascii=False) if name == "model" else given[name]
        arguments += ["-p", f"{name}:={value}"] if given[name] else []
    return [
        Node(
            package="confseg_ros",
            executable=executable,
            namespace=given["namespace"],
            ros_arguments=arguments,
            remappings=[(name, given[name]) for name in ("image", "camera_info", "imu")],
            respawn=True,
            respawn_delay=delay,
            output="both",
        )
        for executable, delay in (("confseg_watchdog", 0.2), ("confseg_node", 2.0))
    ]


def generate_launch_description() -> LaunchDescription:
    """Describe the launch."""
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=processes)])
