"""The CPU back end, on OpenVINO."""

import platform
import sys
from collections.abc import Mapping, Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

import onnx
from numpy.typing import NDArray

from confseg_ros.errors import ConfsegError
from confseg_ros.model.assemble import IMAGE, LOGITS, extract, split
from confseg_ros.model.info import Model
from confseg_ros.model.int8 import stored_ranges, to_int8
from confseg_ros.model.tail import OUTPUTS
from confseg_ros.runtime.backend import InferenceError, Tensors

# Under int8, this is the type of the layers that stay in floating point.
_ELEMENT_TYPES = {"fp32": "f32", "bf16": "bf16", "int8": "bf16"}


class CpuBackend:
    """Runs the network in fp32, bf16 or int8, and the tail in fp32.

    OpenVINO sets precision for a whole graph, so the two are compiled apart.

    Attributes:
        network: The first of them, from `image` to `logits`.
    """

    name = "cpu"

    def __init__(
        self,
        model: Model,
        *,
        precision: str = "auto",
        outputs: Sequence[str] = OUTPUTS,
        threads: int = 0,
    ) -> None:
        openvino = _import_openvino()
        ranges = stored_ranges(model.proto)
        offered = [name for name in cpu_precisions() if ranges or name != "int8"]
        self.precision = offered[0] if precision == "auto" else precision
        if self.precision not in offered:
            raise ConfsegError(
                f"This CPU runs {model.path} in {' or '.join(offered)}, not in {precision}."
            )
        version = openvino.get_version().split("-")[0]
        self.identity = f"cpu openvino-{version} {self.precision} {platform.machine()}"

        network, tail = split(model.proto)
        tail = extract(tail, (value for value in tail.graph.output if value.name in outputs))
        if self.precision == "int8":
            network = to_int8(network, ranges)
        self.network = CpuGraph(network, precision=self.precision, threads=threads)
        self._tail = CpuGraph(tail, threads=threads)

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> Tensors:
        """Return the graph's outputs by name."""
        rest = dict(inputs)
        logits = self.network({IMAGE: rest.pop(IMAGE)})[LOGITS]
        return self._tail({LOGITS: logits, **rest})

    def close(self) -> None:
        """Do nothing: memory is all that this back end holds."""


class CpuGraph:
    """Any ONNX graph, compiled for this CPU. Call it with arrays by input name."""

    def __init__(
        self, proto: onnx.ModelProto, *, precision: str = "fp32", threads: int = 0
    ) -> None:
        openvino = _import_openvino()
        settings = {
            "INFERENCE_PRECISION_HINT": _ELEMENT_TYPES[precision],
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            # Pinned threads would make two cameras' nodes fight over the same cores.
            "ENABLE_CPU_PINNING": False,
        }
        core = openvino.Core()
        try:
            compiled = core.compile_model(
                core.read_model(proto.SerializeToString()), "CPU", settings
            )
        except RuntimeError as error:
            raise ConfsegError(f"OpenVINO cannot run this network: {error}") from error
        self._request = compiled.create_infer_request()
        self._names = [value.name for value in proto.graph.output]

    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> Tensors:
        """Return the outputs by name, in arrays that no later call touches."""
        try:
            # On OpenVINO's own thread: a plain infer() leaks memory when the machine is busy.
            self._request.start_async(dict(inputs), share_inputs=True)
            self._request.wait()
        except RuntimeError as error:
            raise InferenceError(f"Inference failed on the CPU: {error}") from error
        results = (tensor.data.copy() for tensor in self._request.output_tensors)
        return dict(zip(self._names, results, strict=True))


def cpu_precisions() -> tuple[str, ...]:
    """List the precisions that this CPU has instructions for, fastest first."""
    features = _import_openvino().Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    # Every CPU with bf16 also has the integer dot product, without which int8 sums saturate.
    return ("int8", "bf16", "fp32") if "BF16" in features else ("fp32",)


def _import_openvino() -> ModuleType:
    """Import OpenVINO without its model converter, which sends telemetry as it loads."""
    if "openvino" not in sys.modules:
        sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]
        try:
            import_module("openvino")
        finally:
            del sys.modules["openvino.tools.ovc"]
    return sys.modules["openvino"]
