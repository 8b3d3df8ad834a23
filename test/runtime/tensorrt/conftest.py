"""A machine with a stand-in GPU."""

import sys

import pytest

from confseg_ros.model.info import load_model
from confseg_ros.runtime.tensorrt.library import load_library
from test.runtime.tensorrt.fake_tensorrt import FakeTensorRt


@pytest.fixture(scope="session")
def model(tiny_model):
    return load_model(tiny_model)


@pytest.fixture
def driver(monkeypatch, tmp_path):
    bindings = pytest.importorskip("cuda.bindings")
    from test.runtime.tensorrt.fake_cuda import FakeDriver  # noqa: PLC0415

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(bindings, "driver", FakeDriver())
    return bindings.driver


@pytest.fixture
def trt(request, driver, monkeypatch):
    """TensorRT 10, or the generation that the test is parametrised with."""
    module = FakeTensorRt(driver, getattr(request, "param", "10"))
    monkeypatch.setitem(sys.modules, "tensorrt", module)
    load_library.cache_clear()
    yield module
    load_library.cache_clear()
