"""What only a real GPU can show. scripts/gpu.sh runs these."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest

from confseg_ros import Segmenter
from confseg_ros.runtime.tensorrt.library import load_library
from confseg_ros.runtime.tensorrt.probe import count_gpus, find_tensorrt, has_gpu
from confseg_ros.runtime.thresholds import Thresholds
from confseg_ros.scenes.ride import ride
from test.networks import constant_model

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not (find_tensorrt() and has_gpu()), reason="needs TensorRT and a GPU"),
]


@pytest.fixture(params=["fp32", "fp16"])
def precision(request):
    if request.param == "fp16" and not load_library().strongly_typed:
        pytest.skip("TensorRT 8.6 has fp32 only")
    return request.param


@pytest.fixture(scope="module")
def frames():
    return [rgb for rgb, _ in ride(7, frames=8, size=(1280, 720))]


def test_the_starter_makes_the_cpus_decisions(precision, frames, caplog):
    cpu = Segmenter(backend="cpu", precision="fp32")
    with closing(Segmenter(backend="tensorrt", precision=precision)) as gpu:
        same = np.mean([gpu(rgb).label == cpu(rgb).label for rgb in frames])
    assert same > {"fp32": 0.999, "fp16": 0.99}[precision]
    assert "without a CUDA graph" not in caplog.text


def test_the_tail_is_exact_and_rejects_what_is_not_finite(precision, tmp_path):
    logits = np.random.default_rng(0).uniform(-100, 100, (3, 32, 32)).astype(np.float32)
    logits[1, 0, :3] = np.nan, np.inf, -np.inf
    model = constant_model(tmp_path / "model.onnx", logits)
    everything = Thresholds.accept_all(("c0", "c1", "c2"))
    rgb = np.zeros((32, 32, 3), np.uint8)
    expected = Segmenter(model, everything, "cpu", precision="fp32")(rgb)
    with closing(Segmenter(model, everything, "tensorrt", precision=precision)) as gpu:
        got = gpu(rgb)
    assert np.flatnonzero(got.reject).tolist() == [0, 1, 2]
    np.testing.assert_allclose(got.aleatoric, expected.aleatoric, rtol=0, atol=1e-4)
    np.testing.assert_allclose(got.epistemic, expected.epistemic, rtol=0, atol=1e-4)


def test_a_cached_engine_gives_the_same_bytes_from_any_thread(frames):
    with closing(Segmenter()) as first, closing(Segmenter()) as second:
        assert (second.backend.name, second.backend.built) == ("tensorrt", False)
        with ThreadPoolExecutor(2) as pool:
            for ours, theirs in zip(pool.map(first, frames), map(second, frames), strict=True):
                np.testing.assert_array_equal(ours.label, theirs.label)
    assert count_gpus() >= 1


def test_new_thresholds_reach_the_cuda_graph(frames):
    with closing(Segmenter(backend="tensorrt")) as segment:
        assert segment(frames[0]).reject.any()
        segment.thresholds = Thresholds.accept_all(segment.classes)
        assert not segment(frames[0]).reject.any()
