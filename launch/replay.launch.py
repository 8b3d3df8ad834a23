"""Play a bag through the live node. It takes the arguments of bike.launch.py too."""

from pathlib import Path

from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, Shutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from launch import LaunchDescription

IMAGE = "replay/image"  # Never the camera's own topic, on which a live camera may be.

OPTIONS = {
    "topic": ("", "The bag's image topic, when it has several."),
    "encoding": ("", "What the bag's raw images really hold, when they are mislabelled."),
    "rate": ("1.0", "The speed; 1 is as recorded."),
    "loop": ("false", "true to play until Ctrl-C."),
}


def generate_launch_description() -> LaunchDescription:
    """Describe the launch, which ends when the bag does."""
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in OPTIONS.items()
    ]
    bike = IncludeLaunchDescription(
        PythonLaunchDescriptionSource(str(Path(__file__).with_name("bike.launch.py"))),
        launch_arguments={"image": IMAGE, "use_sim_time": "true"}.items(),
    )
    player = Node(
        package="confseg_ros",
        executable="confseg_player",
        namespace=LaunchConfiguration("namespace"),
        arguments=[
            LaunchConfiguration("bag"),
            *([f"--{name}=", LaunchConfiguration(name)] for name in OPTIONS),
        ],
        remappings=[("image", IMAGE)],
        output="screen",
        on_exit=Shutdown(),
    )
    bag = DeclareLaunchArgument("bag", description="A bag, a video or a folder of pictures.")
    return LaunchDescription([bag, *declared, bike, player])
