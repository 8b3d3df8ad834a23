"""The real node, with a stand-in for a GPU that does what a file beside its settings says."""

import sys
import time
from pathlib import Path

from confseg_ros.ros.main import main
from confseg_ros.runtime.backend import DeviceLostError, InferenceError
from confseg_ros.runtime.cpu import CpuBackend

FAULT = Path(sys.argv[sys.argv.index("--params-file") + 1]).with_name("gpu")
healthy_run = CpuBackend.run


def state():
    try:
        return FAULT.read_text()
    except FileNotFoundError:
        return ""


def run(self, inputs):
    while state() == "hangs":
        time.sleep(0.01)
    if state() == "fails":
        raise InferenceError("a kernel failed")
    if state() == "lost":
        raise DeviceLostError("the GPU has fallen off the bus")
    return healthy_run(self, inputs)


CpuBackend.run = run
sys.exit(main())
