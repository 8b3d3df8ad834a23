"""Splits, augmentation and the teacher's labels."""

from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from confseg_ros.arrays import CLASSES
from confseg_ros.io.dataset import Dataset, open_dataset
from confseg_ros.training import examples
from confseg_ros.training.augment import random_crop, random_look
from confseg_ros.training.paste import cut_out, paste
from confseg_ros.training.recipe import PRESETS
from confseg_ros.training.split import link_dataset, split_by_ride
from confseg_ros.training.teacher import complete
from test.training.tiny import frame

SEEDS = st.integers(0, 2**32)
RECIPE = replace(PRESETS["compact"], size=(96, 64), crop=(64, 32), paste="object")


def split_of(lengths, seed=0):
    samples = [SimpleNamespace(ride=str(r)) for r, n in enumerate(lengths) for _ in range(n)]
    split = split_by_ride(Dataset(samples, "checked"), validation=0.1, calibration=0.2, seed=seed)
    return [
        Counter(s.ride for s in side) for side in (split.train, split.calibration, split.validation)
    ]


@given(st.lists(st.integers(1, 60), min_size=1, max_size=12), SEEDS)
def test_every_ride_is_on_exactly_one_side_and_training_is_served_first(lengths, seed):
    train, calibration, validation = split_of(lengths, seed)
    assert sorted([*train.values(), *calibration.values(), *validation.values()]) == sorted(lengths)
    assert max(train.values()) == max(lengths)
    assert bool(calibration) == (len(lengths) > 1)


def test_many_rides_are_divided_in_the_shares_asked_for():
    assert [side.total() for side in split_of([5] * 40)] == [140, 40, 20]
    assert split_of([5] * 40, seed=1) != split_of([5] * 40, seed=2)


def test_a_ride_named_by_a_path_is_linked_inside_the_run(rides, tmp_path):
    sample = open_dataset(rides, CLASSES).samples[0]
    samples = [replace(sample, ride=ride) for ride in ("../../photo", str(tmp_path / "photo"))]
    link_dataset(tmp_path / "run", samples, lambda one: one.read()[1], CLASSES, "checked")
    assert [path.name for path in tmp_path.iterdir()] == ["run"]
    assert len(open_dataset(tmp_path / "run", CLASSES).samples) == 2


@given(SEEDS)
def test_a_crop_keeps_picture_and_label_together(seed):
    _, label = frame(seed)
    rgb, cropped = random_crop(
        cv2.merge([label * 100] * 3), label, (64, 48), np.random.default_rng(seed)
    )
    known = cropped != 255
    assert known.mean() > 0.5
    assert (np.rint(rgb[..., 0] / 100) == cropped)[known].mean() > 0.9


@given(SEEDS)
def test_a_new_look_moves_nothing_and_leaves_its_input_alone(seed):
    rgb = np.zeros((48, 64, 3), np.uint8)
    rgb[10:30, 20:40] = 200
    before = rgb.copy()
    seen = random_look(rgb, np.random.default_rng(seed))
    assert (seen.shape, seen.dtype) == (rgb.shape, np.uint8)
    assert seen[12:28, 22:38].mean() > seen[34:].mean() + 5
    assert np.array_equal(rgb, before)


@given(SEEDS)
def test_a_pasted_instance_is_labelled_where_it_shows(seed):
    (cutout,) = cut_out(*frame(seed), class_id=1)
    rgb, label = np.full((96, 128, 3), 90, np.uint8), np.zeros((96, 128), np.uint8)
    paste(cutout, rgb, label, np.random.default_rng(seed))
    assert label.any()
    assert np.array_equal(rgb[..., 0] > rgb[..., 2].astype(int) + 30, label == 1)


def test_an_example_depends_only_on_its_number_whether_frames_fit_in_memory(rides, monkeypatch):
    samples = open_dataset(rides, CLASSES).samples
    kept = examples.Examples(samples, CLASSES, RECIPE)
    monkeypatch.setattr(examples, "_MEMORY_BYTES", 0)
    streamed = examples.Examples(samples, CLASSES, RECIPE)
    backwards = [streamed[number] for number in reversed(range(30))]
    for number, example in enumerate(reversed(backwards)):
        np.testing.assert_equal(kept[number], example)
    assert len({rgb.tobytes() for rgb, _ in backwards}) == 30


def test_a_person_whom_the_labeller_missed_is_not_learnt_as_background():
    label, predicted = np.full((2, 40, 40), 2, np.uint8)
    predicted[10:20, 10:20] = 1
    label[30:, :10], predicted[30:, 30:] = 1, 0  # The teacher's own mistakes.
    completed = complete(label, predicted, np.ones((40, 40), np.float32), CLASSES)
    assert (completed[8:22, 8:22] == 255).all()
    assert np.array_equal(completed[30:], label[30:])


def test_the_teacher_fills_gaps_only_where_it_is_sure():
    gaps, predicted = np.full((1, 3), 255, np.uint8), np.array([[0, 1, 2]], np.uint8)
    completed = complete(gaps, predicted, np.array([[0.9, 0.9, 0.6]], np.float32), CLASSES)
    assert completed.tolist() == [[0, 1, 255]]
