"""From a model file to masks through the stand-in GPU, with the cache and `confseg engine`."""

import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from confseg_ros import Segmenter
from confseg_ros.errors import ConfsegError
from confseg_ros.files import cache_folder
from confseg_ros.model.info import ModelInfo, load_model
from confseg_ros.runtime.backend import DeviceLostError
from confseg_ros.runtime.tensorrt import backend, check
from confseg_ros.runtime.tensorrt.backend import TensorRtBackend
from confseg_ros.runtime.tensorrt.check import probes
from confseg_ros.runtime.tensorrt.library import load_library
from confseg_ros.scenes.ride import random_view
from test.networks import CLASSES, colour_model, network, save_model


@pytest.fixture(scope="module", autouse=True)
def _probe_each_model_once():
    made = {}

    def remembered(model):
        if model.digest not in made:
            made[model.digest] = list(probes(model))
        return made[model.digest]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(check, "probes", remembered)
        yield


def engines():
    return list(cache_folder().glob("engines/*"))


def blank_labels(_inputs, outputs):
    outputs["label"][...] = 0


@pytest.mark.parametrize(
    ("trt", "precision", "flags"),
    [
        ("8.6", "fp32", {"EXPLICIT_BATCH"}),
        ("10", "fp16", {"STRONGLY_TYPED"}),
        ("11", "fp16", {"STRONGLY_TYPED", "STRICT_NANS"}),
    ],
    indirect=["trt"],
)
def test_each_generation_gives_the_cpus_masks(trt, model, tiny_thresholds, precision, flags):
    rgb = random_view(9, (160, 90))[0]
    segment = Segmenter(model, tiny_thresholds, "tensorrt", probabilities=True)
    got = segment(rgb)
    expected = Segmenter(model, tiny_thresholds, "cpu", precision="fp32", probabilities=True)(rgb)

    assert (got.label == expected.label).mean() > 0.99
    np.testing.assert_allclose(got.native.probability, expected.native.probability, atol=0.01)
    (build,) = trt.builds
    assert build.flags == flags
    halved = any(c.data_type == TensorProto.FLOAT16 for c in build.model.graph.initializer)
    assert halved == (precision == "fp16")
    assert segment.backend.identity == (
        f"TensorRT {trt.__version__} {precision} Orin (sm_87, 8 multiprocessors, CUDA 12.6)"
    )


@pytest.mark.parametrize(("trt", "asked"), [("8.6", "fp16"), ("10", "bf16")], indirect=["trt"])
def test_a_precision_that_it_lacks_is_refused(trt, model, asked):
    with pytest.raises(ConfsegError, match=f"fp32, not {asked}"):
        TensorRtBackend(model, precision=asked)
    assert not trt.builds


@pytest.mark.parametrize(("trt", "flagged"), [("8.6", True), ("10", False)], indirect=["trt"])
def test_an_int8_network_is_built_as_it_is(trt, tmp_path, flagged):
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "step", "zero"], ["q"]),
        helper.make_node("DequantizeLinear", ["q", "step", "zero"], ["d"]),
        helper.make_node("Conv", ["d", "w"], ["y"]),
    ]
    body = network(nodes, {"step": 1 / 127, "w": 8 * np.eye(3).reshape(3, 3, 1, 1)}, (64, 48))
    body.graph.initializer.append(numpy_helper.from_array(np.array(0, np.int8), "zero"))
    model = load_model(save_model(tmp_path / "int8.onnx", body, ModelInfo(CLASSES, (64, 48))))
    assert TensorRtBackend(model).precision == "fp32"
    assert ("INT8" in trt.builds[0].flags) == flagged


def test_an_engine_that_disagrees_is_refused_freed_and_not_kept(driver, trt, model):
    trt.spoil = blank_labels
    with pytest.raises(ConfsegError, match=r"disagrees with the CPU: its label .* precision fp32"):
        TensorRtBackend(model)
    assert (driver.held(), engines()) == (0, [])


def test_the_second_start_builds_nothing(trt, model):
    first, second = TensorRtBackend(model), TensorRtBackend(model)
    assert (first.built, second.built, len(trt.builds)) == (True, False, 1)
    assert engines() == [second.engine_file]


