"""The Python interface."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from confseg_ros import ConfsegError, Segmenter
from confseg_ros.runtime.thresholds import Thresholds

RED, GREEN, BLUE, GREY = np.uint8([[255, 0, 0], [0, 255, 0], [0, 0, 255], [128, 128, 128]])
FEWEST_PIXELS = 2 if cv2.__version__.startswith("4.5.") else 1  # It cannot scale a single pixel.


@pytest.fixture(scope="module")
def segment(tiny_model, tiny_thresholds):
    return Segmenter(tiny_model, tiny_thresholds, "cpu")


def stripes(*colours, width=160, height=90):
    return np.tile(np.repeat(colours, width // len(colours), axis=0), (height, 1, 1))


def test_sure_pixels_get_their_class_and_unsure_ones_are_rejected(segment):
    masks = segment(stripes(RED, GREEN, BLUE, GREY))
    np.testing.assert_array_equal(masks.label, np.tile(np.repeat([0, 1, 2, 255], 40), (90, 1)))
    np.testing.assert_array_equal(masks.reject, (masks.label == 255) * 255)
    assert masks.uncertainty[0, -1] > 250
    assert masks.uncertainty[0, 0] < 100


@given(st.integers(1, 200), st.integers(1, 200))
def test_all_masks_have_the_frames_size_and_agree_pixel_by_pixel(segment, width, height):
    assume(width * height >= FEWEST_PIXELS)
    masks = segment(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))
    accepted = (masks.aleatoric <= np.float32(0.5)) & (masks.epistemic <= np.float32(0.1))
    assert masks.label.shape == masks.uncertainty.shape == masks.confidence.shape == (height, width)
    np.testing.assert_array_equal(masks.label, np.where(accepted, masks.predicted, 255))


@given(st.integers(1, 300), st.integers(1, 300))
def test_masks_are_scaled_as_opencvs_exact_nearest_neighbour_does(segment, width, height):
    assume(width * height >= FEWEST_PIXELS)
    masks = segment(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))
    plane, size = masks.native.aleatoric, (width, height)
    wanted = cv2.resize(plane, size, interpolation=cv2.INTER_NEAREST_EXACT)
    np.testing.assert_array_equal(masks.aleatoric, wanted)


def test_a_result_outlives_later_calls_and_its_frame(segment):
    frame = stripes(RED, width=64, height=48)
    first = segment(frame)
    frame[:] = GREY
    segment(frame)
    assert (first.label == 0).all()
    assert first.aleatoric.max() < 0.5


def test_threads_can_share_a_segmenter(segment):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(segment, [stripes(colour) for colour in (RED, GREEN, BLUE)] * 20))
    assert [masks.label.max() for masks in results] == [0, 1, 2] * 20


def test_a_strided_or_read_only_frame_is_read_rightly(segment):
    frame = stripes(RED, GREEN, width=64, height=48)[..., ::-1]
    frame.flags.writeable = False
    assert segment(frame).label[0, [0, -1]].tolist() == [2, 1]


def test_new_thresholds_apply_to_the_next_frame(tiny_model, tiny_thresholds):
    segment = Segmenter(tiny_model, tiny_thresholds, "cpu")
    segment.thresholds = replace(segment.thresholds, aleatoric=(-1.0, 0.5, 0.5))
    assert segment(stripes(RED, GREEN)).label[0, [0, -1]].tolist() == [255, 1]
    with pytest.raises(ConfsegError, match="has the classes"):
        segment.thresholds = Thresholds.accept_all(("a", "b"))


@pytest.mark.parametrize(
    "frame",
    [None, np.zeros((4, 4), np.uint8), np.zeros((4, 4, 3)), np.zeros((0, 4, 3), np.uint8)],
)
def test_what_is_not_an_rgb_frame_is_refused(segment, frame):
    with pytest.raises(ConfsegError, match="H x W x 3 uint8"):
        segment(frame)


@pytest.mark.parametrize(("backend", "precision"), [("tpu", "auto"), ("cpu", "fp16")])
def test_an_unknown_back_end_or_precision_is_refused(
    tiny_model, tiny_thresholds, backend, precision
):
    with pytest.raises(ConfsegError, match=r"tpu|fp16"):
        Segmenter(tiny_model, tiny_thresholds, backend, precision=precision)


def test_another_model_never_runs_on_the_starters_thresholds(tiny_model):
    with pytest.raises(ConfsegError, match="confseg calibrate"):
        Segmenter(tiny_model)


def test_the_defaults_run_the_starter_without_torch_or_telemetry():
    script = (
        "import sys, numpy, confseg_ros\n"
        "masks = confseg_ros.Segmenter(backend='cpu')(numpy.zeros((9, 16, 3), 'uint8'))\n"
        "print(masks.label.shape, {'torch', 'scipy', 'openvino_telemetry'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "(9, 16) set()\n"
