"""What this machine has of TensorRT and a GPU, found without loading TensorRT."""

import ctypes
from importlib.util import find_spec
from pathlib import Path

from confseg_ros.errors import ConfsegError

DEVICE_TREE = Path("/proc/device-tree/compatible")
JETPACK_RELEASE = Path("/etc/nv_tegra_release")
FLAVOURS = {"tensorrt": "TensorRT", "tensorrt_rtx": "TensorRT-RTX"}
_STUB_LIBRARY, _NO_DEVICE = 34, 100


def choose_backend() -> tuple[str, str]:
    """Return the back end that `auto` takes here, and why.

    Raises:
        ConfsegError: On a Jetson without TensorRT, whose CPU is too slow to drive on.
    """
    if is_jetson():
        return "tensorrt", f"this Jetson has {FLAVOURS[require_tensorrt()]}"
    module = find_tensorrt()
    if module is None:
        return "cpu", "TensorRT is not installed"
    if not has_gpu():
        return "cpu", f"{FLAVOURS[module]} is installed, but there is no NVIDIA GPU"
    return "tensorrt", f"this machine has {FLAVOURS[module]} and an NVIDIA GPU"


def is_jetson() -> bool:
    """Tell whether this is a Jetson. Docker hides the device tree, so ask JetPack's file too."""
    return JETPACK_RELEASE.exists() or (
        DEVICE_TREE.exists() and b"nvidia,tegra" in DEVICE_TREE.read_bytes()
    )


def find_tensorrt() -> str | None:
    """Return the name of the TensorRT module to import, ordinary TensorRT before RTX."""
    return next((module for module in FLAVOURS if find_spec(module)), None)


def require_tensorrt() -> str:
    """Return the name of the TensorRT module to import, or say how to get one."""
    if module := find_tensorrt():
        return module
    if is_jetson():
        raise ConfsegError(
            "This is a Jetson, but Python finds no TensorRT. Run `sudo apt install nvidia-jetpack` "
            "and create the virtual environment with --system-site-packages, "
            "or ask for the cpu back end by name."
        )
    raise ConfsegError(
        "TensorRT is not installed. Run `pip install tensorrt cuda-bindings`, "
        "or use the cpu back end."
    )


def has_gpu() -> bool:
    """Tell whether there is an NVIDIA GPU.

    A driver that fails counts as one, so that the failure is reported and not driven past.
    """
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    return driver.cuInit(0) not in {_STUB_LIBRARY, _NO_DEVICE}


def count_gpus() -> int:
    """Count the GPUs that this process may use, once the TensorRT back end has opened."""
    driver, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(0)
    driver.cuDeviceGetCount(ctypes.byref(count))
    return count.value