def test_whatever_an_engine_depends_on_gives_another_engine(
    driver, trt, model, tmp_path, monkeypatch
):
    retrained = onnx.load(colour_model(tmp_path / "other.onnx"))
    bias = next(c for c in retrained.graph.initializer if c.name.endswith("/b"))
    bias.raw_data = np.float32([-8, -8, -7]).tobytes()
    onnx.save(retrained, tmp_path / "other.onnx")
    monkeypatch.setattr(backend, "find_fault", lambda *_: None)

    TensorRtBackend(model)
    assert TensorRtBackend(load_model(tmp_path / "other.onnx")).built
    assert TensorRtBackend(model, precision="fp32").built
    assert TensorRtBackend(model, outputs=("label",)).built
    for owner, name, value in [
        (driver, "name", b"Thor"),
        (driver, "multiprocessors", 16),
        (driver, "version", 13000),
        (trt, "__version__", "10.7.0"),
        (trt, "BuilderFlag", type(trt)(driver, "11").BuilderFlag),
    ]:
        setattr(owner, name, value)
        load_library.cache_clear()
        assert TensorRtBackend(model).built, name


@pytest.mark.parametrize(
    "damage",
    [
        lambda _data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:-40] + bytes([data[-40] ^ 1]) + data[-39:],
    ],
)
def test_a_damaged_engine_is_built_again(trt, model, damage, caplog):
    path = TensorRtBackend(model).engine_file
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    TensorRtBackend(model)
    assert (len(trt.builds), path.read_bytes()) == (2, whole)
    assert "is damaged" in caplog.text


def test_a_cached_engine_that_tensorrt_refuses_is_built_again(trt, model):
    TensorRtBackend(model)
    trt.refused_loads = 1
    assert TensorRtBackend(model).built


def test_a_cached_engine_is_checked_too(trt, model, caplog):
    TensorRtBackend(model)
    trt.spoil = blank_labels
    trt.during_build = lambda _config: setattr(trt, "spoil", lambda *_: None) or True
    assert TensorRtBackend(model).built
    assert "disagrees with the CPU" in caplog.text


def test_a_gpu_lost_in_the_check_is_not_blamed_on_the_cache(driver, trt, model):
    TensorRtBackend(model)

    def lose(inputs, _outputs):
        if inputs["image"].std():
            driver.lost = driver.CUresult.CUDA_ERROR_LAUNCH_FAILED

    trt.spoil = lose
    with pytest.raises(DeviceLostError):
        TensorRtBackend(model)
    assert len(trt.builds) == 1


@pytest.mark.usefixtures("trt")
def test_a_home_that_cannot_be_written_stops_only_confseg_engine(
    model, confseg, tmp_path, monkeypatch, caplog
):
    (tmp_path / "home").touch()  # Permissions would not stop root.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home" / ".cache"))
    assert TensorRtBackend(model).engine_file is None
    assert "every start will build it again" in caplog.text
    result = confseg("engine", "--model", model.path)
    assert result.status == 1
    assert "could not be kept" in result.err


def test_confseg_engine_builds_the_engine_that_the_node_loads(
    driver, trt, model, tiny_thresholds, confseg
):
    first, second = (confseg("engine", "--model", model.path) for _ in range(2))
    assert (first.status, second.status, driver.held()) == (0, 0, 0)
    assert first.out.startswith("Built")
    assert second.out.startswith("Loaded")
    segment = Segmenter(model, tiny_thresholds, "tensorrt")
    assert str(segment.backend.engine_file) in first.out
    assert len(trt.builds) == 1


@pytest.mark.usefixtures("trt")
def test_confseg_engine_with_no_gpu_gives_one_message(driver, model, confseg):
    driver.fail_once["cuInit"] = driver.CUresult.CUDA_ERROR_NO_DEVICE
    result = confseg("engine", "--model", model.path)
    assert (result.status, result.err.count("\n")) == (1, 1)
    assert "CUDA_ERROR_NO_DEVICE" in result.err


@pytest.mark.usefixtures("trt")
def test_missing_bindings_are_named(model, monkeypatch):
    monkeypatch.setitem(sys.modules, "cuda.bindings", None)
    with pytest.raises(ConfsegError, match="pip install cuda-bindings"):
        TensorRtBackend(model)


@pytest.mark.parametrize("part", ["Builder", "Runtime"])
def test_a_tensorrt_too_new_for_the_driver_gives_one_message(driver, trt, model, confseg, part):
    def fail(_logger):
        raise TypeError("pybind11::init(): factory function returned nullptr")

    setattr(trt, part, fail)
    result = confseg("engine", "--model", model.path)
    assert (result.status, driver.held()) == (1, 0)
    assert "newer CUDA than the driver's" in result.err


def test_an_older_tensorrt_is_refused(trt, model):
    trt.__version__ = "8.5.2.2"
    with pytest.raises(ConfsegError, match=r"8\.5\.2\.2 is too old"):
        TensorRtBackend(model)
