"""The CPU back end, on OpenVINO."""

import platform
import sys
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

import onnx
from numpy.typing import NDArray

from confseg_ros.errors import ConfsegError
from confseg_ros.model.assemble import extract, join, split
from confseg_ros.model.info import Model
from confseg_ros.model.int8 import has_ranges, stored_ranges, to_int8
from confseg_ros.model.tail import INPUTS, OUTPUTS
from confseg_ros.runtime.backend import InferenceError, Tensors

# Under int8, this is the type of the layers that stay in floating point.
_ELEMENT_TYPES = {"fp32": "f32", "bf16": "bf16", "int8": "bf16"}


class CpuBackend:
    """Runs the network in fp32, bf16 or int8, and the tail in fp32.

    OpenVINO takes one precision for a graph, but as a rule keeps fp32 after the last convolution
    or resize. Where it does, network and tail run as one graph, which is faster than two.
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
        offered = [name for name in cpu_precisions() if name != "int8" or has_ranges(model.proto)]
        self.precision = offered[0] if precision == "auto" else precision
        if self.precision not in offered:
            raise ConfsegError(
                f"This CPU runs {model.path} in {' or '.join(offered)}, not in {precision}."
            )
        version = openvino.get_version().split("-")[0]
        self.identity = f"cpu openvino-{version} {self.precision} {platform.machine()}"

        network, tail = split_for(model, self.precision)
        tail = extract(tail, (value for value in tail.graph.output if value.name in outputs))
        lowered = partial(CpuGraph, precision=self.precision, threads=threads)
        self._graphs = [lowered(join(network, tail))]
        if not self._graphs[0].keeps_float32_after(INPUTS):
            self._graphs = [lowered(network), CpuGraph(tail, threads=threads)]

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> Tensors:
        """Return the graph's outputs by name."""
        outputs: Tensors = {}
        for graph in self._graphs:
            outputs = graph({**inputs, **outputs})
        return outputs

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
            self._compiled = core.compile_model(
                core.read_model(proto.SerializeToString()), "CPU", settings
            )
        except RuntimeError as error:
            raise ConfsegError(f"OpenVINO cannot run this network: {error}") from error
        self._request, self._tensor = self._compiled.create_infer_request(), openvino.Tensor
        self._inputs = [value.name for value in proto.graph.input]
        self._outputs = [value.name for value in proto.graph.output]

    def __call__(self, inputs: Mapping[str, NDArray[Any]]) -> Tensors:
        """Return the outputs by name, in arrays that no later call touches."""
        request = self._request
        # New tensors for each call cost less than copying out of the old ones.
        outputs = [self._tensor(old.element_type, old.shape) for old in request.output_tensors]
        try:
            request.set_output_tensors(dict(enumerate(outputs)))
            # On OpenVINO's own thread: a plain infer() leaks memory when the machine is busy.
            request.start_async({name: inputs[name] for name in self._inputs}, share_inputs=True)
            request.wait()
        except RuntimeError as error:
            raise InferenceError(f"Inference failed on the CPU: {error}") from error
        return {name: tensor.data for name, tensor in zip(self._outputs, outputs, strict=True)}

    def keeps_float32_after(self, inputs: Collection[str]) -> bool:
        """Tell whether no tensor that depends on these inputs was compiled to 16-bit floats."""
        reached: set[str] = set()
        for layer in self._compiled.get_runtime_model().get_ordered_ops():
            sources = {value.get_node().friendly_name for value in layer.input_values()}
            if layer.friendly_name in inputs or sources & reached:
                reached.add(layer.friendly_name)
                types = {port.get_element_type().get_type_name() for port in layer.outputs()}
                if types & {"bf16", "f16"}:
                    return False
        return reached.issuperset(inputs)


def split_for(model: Model, precision: str) -> tuple[onnx.ModelProto, onnx.ModelProto]:
    """Give the network, as it is compiled in this precision, and the tail."""
    network, tail = split(model.proto)
    return to_int8(network, stored_ranges(model.proto)) if precision == "int8" else network, tail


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
