"""What a back end is: something that executes the model's graph, and nothing more."""

from collections.abc import Mapping
from typing import Any, Protocol, TypeAlias

from numpy.typing import NDArray

from confseg_ros.errors import ConfsegError

BACKENDS = ("auto", "cpu", "tensorrt")
PRECISIONS = ("auto", "fp32", "fp16", "bf16", "int8")

Tensors: TypeAlias = dict[str, NDArray[Any]]


class InferenceError(ConfsegError):
    """The back end failed on a frame."""


class DeviceLostError(InferenceError):
    """The GPU is gone, and only a new process can reach it again."""


class Backend(Protocol):
    """Executes one model. One thread uses it at a time.

    Attributes:
        name: "cpu" or "tensorrt".
        precision: The network's; the tail is always in float32.
        identity: Runtime, version, precision and device: all that can change a decision.
    """

    name: str
    precision: str
    identity: str

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> Tensors:
        """Return the graph's outputs by name, in arrays that no later call touches."""

    def close(self) -> None:
        """Release the device."""
