"""A stand-in for `cuda.bindings.driver`, as strict as a GPU where it matters.

Device addresses cannot be read from the host, nothing runs until its stream is synchronised, a
captured call does not run, a thread needs the context, and a fatal error repeats for ever.
"""

# ruff: noqa: N802

import ctypes
import functools
import itertools
import threading
from dataclasses import dataclass, field

from cuda.bindings import driver as real

Result = real.CUresult


class CudaError(Exception):
    pass


@dataclass
class Stream:
    pending: list = field(default_factory=list)
    recording: list | None = None


def entry(function, *, needs_context=True):
    """Give a function the bindings' calling convention: a tuple that starts with the status."""

    @functools.wraps(function)
    def call(self, *arguments):
        self.calls.append(function.__name__)
        status = self.lost or self.fail_once.pop(function.__name__, None)
        if needs_context and threading.get_ident() not in self.threads:
            status = status or Result.CUDA_ERROR_INVALID_CONTEXT
        try:
            result = None if status else function(self, *arguments)
        except CudaError as error:
            (status,) = error.args
        if status:
            return (status,)
        return (Result.CUDA_SUCCESS,) if result is None else (Result.CUDA_SUCCESS, result)

    return call


early = functools.partial(entry, needs_context=False)


class FakeDriver:
    CUresult = real.CUresult
    CUdevice_attribute = real.CUdevice_attribute
    CUstream_flags = real.CUstream_flags
    CUstreamCaptureMode = real.CUstreamCaptureMode

    def __init__(self):
        self.name, self.version, self.multiprocessors = b"Orin", 12060, 8
        self.lost, self.fail_once = None, {}
        self.calls, self.threads = [], set()
        self.memory, self.pinned, self.streams, self.graphs = {}, {}, {}, {}
        self._handles = itertools.count(1 << 60, 1 << 32)

    def held(self):
        return len(self.memory) + len(self.pinned) + len(self.streams) + len(self.graphs)

    def enqueue(self, stream, work):
        queue = self.streams[int(stream)]
        (queue.pending if queue.recording is None else queue.recording).append(work)

    def _add(self, table, value):
        handle = next(self._handles)
        table[handle] = value
        return handle

    @early
    def cuInit(self, flags):
        assert flags == 0

    @early
    def cuDeviceGet(self, ordinal):
        return real.CUdevice(ordinal)

    @early
    def cuDevicePrimaryCtxRetain(self, _device):
        return real.CUcontext(1)

    @early
    def cuCtxSetCurrent(self, _context):
        self.threads.add(threading.get_ident())

    @early
    def cuDriverGetVersion(self):
        return self.version

    @early
    def cuDeviceGetName(self, length, _device):
        return (self.name + b"\0").ljust(length)

    @early
    def cuDeviceGetAttribute(self, attribute, _device):
        values = {"MAJOR": 8, "MINOR": 7, "COUNT": self.multiprocessors}
        return values[attribute.name.rpartition("_")[2]]

    @entry
    def cuMemAlloc(self, size):
        return real.CUdeviceptr(self._add(self.memory, bytearray(b"\xab" * size)))

    @entry
    def cuMemFree(self, address):
        del self.memory[address]

    @entry
    def cuMemAllocHost(self, size):
        block = ctypes.create_string_buffer(size)
        self.pinned[ctypes.addressof(block)] = block
        return ctypes.addressof(block)

    @entry
    def cuMemFreeHost(self, address):
        del self.pinned[address]

    @entry
    def cuMemcpyHtoDAsync(self, device, host, size, stream):
        def copy():
            memoryview(self.memory[device])[:size] = self.pinned[host].raw[:size]

        self.enqueue(stream, copy)

    @entry
    def cuMemcpyDtoHAsync(self, host, device, size, stream):
        def copy():
            self.pinned[host][:size] = bytes(self.memory[device][:size])

        self.enqueue(stream, copy)

    @entry
    def cuStreamCreate(self, flags):
        assert flags == real.CUstream_flags.CU_STREAM_NON_BLOCKING
        return real.CUstream(self._add(self.streams, Stream()))

    @entry
    def cuStreamDestroy(self, stream):
        del self.streams[int(stream)]

    @entry
    def cuStreamSynchronize(self, stream):
        queue = self.streams[int(stream)]
        if queue.recording is not None:
            raise CudaError(Result.CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
        while queue.pending:
            queue.pending.pop(0)()

    @entry
    def cuStreamBeginCapture(self, stream, mode):
        assert mode == real.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        self.streams[int(stream)].recording = []

    @entry
    def cuStreamEndCapture(self, stream):
        queue = self.streams[int(stream)]
        recorded, queue.recording = queue.recording, None
        if None in recorded:
            raise CudaError(Result.CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)
        return real.CUgraph(self._add(self.graphs, recorded))

    @entry
    def cuGraphInstantiate(self, graph, flags):
        assert flags == 0
        return real.CUgraphExec(self._add(self.graphs, self.graphs[int(graph)]))

    @entry
    def cuGraphLaunch(self, graph, stream):
        assert isinstance(graph, real.CUgraphExec)
        for work in self.graphs[int(graph)]:
            self.enqueue(stream, work)

    @entry
    def cuGraphDestroy(self, graph):
        del self.graphs[int(graph)]

    @entry
    def cuGraphExecDestroy(self, graph):
        del self.graphs[int(graph)]
