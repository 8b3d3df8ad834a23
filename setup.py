"""Build confseg_ros, for colcon and for pip alike."""

from pathlib import Path

from setuptools import find_packages, setup

PACKAGE = "confseg_ros"

# Community builds of ROS 2 for a machine that has none. Never install them over a real ROS.
ROS_WHEELS = [
    "ros-jazzy-rclpy[fastrtps]==7.1.6",
    "ros-jazzy-sensor-msgs==5.3.6",
    "ros-jazzy-diagnostic-msgs==5.3.6",
]
TRAIN = [
    "accelerate",
    "onnxscript",
    "safetensors",
    "tensorboard",
    "timm",
    "torch",
    "transformers>=5",
]
CLUSTER = ["dask[distributed]"]
TEST = ["hypothesis", "psutil", "pytest", "scikit-learn"]
# Pinned where a new release would fail a check that passed.
DEV = [
    "cuda-bindings",
    "import-linter",
    "mypy==2.5.0",
    "onnxruntime",
    "pytest-xdist",
    "ruff==0.17.8",
    "tensorrt-rtx==1.7.1.116; platform_machine == 'x86_64'",
    "torch==2.14.1",
    "torchvision==0.29.1",
    "types-protobuf",
    "types-PyYAML",
    "types-tqdm",
]


def shared(*folders: str) -> list[tuple[str, list[str]]]:
    """List the folders' files for `share/confseg_ros`, where ROS looks for them."""
    files = [
        path for folder in folders for path in Path(folder).rglob("*.*") if path.suffix != ".pyc"
    ]
    return [(f"share/{PACKAGE}/{path.parent}", [str(path)]) for path in sorted(files)]


setup(
    name=PACKAGE,
    version="0.1.0",
    description="Semantic segmentation for ROS 2 that says which pixels a robot may act on.",
    maintainer="confseg_ros maintainers",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[PACKAGE, f"{PACKAGE}.*"]),
    package_data={PACKAGE: ["py.typed", "config/*.*", "starter/*", "evaluation/templates/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{PACKAGE}"]),
        (f"share/{PACKAGE}", ["package.xml"]),
        *shared("launch", "config"),
    ],
    install_requires=[
        "apsw",
        "backports.zstd; python_version < '3.14'",
        "jinja2>=3",
        "lz4",
        "ml_dtypes!=0.7.0",  # ONNX imports it, and that release takes 0.6 s to load.
        "numpy>=1.21",
        "onnx>=1.16",
        "opencv-python-headless>=4.5",
        "openvino>=2025.1",
        "pillow>=9",
        "pycocotools",
        "pyyaml",
        "rosbags>=0.11",
        "scipy",
        "tqdm",
    ],
    extras_require={
        "cluster": CLUSTER,
        "demo": ROS_WHEELS,
        "dev": [*TRAIN, *CLUSTER, *TEST, *DEV],
        "gpu": ["cuda-bindings>=12.6.1"],
        "test": TEST,
        "train": TRAIN,
    },
    entry_points={
        "console_scripts": [
            "confseg = confseg_ros.cli.main:main",
            "confseg_node = confseg_ros.ros.main:main",
            "confseg_player = confseg_ros.ros.player:main",
            "confseg_watchdog = confseg_ros.ros.watchdog:main",
        ],
    },
)
