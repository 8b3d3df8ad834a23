"""A stand-in for TensorRT, whose engines compute the real graph from the addresses bound to them.

A plan is the ONNX graph itself. Each generation's flags have the bits of its real bindings.
"""

import functools
from enum import Enum, IntEnum
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import numpy as np
import onnx

from confseg_ros.runtime.cpu import CpuGraph

GENERATIONS = {
    "8.6": ("8.6.1", {"EXPLICIT_BATCH": 0}, {"FP16": 0, "INT8": 1, "TF32": 7}),
    "10": ("10.3.0", {"EXPLICIT_BATCH": 0, "STRONGLY_TYPED": 1}, {"FP16": 0, "INT8": 1, "TF32": 6}),
    "11": ("11.4.0.106", {"STRONGLY_TYPED": 0}, {"TF32": 6, "STRICT_NANS": 23}),
}

DataType = Enum("DataType", ["FLOAT", "UINT8"])
TensorIOMode = Enum("TensorIOMode", ["INPUT", "OUTPUT"])


class FakeTensorRt:
    """The module. A test reads `builds`, and sets the other lower-case attributes for a fault."""

    __spec__ = ModuleSpec("tensorrt", None)
    DataType, TensorIOMode = DataType, TensorIOMode

    def __init__(self, driver, generation):
        self.__version__, network_flags, builder_flags = GENERATIONS[generation]
        self.NetworkDefinitionCreationFlag = IntEnum("NetworkFlag", network_flags)
        self.BuilderFlag = IntEnum("BuilderFlag", builder_flags)
        if generation != "8.6":
            self.IProgressMonitor = type("IProgressMonitor", (), {})
        self.Builder = lambda _logger: Builder(self)
        self.Runtime = lambda _logger: Runtime(self)
        self.OnnxParser = lambda network, _logger: OnnxParser(network)
        self.driver, self.builds = driver, []
        self.during_build = lambda _config: True
        self.spoil = lambda _inputs, _outputs: None
        self.refused_loads, self.capturable, self.binds, self.executes = 0, True, True, True

    class Logger:
        WARNING = 2

        def __init__(self, severity):
            self.severity = severity

    def init_libnvinfer_plugins(self, _logger, _namespace):
        return True


class Builder:
    def __init__(self, module):
        self._module = module

    def create_network(self, flags):
        return SimpleNamespace(flags=flags)

    def create_builder_config(self):
        return SimpleNamespace(flags=1 << self._module.BuilderFlag.TF32)

    def build_serialized_network(self, network, config):
        module = self._module
        flags = {flag.name for flag in module.BuilderFlag if config.flags >> flag & 1}
        flags |= {
            flag.name for flag in module.NetworkDefinitionCreationFlag if network.flags >> flag & 1
        }
        module.builds.append(
            SimpleNamespace(flags=flags, model=onnx.load_from_string(network.onnx))
        )
        return memoryview(network.onnx) if module.during_build(config) else None


class OnnxParser:
    def __init__(self, network):
        self._network = network

    def parse(self, model):
        onnx.checker.check_model(model, full_check=True)
        self._network.onnx = model
        return True


class Runtime:
    def __init__(self, module):
        self._module = module

    def deserialize_cuda_engine(self, plan):
        if self._module.refused_loads:
            self._module.refused_loads -= 1
            return None
        return ICudaEngine(self._module, plan)


class ICudaEngine:
    def __init__(self, module, plan):
        self._module, self._plan = module, plan
        graph = onnx.load_from_string(plan).graph
        self._inputs = [value.name for value in graph.input]
        # TensorRT promises no order.
        values = sorted([*graph.input, *graph.output], key=lambda value: value.name)
        self._types = {value.name: value.type.tensor_type for value in values}

    @property
    def num_io_tensors(self):
        return len(self._types)

    def get_tensor_name(self, index):
        return list(self._types)[index]

    def get_tensor_shape(self, name):
        return [side.dim_value for side in self._types[name].shape.dim]

    def get_tensor_dtype(self, name):
        return DataType[onnx.TensorProto.DataType.Name(self._types[name].elem_type)]

    def get_tensor_mode(self, name):
        return TensorIOMode.INPUT if name in self._inputs else TensorIOMode.OUTPUT

    def create_execution_context(self):
        return IExecutionContext(self._module, self._types, self._inputs, _compile(self._plan))


class IExecutionContext:
    def __init__(self, module, types, inputs, graph):
        self._module, self._types, self._inputs, self._graph = module, types, inputs, graph
        self._addresses, self._warm = {}, False

    def set_tensor_address(self, name, memory):
        assert type(memory) is int
        self._addresses[name] = memory
        return self._module.binds

    def execute_async_v3(self, stream_handle):
        assert type(stream_handle) is int
        module, driver = self._module, self._module.driver
        if driver.lost or not module.executes or self._addresses.keys() != self._types.keys():
            return False
        capturing = driver.streams[stream_handle].recording is not None
        if capturing and not (self._warm and module.capturable):
            driver.enqueue(stream_handle, None)
            return False
        self._warm = True
        driver.enqueue(stream_handle, functools.partial(self._compute, dict(self._addresses)))
        return True

    def _compute(self, addresses):
        tensors = {}
        for name, kind in self._types.items():
            memory = self._module.driver.memory[addresses[name]]
            values = np.frombuffer(memory, onnx.helper.tensor_dtype_to_np_dtype(kind.elem_type))
            tensors[name] = values.reshape([side.dim_value for side in kind.shape.dim])
        inputs = {name: tensors[name] for name in self._inputs}
        outputs = self._graph(inputs)
        self._module.spoil(inputs, outputs)
        for name, values in outputs.items():
            tensors[name][...] = values


@functools.cache
def _compile(plan):
    return CpuGraph(onnx.load_from_string(plan), threads=1)
