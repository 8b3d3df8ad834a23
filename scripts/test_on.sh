#!/usr/bin/env bash
# Run the tests that need no torch in an environment like a vehicle's.
#   robot   Debian's python3-cv-bridge and OpenCV 4, with NumPy 1.26
#   humble  Humble's Python 3.10, NumPy 1.21 and OpenCV 4.5, with Jazzy's rclpy and OpenVINO 2025.1
#   kilted  Kilted's rclpy
# PYTHON names another interpreter. Further arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

jazzy=("ros-jazzy-rclpy[fastrtps]==7.1.6" ros-jazzy-{sensor,diagnostic}-msgs==5.3.6)
kilted=("ros-kilted-rclpy[fastrtps]==9.1.2" ros-kilted-{sensor,diagnostic}-msgs==5.5.1)
venv=.venv-${1:-}
case ${1:-} in
robot)
    "${PYTHON:-/usr/bin/python3}" -m venv --system-site-packages "$venv"
    "$venv/bin/pip" install --quiet ".[test]" "${jazzy[@]}" "numpy==1.26.*"
    "$venv/bin/pip" uninstall --quiet --yes opencv-python-headless # Leaves Debian's in view.
    "$venv/bin/python" -c "import cv_bridge"                       # Else its tests would skip.
    ;;
humble)
    "${PYTHON:-python3.10}" -m venv "$venv"
    "$venv/bin/pip" install --quiet ".[test]" "${jazzy[@]}" \
        "numpy==1.21.*" "opencv-python-headless==4.5.4.*" "openvino==2025.1.*"
    ;;
kilted)
    "${PYTHON:-python3}" -m venv "$venv"
    "$venv/bin/pip" install --quiet ".[test]" "${kilted[@]}"
    ;;
*)
    echo "usage: $0 robot|humble|kilted [PYTEST ARGUMENT...]" >&2
    exit 2
    ;;
esac
touch "$venv/COLCON_IGNORE"
"$venv/bin/pytest" test/{calibration,cli,evaluation,io,model,navigation,ros,runtime} "${@:2}"
