# shellcheck shell=bash disable=SC1091
# One environment for the service, the camera's driver and `confseg doctor`. Copy it and edit it.

export IMAGE_TOPIC=/camera/image_raw
export IMU_TOPIC=/imu/data
export ROS_DOMAIN_ID=0
# Holds the engine and the doctor's record. With a read-only home, name a folder that is not.
export XDG_CACHE_HOME="$HOME/.cache"

source "$HOME/ros2_ws/install/setup.bash"
package="$HOME/ros2_ws/install/confseg_ros"
export PATH="$package/lib/confseg_ros:$PATH"
export FASTRTPS_DEFAULT_PROFILES_FILE="$package/share/confseg_ros/config/fastdds.xml"
export FASTDDS_DEFAULT_PROFILES_FILE="$FASTRTPS_DEFAULT_PROFILES_FILE"
