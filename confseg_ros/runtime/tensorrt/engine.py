"""A loaded engine: its buffers, its stream, and the CUDA graph that runs a frame."""

import ctypes
import logging
import weakref
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from confseg_ros.runtime.backend import DeviceLostError, InferenceError, Tensors
from confseg_ros.runtime.tensorrt.device import Device
from confseg_ros.runtime.tensorrt.library import Library

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Buffer:
    """One tensor's fixed place on the GPU, and its twin in pinned host memory."""

    device: int
    host: int
    array: NDArray[Any]


class Engine:
    """Runs a serialised engine, for one thread at a time."""

    def __init__(self, library: Library, device: Device, plan: bytes) -> None:
        """Load the engine, run it once, and record that run as a CUDA graph.

        Raises:
            InferenceError: If TensorRT or CUDA fails. Nothing stays allocated.
        """
        self._device = device
        self._inputs: dict[str, _Buffer] = {}
        self._outputs: dict[str, _Buffer] = {}
        # TensorRT's runtime, engine and context, which must go in the reverse of that order.
        self._loaded: list[Any] = []
        device.make_current()
        with ExitStack() as resources:
            non_blocking = int(device.api.CUstream_flags.CU_STREAM_NON_BLOCKING)
            self._stream = device.call("cuStreamCreate", non_blocking)
            resources.callback(device.api.cuStreamDestroy, self._stream)
            resources.callback(self._loaded.clear)
            self._load(library, plan)
            self._bind(library, resources)
            resources.callback(device.api.cuStreamSynchronize, self._stream)
            # TensorRT finishes setting up in its first run, which a graph cannot record.
            self._enqueue()
            device.call("cuStreamSynchronize", self._stream)
            self._graph = self._capture(resources)
            resources.callback(device.api.cuCtxSetCurrent, device.context)
            self._release = weakref.finalize(self, resources.pop_all().close)
        # At exit the driver frees everything, and another thread may still be in a frame.
        self._release.atexit = False

    def run(self, inputs: Mapping[str, NDArray[Any]]) -> Tensors:
        """Run one frame, and return fresh arrays.

        Raises:
            InferenceError: This frame failed, and the next may not.
            DeviceLostError: The GPU is lost to this process.
        """
        if not self._release.alive:
            raise InferenceError("The TensorRT back end has been closed.")
        for name, buffer in self._inputs.items():
            buffer.array[...] = inputs[name]
        try:
            self._device.make_current()
            if self._graph is None:
                self._enqueue()
            else:
                self._device.call("cuGraphLaunch", self._graph, self._stream)
            self._device.call("cuStreamSynchronize", self._stream)
        except InferenceError as error:
            # CUDA repeats a fatal error on every later call, and reports any other once.
            (status,) = self._device.api.cuStreamSynchronize(self._stream)
            if status != self._device.api.CUresult.CUDA_SUCCESS:
                raise DeviceLostError(
                    f"The GPU is lost ({status.name}), and only a new process can reach it "
                    "again. `dmesg` may give the cause."
                ) from error
            raise
        return {name: buffer.array.copy() for name, buffer in self._outputs.items()}

    def close(self) -> None:
        """Give everything back to the GPU. Safe to repeat, and on a lost GPU."""
        self._release()

    def _load(self, library: Library, plan: bytes) -> None:
        loaded = self._loaded
        loaded.append(library.start("Runtime"))
        loaded.append(loaded[0].deserialize_cuda_engine(plan))
        loaded.append(None if loaded[1] is None else loaded[1].create_execution_context())
        if loaded[2] is None:
            raise InferenceError(
                f"{library.name} cannot load the engine on {self._device.description}, and gives "
                "its reason above."
            )

    def _bind(self, library: Library, resources: ExitStack) -> None:
        api, (_, engine, context) = library.api, self._loaded
        for name in map(engine.get_tensor_name, range(engine.num_io_tensors)):
            kind = np.uint8 if engine.get_tensor_dtype(name) == api.DataType.UINT8 else np.float32
            buffer = self._allocate(np.ones(tuple(engine.get_tensor_shape(name)), kind), resources)
            is_input = engine.get_tensor_mode(name) == api.TensorIOMode.INPUT
            (self._inputs if is_input else self._outputs)[name] = buffer
            if not context.set_tensor_address(name, buffer.device):
                raise InferenceError(f"{library.name} refuses the memory for {name}.")

    def _allocate(self, initial: NDArray[Any], resources: ExitStack) -> _Buffer:
        device = self._device
        on_device = int(device.call("cuMemAlloc", initial.nbytes))
        resources.callback(device.api.cuMemFree, on_device)
        on_host = int(device.call("cuMemAllocHost", initial.nbytes))
        resources.callback(device.api.cuMemFreeHost, on_host)
        memory = np.ctypeslib.as_array((ctypes.c_uint8 * initial.nbytes).from_address(on_host))
        array = memory.view(initial.dtype).reshape(initial.shape)
        array[...] = initial
        return _Buffer(on_device, on_host, array)

    def _enqueue(self) -> None:
        call, stream = self._device.call, self._stream
        for buffer in self._inputs.values():
            call("cuMemcpyHtoDAsync", buffer.device, buffer.host, buffer.array.nbytes, stream)
        if not self._loaded[-1].execute_async_v3(int(stream)):
            raise InferenceError("TensorRT could not run the engine, and gives its reason above.")
        for buffer in self._outputs.values():
            call("cuMemcpyDtoHAsync", buffer.host, buffer.device, buffer.array.nbytes, stream)

    def _capture(self, resources: ExitStack) -> object | None:
        """Record the copies and the kernels as one launch, or return None where that cannot be."""
        device = self._device
        # Thread-local, so that CUDA calls in other threads neither fail nor spoil the record.
        mode = device.api.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        try:
            device.call("cuStreamBeginCapture", self._stream, mode)
            try:
                self._enqueue()
            finally:
                graph = device.call("cuStreamEndCapture", self._stream)
                resources.callback(device.api.cuGraphDestroy, graph)
            launchable: object = device.call("cuGraphInstantiate", graph, 0)
        except InferenceError as error:
            _log.warning("This engine runs without a CUDA graph, which is slower. %s", error)
            return None
        resources.callback(device.api.cuGraphExecDestroy, launchable)
        return launchable
