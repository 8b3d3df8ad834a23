"""The report's figures against scikit-learn and plain definitions, on the same pixels."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from confseg_ros import Segmenter
from confseg_ros.calibration.pixels import list_pixels
from confseg_ros.evaluation import metrics
from confseg_ros.evaluation.evaluate import evaluate as evaluate_footage
from confseg_ros.evaluation.footage import open_footage
from confseg_ros.evaluation.histograms import BINS, score_histograms
from confseg_ros.io.dataset import open_dataset
from confseg_ros.parallel.pool import Pool
from confseg_ros.runtime.confusion import confusion
from confseg_ros.runtime.masks import Masks, Planes
from confseg_ros.runtime.thresholds import Thresholds
from test.evaluation.footage import murky, write_dataset
from test.networks import CLASSES

oracle = pytest.importorskip("sklearn.metrics")
calibration_curve = pytest.importorskip("sklearn.calibration").calibration_curve


def pixels_of(segmenter, samples):
    """Every labelled pixel's values, at the camera's size."""
    columns = {}
    for sample in samples:
        rgb, truth = sample.read()
        masks = segmenter(rgb)
        names = ("predicted", "label", "confidence", "aleatoric", "epistemic")
        planes = {name: getattr(masks, name) for name in names}
        planes["probability"] = np.dstack([masks.scale(p) for p in masks.native.probability])
        for name, plane in {**planes, "truth": truth}.items():
            columns.setdefault(name, []).append(plane[truth != 255])
    return SimpleNamespace(**{name: np.concatenate(parts) for name, parts in columns.items()})


def expected_figures(pixels):
    """Tables 1 and 2 and the selective figures, by their paths in report.json."""
    truth, predicted, confidence = pixels.truth, pixels.predicted, pixels.confidence
    right = truth == predicted
    accuracy, claimed = calibration_curve(right, confidence, n_bins=15)
    weights = np.histogram(confidence, 15, (0, 1))[0]
    errors = ~right[np.argsort(-confidence)]
    figures = {
        "pixel_accuracy": oracle.accuracy_score(truth, predicted),
        "mean_pixel_accuracy": oracle.balanced_accuracy_score(truth, predicted),
        "mean_iou": oracle.jaccard_score(truth, predicted, average="macro"),
        "fw_iou": oracle.jaccard_score(truth, predicted, average="weighted"),
        "ece": np.average(abs(accuracy - claimed), weights=weights[weights > 0]),
        "aurc": np.mean(errors.cumsum() / np.arange(1, len(errors) + 1)),
        "miss.rate": np.mean(pixels.label[truth == 1] == 0),
    }
    scores = {"aleatoric": pixels.aleatoric, "epistemic": pixels.epistemic}
    for name, score in {**scores, "total": sum(scores.values())}.items():
        figures[f"uncertainty.{name}.right"] = score[right].mean(dtype=float)
        figures[f"uncertainty.{name}.wrong"] = score[~right].mean(dtype=float)
    for index, name in enumerate(CLASSES):
        true, said, accepted = truth == index, predicted == index, pixels.label == index
        figures |= {
            f"classes.{name}.accuracy": oracle.accuracy_score(true, said),
            f"classes.{name}.iou": oracle.jaccard_score(true, said),
            f"classes.{name}.precision": oracle.precision_score(true, said),
            f"classes.{name}.recall": oracle.recall_score(true, said),
            f"classes.{name}.f1": oracle.f1_score(true, said),
            f"classes.{name}.ap": oracle.average_precision_score(
                true, pixels.probability[:, index]
            ),
            f"classes.{name}.coverage": accepted.sum() / said.sum(),
            f"classes.{name}.risk": np.mean(~true[accepted]),
            f"classes.{name}.rejected_pixels": said.sum() - accepted.sum(),
        }
    return figures


def differences(report, expected):
    def look_up(path):
        value = report
        for key in path.split("."):
            value = value[key]
        return value

    return {path: abs(look_up(path) - value) for path, value in expected.items()}


@pytest.fixture(scope="module")
def case(tiny_model, tmp_path_factory):
    sizes = [(64, 48), (101, 67), (40, 30)] * 4
    frames = (murky(seed, size) for seed, size in enumerate(sizes))
    root = write_dataset(tmp_path_factory.mktemp("murky"), frames, rides=2)
    thresholds = Thresholds(CLASSES, (0.85, 0.8, 0.95), (0.1, 0.1, 0.06))
    segmenter = Segmenter(tiny_model, thresholds, precision="fp32", probabilities=True)
    report = evaluate_footage(Pool(segmenter), open_footage([root], CLASSES)).report
    return SimpleNamespace(
        report=report, pixels=pixels_of(segmenter, open_dataset(root, CLASSES).samples)
    )


def test_every_figure_agrees_with_its_oracle(case):
    expected = expected_figures(case.pixels)
    assert min(expected.values()) > 0.003, "a figure near zero would agree by default"
    assert {
        path: gap for path, gap in differences(case.report, expected).items() if gap > 1e-3
    } == {}


def test_a_rides_figures_are_those_of_its_own_frames(evaluate, tmp_path):
    both = evaluate(write_dataset(tmp_path / "both", map(murky, range(4)), rides=2)).report
    alone = evaluate(write_dataset(tmp_path / "alone", map(murky, (2, 3)))).report
    ride = both["rides"]["ride1"]
    assert ride["first_frame"] == 2
    assert ride["mean_iou"] == alone["mean_iou"] != both["mean_iou"]
    for figure in ("iou", "risk"):
        assert ride[figure] == {name: row[figure] for name, row in alone["classes"].items()}


def test_the_sweeps_thresholds_give_the_figures_beside_them(case):
    pixels, sweep = case.pixels, case.report["alpha_sweep"]
    assert [row["alpha"] for row in sweep] == [0.01, 0.02, 0.05, 0.10]
    for index, name in enumerate(CLASSES):
        said = pixels.predicted == index
        for row in sweep[2:]:
            figures = row["classes"][name]
            accepted = (
                said
                & (pixels.aleatoric <= figures["aleatoric_threshold"])
                & (pixels.epistemic <= figures["epistemic_threshold"])
            )
            assert figures["rejected_pixels"] == said.sum() - accepted.sum()
            assert figures["coverage"] == pytest.approx(accepted.sum() / said.sum())
            assert figures["risk"] == pytest.approx(np.mean(pixels.truth[accepted] != index))
            assert 0.7 * row["alpha"] < figures["risk"] <= row["alpha"]


@given(st.integers(2, 254), st.data())
def test_confusion_counts_each_pixel_once_in_its_cell(classes, data):
    shape = data.draw(st.tuples(st.integers(1, 5), st.integers(1, 5)))
    ids = arrays(np.uint8, shape, elements=st.integers(0, classes - 1) | st.just(255))
    truth, said = data.draw(ids), data.draw(ids)
    expected = np.zeros((classes + 1, classes + 1), int)
    np.add.at(expected, (np.minimum(truth, classes), np.minimum(said, classes)), 1)
    assert np.array_equal(confusion(truth, said, classes), expected)


@given(st.integers(1, 40), st.integers(1, 40), st.integers(0, 99))
def test_counting_at_the_networks_size_equals_counting_the_cameras_pixels(width, height, seed):
    random = np.random.default_rng(seed)
    bins = random.integers(0, BINS, (3, 9, 13))
    probability = np.float32((bins + 0.5) / BINS)
    predicted, score = np.uint8(bins.argmax(0)), probability.max(0)
    planes = Planes(predicted, predicted, predicted, score, score, score, probability)
    masks = Masks(planes, (width, height))
    truth = random.choice(np.uint8([0, 1, 2, 255]), (height, width))

    def plainly(plane, second):
        keys = masks.scale(np.uint16(plane)) + BINS * second
        return np.bincount(keys[truth != 255], minlength=2 * BINS).reshape(2, BINS)

    found = score_histograms(planes, list_pixels(masks, truth), 3)
    assert np.array_equal(found[0], plainly(bins.max(0), masks.predicted != truth))
    assert np.array_equal(found[3:], [plainly(bins[c], truth != c) for c in range(3)])


@given(st.sampled_from([2, 3, 254]), st.integers(1, 40), st.integers(1, 40), st.booleans())
def test_both_confusions_are_those_of_the_cameras_masks(classes, width, height, labelled):
    random = np.random.default_rng(0)
    predicted = random.integers(classes, size=(9, 13), dtype=np.uint8)
    label = np.where(random.random(predicted.shape) < 0.3, np.uint8(255), predicted)
    masks = Masks(Planes(label, predicted, *[None] * 4), (width, height))
    truth = random.choice(
        np.uint8([0, 1, classes - 1, 255] if labelled else [255]), (height, width)
    )
    pixels = list_pixels(masks, truth if labelled else None)
    listed = map(pixels.of, (masks.native.predicted, masks.native.label))
    found = [confusion(pixels.truth, said, classes, pixels.weights) for said in listed]
    expected = [confusion(truth, said, classes) for said in (masks.predicted, masks.label)]
    assert np.array_equal(found, expected)


@given(st.lists(st.tuples(st.booleans(), st.integers(0, BINS - 1)), max_size=30))
def test_average_precision_is_exact_on_binned_scores(pixels):
    other, score = np.array([(False, 7), *pixels]).T
    histogram = np.zeros((2, BINS), int)
    np.add.at(histogram, (other, score), 1)
    expected = oracle.average_precision_score(1 - other, score)
    assert metrics.average_precision(histogram) == pytest.approx(expected)
