"""The GPU, through CUDA's driver API, which works with whichever CUDA TensorRT was built on."""

from typing import Any

from confseg_ros.errors import ConfsegError
from confseg_ros.runtime.backend import InferenceError

_LONGEST_NAME = 256


class Device:
    """The first visible GPU, in the primary context that TensorRT uses too.

    The context is kept until the process ends, as TensorRT's own hold on it is.

    Attributes:
        api: The `cuda.bindings.driver` module.
        context: The primary context.
        description: Everything about the GPU and its driver that an engine is tuned to.
    """

    def __init__(self) -> None:
        """Start the driver and make the GPU current in this thread."""
        try:
            from cuda.bindings import driver  # noqa: PLC0415 (only GPU machines have it)
        except ImportError as error:
            raise ConfsegError(
                f"TensorRT needs NVIDIA's CUDA bindings ({error}). Run `pip install cuda-bindings`."
            ) from error
        self.api: Any = driver
        try:
            self.call("cuInit", 0)
        except (InferenceError, RuntimeError) as error:
            raise ConfsegError(
                f"No NVIDIA GPU can be used: {str(error).rstrip('.')}. Check the driver with "
                "`nvidia-smi` and CUDA_VISIBLE_DEVICES, or use the cpu back end."
            ) from error
        handle = self.call("cuDeviceGet", 0)
        self.context = self.call("cuDevicePrimaryCtxRetain", handle)
        self.make_current()

        attribute = self.api.CUdevice_attribute
        major, minor, processors = (
            self.call("cuDeviceGetAttribute", which, handle)
            for which in (
                attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
            )
        )
        padded: bytes = self.call("cuDeviceGetName", _LONGEST_NAME, handle)
        name = padded.partition(b"\0")[0].decode()
        cuda = self.call("cuDriverGetVersion")
        # Every Orin is called "Orin": only the multiprocessors tell a Nano from an AGX.
        self.description = (
            f"{name} (sm_{major}{minor}, {processors} multiprocessors, "
            f"CUDA {cuda // 1000}.{cuda % 1000 // 10})"
        )

    def make_current(self) -> None:
        """Let the calling thread use the GPU."""
        self.call("cuCtxSetCurrent", self.context)

    def call(self, function: str, *arguments: object) -> Any:  # noqa: ANN401
        """Call a driver function, and return its result if it has one.

        Raises:
            InferenceError: If the driver reports an error.
        """
        status, *results = getattr(self.api, function)(*arguments)
        if status != self.api.CUresult.CUDA_SUCCESS:
            raise InferenceError(f"{function} failed with {status.name}.")
        return results[0] if results else None
