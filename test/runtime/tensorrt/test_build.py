"""The real builder. TensorRT-RTX needs no GPU, which proves parsing and types but no number."""

import io
import signal
import sys
import threading

import onnx
import pytest

from confseg_ros.errors import ConfsegError
from confseg_ros.files import STARTER_MODEL
from confseg_ros.model.assemble import extract
from confseg_ros.model.info import load_model
from confseg_ros.model.tail import OUTPUTS, PROBABILITY
from confseg_ros.runtime.tensorrt import build
from confseg_ros.runtime.tensorrt.backend import model_recipe
from confseg_ros.runtime.tensorrt.build import build_plan, recipe_for
from confseg_ros.runtime.tensorrt.library import load_library
from confseg_ros.runtime.tensorrt.probe import find_tensorrt, has_gpu
from test.networks import colour_model
from test.runtime.tensorrt import fake_tensorrt


@pytest.fixture
def library():
    if not (find_tensorrt() == "tensorrt_rtx" or (find_tensorrt() and has_gpu())):
        pytest.skip("needs tensorrt-rtx, or TensorRT and a GPU")
    return load_library()


def test_the_starter_builds_in_both_precisions(library):
    if not library.strongly_typed:
        pytest.skip("TensorRT 8.6 has fp32 only, which the GPU tests build")
    starter = load_model(STARTER_MODEL)
    full, half = (build_plan(library, model_recipe(library, starter, p)) for p in ("fp32", "fp16"))
    weights = sum(len(constant.raw_data) for constant in starter.proto.graph.initializer)
    assert len(full) > 0.9 * weights
    assert len(full) - len(half) > 0.4 * weights


def test_many_classes_and_their_probabilities_build(library, tmp_path):
    model = load_model(colour_model(tmp_path / "model.onnx", [f"c{n}" for n in range(150)]))
    plan = build_plan(library, model_recipe(library, model, "fp32", (*OUTPUTS, PROBABILITY)))
    assert PROBABILITY.encode() in plan


def test_an_operator_that_tensorrt_lacks_is_named(library, tiny_model):
    proto = onnx.load(tiny_model)
    next(node for node in proto.graph.node if node.op_type == "Abs").op_type = "Det"
    with pytest.raises(ConfsegError, match=r"(?s)cannot read the model.*Det.*cpu back end"):
        build_plan(library, recipe_for(library, extract(proto, proto.graph.output)))


@pytest.mark.parametrize(
    "name", ["Builder", "OnnxParser", "Runtime", "ICudaEngine", "IExecutionContext", "DataType"]
)
def test_the_stand_in_offers_nothing_that_tensorrt_lacks(library, name):
    offered = {member for member in dir(getattr(fake_tensorrt, name)) if member[0] != "_"}
    assert offered
    assert offered <= set(dir(getattr(library.api, name)))


def test_the_stand_in_offers_nothing_that_cuda_lacks(driver):
    offered = {name for name in dir(driver) if name.startswith("cu")}
    assert offered
    assert offered <= set(dir(sys.modules["cuda.bindings.driver"]))


def test_a_terminal_shows_the_builders_phases(trt, model, monkeypatch):
    drawn = threading.Event()

    class Terminal(io.StringIO):
        def isatty(self):
            return True

        def write(self, text):
            if "Build 0/4 > Timing 3/9" in text:
                drawn.set()

    def report(config):
        monitor = config.progress_monitor
        monitor.phase_start("Build", None, 4)
        monitor.phase_start("Fusing", "Build", 1)
        monitor.phase_finish("Fusing")
        monitor.phase_start("Timing", "Build", 9)
        return monitor.step_complete("Timing", 2) and drawn.wait(60)

    trt.during_build = report
    monkeypatch.setattr(build, "_REDRAW_SECONDS", 0.01)
    monkeypatch.setattr(sys, "stderr", Terminal())
    build_plan(load_library(), model_recipe(load_library(), model, "fp32"))
    assert drawn.is_set()


def test_ctrl_c_cancels_a_build(trt, model):
    cancelled = threading.Event()

    def interrupt(config):
        config.progress_monitor.phase_start("Timing", None, 6000)
        cancelled.wait(0.1)
        signal.raise_signal(signal.SIGTERM)
        for step in range(6000):
            if not config.progress_monitor.step_complete("Timing", step):
                cancelled.set()
            if cancelled.wait(0.01):
                break

    trt.during_build = interrupt
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            build_plan(load_library(), model_recipe(load_library(), model, "fp32"))
    finally:
        signal.signal(signal.SIGTERM, previous)
    assert cancelled.wait(60)


def test_a_failed_build_says_so(trt, model):
    trt.during_build = lambda _config: False
    with pytest.raises(ConfsegError, match="could not build"):
        build_plan(load_library(), model_recipe(load_library(), model, "fp32"))
