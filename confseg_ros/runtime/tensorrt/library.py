"""The installed TensorRT, and what its generation can do."""

import functools
import importlib
from dataclasses import dataclass
from typing import Any, Literal

from confseg_ros.errors import ConfsegError
from confseg_ros.runtime.tensorrt.probe import FLAVOURS, require_tensorrt

_OLDEST = (8, 6)


@dataclass(frozen=True)
class Library:
    """One TensorRT: 8.6, 10.x, 11.x or RTX.

    Attributes:
        api: The `tensorrt` or `tensorrt_rtx` module.
        logger: TensorRT's logger, which writes warnings and errors to standard error.
        name: Flavour and version.
    """

    api: Any
    logger: Any
    name: str

    @property
    def strongly_typed(self) -> bool:
        """Whether the graph sets each tensor's precision. On 8.6 the builder does."""
        return hasattr(self.api.NetworkDefinitionCreationFlag, "STRONGLY_TYPED")

    def start(self, part: Literal["Builder", "Runtime"]) -> Any:  # noqa: ANN401
        """Create one of the two objects through which TensorRT first reaches CUDA."""
        try:
            return getattr(self.api, part)(self.logger)
        except TypeError as error:  # How the bindings report that TensorRT returned nothing.
            raise ConfsegError(
                f"{self.name} cannot start, and gives its reason above. Most often it was built "
                "for a newer CUDA than the driver's: install the build for the CUDA that "
                "`nvidia-smi` shows, such as tensorrt-cu12, or on a Jetson JetPack's own."
            ) from error


@functools.cache  # The logger must outlive every object that TensorRT makes with it.
def load_library() -> Library:
    """Import TensorRT, or say why it cannot be used."""
    module = require_tensorrt()
    try:
        api = importlib.import_module(module)
    except (ImportError, OSError) as error:
        raise ConfsegError(
            f"{FLAVOURS[module]} is installed but does not load: {error}. "
            "Reinstall it for this machine's CUDA, or use the cpu back end."
        ) from error
    name = f"{FLAVOURS[module]} {api.__version__}"
    logger = api.Logger(api.Logger.WARNING)
    if module == "tensorrt":
        if tuple(int(part) for part in api.__version__.split(".")[:2]) < _OLDEST:
            raise ConfsegError(f"{name} is too old. Install 8.6 (JetPack 6.0) or later.")
        # The parser turns a few operators into plugins, which a cached engine needs again.
        api.init_libnvinfer_plugins(logger, "")
    return Library(api, logger, name)
