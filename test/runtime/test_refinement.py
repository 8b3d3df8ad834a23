import numpy as np
import pytest

from confseg_ros.runtime.refinement import Refinement
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.runtime.thresholds import Thresholds
from test.networks import constant_model

SURE, UNSURE, TORN = (30, -9, -9), (2, -9, -9), (40, 39, -9)


@pytest.fixture
def labels(tmp_path):
    """The published label for these H x W x 3 logits."""

    def segment(logits, pairs=((0.5, 0.1),) * 3, **options):
        model = constant_model(tmp_path / "m.onnx", logits.transpose(2, 0, 1))
        thresholds = Thresholds.from_pairs(("c0", "c1", "c2"), pairs, 1.0, Refinement(**options))
        segmenter = Segmenter(model, thresholds, "cpu", precision="fp32")
        return segmenter(np.zeros(logits.shape, np.uint8)).label

    return segment


def sure():
    return np.full((20, 20, 3), SURE, np.float32)


@pytest.mark.parametrize(
    ("options", "rejected"),
    [
        ({}, [True, True, True, True]),
        ({"median": True}, [False, False, True, True]),
        ({"opening": 3}, [False, False, True, True]),
        ({"min_area": 10}, [False, True, False, True]),
        ({"opening": 3, "min_area": 25}, [False, False, False, True]),
    ],
)
def test_a_speck_a_line_a_patch_and_a_region(labels, options, rejected):
    logits = sure()
    logits[2, 2] = logits[5, 2:18] = logits[8:11, 2:5] = logits[12:17, 10:15] = UNSURE
    label = labels(logits, **options)
    assert (label[[2, 5, 9, 14], [2, 9, 3, 12]] == 255).tolist() == rejected
    assert label[0, 0] == 0


def test_smoothing_never_accepts_a_non_finite_pixel_or_an_abstaining_class(labels):
    logits = sure()
    logits[2, 2, 1], logits[5, 5, 1], logits[9, 9] = np.nan, -np.inf, (-9, 30, -9)
    pairs = ((0.5, 0.1), (-1, 0.1), (0.5, 0.1))
    label = labels(logits, pairs, median=True, opening=3, min_area=25)
    assert np.argwhere(label).tolist() == [[2, 2], [5, 5], [9, 9]]
    assert (label[label > 0] == 255).all()


@pytest.mark.parametrize(("cap", "label"), [(1, 255), (2, 0)])
def test_the_label_cap_rejects_a_pixel_torn_between_more_classes(labels, cap, label):
    logits = sure()
    logits[3, 3] = TORN
    assert labels(logits, ((2, 2),) * 3, label_cap=cap)[3, 2:4].tolist() == [0, label]


@pytest.mark.parametrize("open_bin", range(3))
def test_each_confidence_bin_has_its_own_thresholds(labels, open_bin):
    logits = sure()
    logits[0, 1:3] = UNSURE, (-1, -9, -9)  # Confidence 0.61 and 0.40, beside 0.94.
    pairs = [(2, 2) if stratum // 3 == open_bin else (0, 0) for stratum in range(9)]
    assert np.flatnonzero(labels(logits, pairs, bins=True)[0, :3] == 0).tolist() == [open_bin]
