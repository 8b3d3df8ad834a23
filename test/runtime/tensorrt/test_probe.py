import sys
from types import SimpleNamespace

import pytest

from confseg_ros import Segmenter
from confseg_ros.errors import ConfsegError
from confseg_ros.runtime.tensorrt import probe
from confseg_ros.runtime.tensorrt.library import load_library


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Describe a machine: its TensorRT modules, what cuInit returns, and its Jetson files."""

    def describe(modules=(), cu_init=None, **files):
        def load(name):
            if cu_init is None:
                raise OSError(name)
            return SimpleNamespace(cuInit=lambda _flags: cu_init)

        monkeypatch.setattr(probe, "find_spec", lambda name: name in modules)
        monkeypatch.setattr(probe, "ctypes", SimpleNamespace(CDLL=load))
        for name in ("DEVICE_TREE", "JETPACK_RELEASE"):
            monkeypatch.setattr(probe, name, tmp_path / name)
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)

    return describe


@pytest.mark.parametrize(
    ("described", "backend", "reason"),
    [
        ({}, "cpu", "not installed"),
        ({"cu_init": 0}, "cpu", "not installed"),
        ({"DEVICE_TREE": b"raspberrypi,5-model-b\0"}, "cpu", "not installed"),
        ({"modules": ["tensorrt_rtx"]}, "cpu", "no NVIDIA GPU"),
        ({"modules": ["tensorrt"], "cu_init": 100}, "cpu", "no NVIDIA GPU"),
        ({"modules": ["tensorrt_rtx"], "cu_init": 0}, "tensorrt", "TensorRT-RTX and"),
        ({"modules": ["tensorrt", "tensorrt_rtx"], "cu_init": 0}, "tensorrt", "TensorRT and"),
        ({"modules": ["tensorrt"], "cu_init": 803}, "tensorrt", "GPU"),
        ({"modules": ["tensorrt"], "JETPACK_RELEASE": b"# R36"}, "tensorrt", "Jetson"),
    ],
)
def test_auto_says_what_it_takes_and_why(machine, described, backend, reason):
    machine(**described)
    taken, why = probe.choose_backend()
    assert taken == backend
    assert reason in why


@pytest.mark.parametrize(
    "sign", [{"JETPACK_RELEASE": b"# R36"}, {"DEVICE_TREE": b"nvidia,p3767\0nvidia,tegra234\0"}]
)
def test_a_jetson_without_tensorrt_is_an_error(machine, sign):
    machine(**sign)
    with pytest.raises(ConfsegError, match="system-site-packages"):
        probe.choose_backend()


def test_a_tensorrt_that_does_not_load_is_an_error_and_not_the_cpu(
    machine, model, tiny_thresholds, tmp_path, monkeypatch
):
    machine(["tensorrt"], cu_init=0)
    (tmp_path / "tensorrt.py").write_text("raise ImportError('libnvinfer.so.10: no such file')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "tensorrt", raising=False)
    load_library.cache_clear()
    with pytest.raises(ConfsegError, match="does not load: libnvinfer"):
        Segmenter(model, tiny_thresholds)
