import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from confseg_ros.calibration.counts import EVERYTHING, count
from confseg_ros.calibration.ladder import build_ladder, sketch
from confseg_ros.calibration.pixels import list_pixels
from confseg_ros.runtime.masks import Planes
from confseg_ros.runtime.refinement import Refinement
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.runtime.thresholds import Thresholds
from test.networks import constant_model

CLASSES = ("c0", "c1", "c2")


@pytest.fixture(scope="module")
def segmenter(tmp_path_factory):
    random = np.random.default_rng(0)
    logits = np.array([cv2.resize(random.normal(0, 9, (6, 8)), (64, 48)) for _ in CLASSES])
    logits += random.normal(0, 1, logits.shape)
    logits[0, 5, 5], logits[1, 20, 20] = np.nan, -np.inf
    model = constant_model(tmp_path_factory.mktemp("noise") / "m.onnx", logits)
    return Segmenter(model, Thresholds.accept_all(CLASSES), "cpu", probabilities=True)


@pytest.mark.parametrize(
    "refinement",
    [
        Refinement(),
        Refinement(median=True),
        Refinement(bins=True),
        Refinement(opening=3),
        Refinement(min_area=25),
        Refinement(label_cap=1),
        Refinement(median=True, bins=True, opening=3, min_area=9, label_cap=1),
    ],
    ids=repr,
)
def test_counts_are_exactly_those_of_the_published_mask(segmenter, refinement):
    random = np.random.default_rng(1)
    frame = np.zeros((101, 157, 3), np.uint8)
    truth = random.choice(np.uint8([0, 1, 2, 255]), frame.shape[:2])
    segmenter.thresholds = Thresholds.accept_all(CLASSES)
    masks = segmenter(frame)
    ladder = build_ladder([sketch(masks.native, refinement, 3)], 3, refinement)
    counts = count(masks.native, list_pixels(masks, truth), ladder, obstacles=(1,))

    assert counts[:, EVERYTHING, 0].sum() == (truth != 255).sum()
    mixed = random.integers(51, size=(30, len(counts))).tolist()
    for levels in [[0] * len(counts), [50] * len(counts), *mixed]:
        segmenter.thresholds = ladder.thresholds(levels, CLASSES)
        label = segmenter(frame).label
        counted = counts[np.arange(len(counts)), levels].reshape(-1, 3, 3).sum(axis=0)
        for class_id in range(3):
            under = truth[(label == class_id) & (truth != 255)]
            wrong = under[under != class_id]
            assert counted[class_id].tolist() == [len(under), len(wrong), (wrong == 1).sum()]


def planes_of(scores):
    zeros = np.zeros(scores.shape[1:], np.uint8)
    return Planes(zeros, zeros, zeros, *scores, scores[0])


@given(arrays(np.float32, (2, 8, 8), elements=st.floats(-1, 6, width=32)))
def test_the_look_up_is_an_exact_comparison_even_at_the_rungs(scores):
    ladder = build_ladder([sketch(planes_of(scores), Refinement(), 2)], 2, Refinement())
    rungs = ladder.rungs[:, :1]
    for probe in (scores, rungs, np.nextafter(rungs, 9), np.nextafter(rungs, 0)):
        accepted = (probe[..., None] <= rungs[:, None]).all(axis=0)
        assert (ladder.rejections(planes_of(probe))[1] == 50 - accepted.sum(axis=-1)).all()


def test_rungs_sit_at_even_quantiles_and_an_unseen_class_borrows_them():
    scores = np.linspace(0, 1, 5001, dtype=np.float32)[1:].reshape(50, 100)
    planes = planes_of(np.array([scores, scores / 10]))
    ladder = build_ladder([sketch(planes, Refinement(), 2)], 2, Refinement())
    expected = np.outer([1, 0.1], np.arange(1, 51) / 50)
    np.testing.assert_allclose(ladder.rungs, np.stack([expected] * 2, axis=1), rtol=1e-3)
