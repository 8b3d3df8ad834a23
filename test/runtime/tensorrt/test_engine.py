"""Buffers, stream and CUDA graph, against the stand-in GPU."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from confseg_ros.runtime.backend import DeviceLostError, InferenceError
from confseg_ros.runtime.cpu import CpuBackend
from confseg_ros.runtime.tensorrt.backend import model_recipe
from confseg_ros.runtime.tensorrt.device import Device
from confseg_ros.runtime.tensorrt.engine import Engine
from confseg_ros.runtime.tensorrt.library import load_library


@pytest.fixture(scope="module")
def cpu(model):
    return CpuBackend(model, precision="fp32", threads=1)


@pytest.fixture
def start(trt, model):  # noqa: ARG001
    plan = model_recipe(load_library(), model, "fp32").graph
    return lambda: Engine(load_library(), Device(), plan)


def frame(seed):
    rng = np.random.default_rng(seed)
    return {
        "image": rng.integers(0, 256, (1, 48, 64, 3), np.uint8),
        "aleatoric_threshold": rng.uniform(0.5, 1, 3).astype(np.float32),
        "epistemic_threshold": rng.uniform(0, 0.1, 3).astype(np.float32),
        "temperature": rng.uniform(0.5, 2, 1).astype(np.float32),
    }


def assert_same(got, expected):
    assert got.keys() == expected.keys()
    for name, values in expected.items():
        assert (got[name].shape, got[name].dtype) == (values.shape, values.dtype)
        assert np.isclose(got[name], values, rtol=0, atol=1e-5).mean() > 0.999, name


@pytest.mark.parametrize("capturable", [True, False])
def test_every_frame_gets_its_own_answer_and_keeps_it(trt, start, cpu, capturable):
    trt.capturable = capturable
    engine = start()

    @given(st.integers(0, 2**32), st.integers(0, 2**32))
    def holds(first, second):
        earlier, later = engine.run(frame(first)), engine.run(frame(second))
        assert_same(earlier, cpu.run(frame(first)))
        assert_same(later, cpu.run(frame(second)))

    holds()


def test_a_frame_is_one_launch(driver, start):
    engine = start()
    driver.calls.clear()
    engine.run(frame(0))
    assert driver.calls == ["cuCtxSetCurrent", "cuGraphLaunch", "cuStreamSynchronize"]


def test_an_engine_that_cannot_be_captured_says_so(trt, start, caplog):
    trt.capturable = False
    start()
    assert "without a CUDA graph" in caplog.text


def test_another_thread_can_run_and_close_it(driver, start, cpu):
    engine = start()
    with ThreadPoolExecutor(1) as pool:
        assert_same(pool.submit(engine.run, frame(1)).result(), cpu.run(frame(1)))
        driver.threads.clear()
        pool.submit(engine.close).result()
    assert driver.held() == 0


def test_closing_frees_everything_once_and_leaves_results_whole(driver, start, cpu):
    engine = start()
    result = engine.run(frame(2))
    assert driver.held() > 0
    engine.close()
    engine.close()
    assert driver.held() == 0
    assert_same(result, cpu.run(frame(2)))
    with pytest.raises(InferenceError, match="closed"):
        engine.run(frame(2))


def test_a_forgotten_engine_is_freed(driver, start):
    start()
    gc.collect()
    assert driver.held() == 0


@pytest.mark.parametrize(
    "function", ["cuStreamCreate", "cuMemAlloc", "cuMemAllocHost", "cuMemcpyDtoHAsync"]
)
def test_a_cuda_failure_at_the_start_is_named_and_leaks_nothing(driver, start, function):
    driver.fail_once[function] = driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY
    with pytest.raises(InferenceError, match=f"{function} failed with CUDA_ERROR_OUT_OF_MEMORY"):
        start()
    assert driver.held() == 0


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"refused_loads": 1}, "cannot load"),
        ({"binds": False}, "refuses the memory"),
        ({"executes": False}, "could not run"),
    ],
)
def test_tensorrts_quiet_refusals_are_errors(driver, trt, start, fault, message):
    vars(trt).update(fault)
    with pytest.raises(InferenceError, match=message):
        start()
    assert driver.held() == 0


def test_a_passing_failure_costs_one_frame(driver, start, cpu):
    engine = start()
    driver.fail_once["cuGraphLaunch"] = driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY
    with pytest.raises(InferenceError) as raised:
        engine.run(frame(3))
    assert not isinstance(raised.value, DeviceLostError)
    assert_same(engine.run(frame(4)), cpu.run(frame(4)))


@pytest.mark.parametrize("capturable", [True, False])
def test_a_lasting_failure_is_a_lost_gpu(driver, trt, start, capturable):
    trt.capturable = capturable
    engine = start()
    driver.lost = driver.CUresult.CUDA_ERROR_ILLEGAL_ADDRESS
    with pytest.raises(DeviceLostError, match="CUDA_ERROR_ILLEGAL_ADDRESS"):
        engine.run(frame(5))
    engine.close()
