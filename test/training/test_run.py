"""`confseg train` as a user meets it: learning, resuming, fine-tuning and mistakes."""

import json
import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from confseg_ros import Segmenter
from confseg_ros.arrays import CLASSES
from confseg_ros.files import STARTER_MODEL
from confseg_ros.io.dataset import open_dataset, write_description, write_sample
from confseg_ros.io.fingerprint import fingerprint
from confseg_ros.model.assemble import IMAGE, LOGITS, split
from confseg_ros.model.info import load_model
from confseg_ros.model.int8 import stored_ranges
from confseg_ros.runtime import ranges
from confseg_ros.runtime.cpu import CpuGraph
from confseg_ros.runtime.thresholds import Thresholds
from confseg_ros.scenes.ride import random_view
from confseg_ros.training import examples, loop, losses
from confseg_ros.training.checkpoint import load_checkpoint
from confseg_ros.training.networks import normalise
from confseg_ros.training.recipe import PRESETS
from confseg_ros.training.stages import fresh_optimiser
from confseg_ros.training.unfold import adopt_statistics, network_in
from test.training.tiny import frame, write_rides

SMALL = ("--size", "96x64", "--crop", "64x64", "--epochs", 1, 1, 1)
ONE_CORE = {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
# The checkpoints of steps 0, 1 and 2 are whole, and that of step 3 is not yet in its place.
KILLED_WHILE_SAVING = """
import itertools, os, signal
from confseg_ros.cli.main import main
from confseg_ros.training import loop
loop.SAVE_SECONDS, saves = 0, itertools.count()
os.fsync = lambda _: next(saves) == 3 and os.kill(os.getpid(), signal.SIGKILL)
main()
"""


@pytest.fixture
def train(confseg, rides, segformer, tmp_path):
    def call(*options, out="run", data=rides):
        start = () if "--init" in options else ("--network", segformer)
        return confseg("train", data, "--out", tmp_path / out, *start, *SMALL, *options)

    return call


def weights(run):
    return load_checkpoint(run).network.state_dict()


def test_it_learns_and_is_less_sure_where_it_is_wrong(train, tmp_path):
    result = train("--epochs", 12, 4, 12, "--learning-rate", 0.01, "--batch-size", 4)
    assert "Validation IoU: path 0.9" in result.out
    rgb, label = frame(99)
    masks = Segmenter(tmp_path / "run/model.onnx", Thresholds.accept_all(CLASSES))(rgb)
    wrong = masks.predicted != label
    assert wrong.mean() < 0.1
    assert masks.aleatoric[wrong].mean() > masks.aleatoric[~wrong].mean() + 0.05

    curves = EventAccumulator(str(tmp_path / "run/curves")).Reload()
    assert len(curves.Scalars("loss/focal")) == 4 * 2
    assert curves.Scalars("validation_iou/path")[-1].value > 0.9
    assert load_checkpoint(tmp_path / "run/baseline.safetensors").step == 16 * 2


def test_calibration_gets_whole_unseen_rides_and_their_labels_origin(train, tmp_path):
    data = write_rides(tmp_path / "data", (6, 2))
    write_description(data, labels="model-labelled")
    assert train(data=data).status == 0
    held_out = open_dataset(tmp_path / "run/calibration", CLASSES)
    assert ([s.ride for s in held_out.samples], held_out.labels) == (
        ["ride1"] * 2,
        "model-labelled",
    )
    np.testing.assert_equal(held_out.samples[0].read(), frame(6))
    seen = load_model(tmp_path / "run/model.onnx").info.trained_on
    assert seen == tuple(fingerprint(frame(seed)[0]) for seed in range(6))


def test_a_class_that_the_validation_frames_lack_gets_no_iou(train, monkeypatch):
    monkeypatch.setattr("confseg_ros.training.run.class_ious", lambda *_: [0.5, np.nan, 1.0])
    assert "path 0.500, object absent, background 1.000" in train().out


def test_data_that_comes_split_stays_so(train, tmp_path):
    write_rides(tmp_path / "data/train", (2, 2))
    write_rides(tmp_path / "data/val", (3,), first_seed=50)
    write_rides(tmp_path / "data/test", (1,), first_seed=60)
    assert "Give 0 for that side" in train("--hold-out", 0, 20, data=tmp_path / "data").err
    out = train(data=tmp_path / "data").out
    assert all(
        f"{side} frames" in out for side in ("Training: 4", "Validation: 3", "Calibration: 1")
    )
    # The temperature was fitted on the validation frames, so they must not calibrate either.
    seen = load_model(tmp_path / "run/model.onnx").info.trained_on
    assert seen == tuple(fingerprint(frame(seed)[0]) for seed in (0, 1, 2, 3, 50, 51, 52))


def test_a_run_killed_and_stopped_in_every_stage_ends_as_an_unbroken_one(
    train, rides, segformer, tmp_path, monkeypatch
):
    assert train(out="unbroken").status == 0
    arguments = ("train", rides, "--out", tmp_path / "run", "--network", segformer, *SMALL)
    command = [sys.executable, "-c", KILLED_WHILE_SAVING, *map(str, arguments)]
    killed = subprocess.run(command, env=os.environ | ONE_CORE, timeout=600, check=False)
    assert killed.returncode == -signal.SIGKILL
    assert load_checkpoint(tmp_path / "run").step == 2

    stops, fetch = [8, 12, 20], examples.Examples.__getitem__

    def interrupted(self, number):
        if stops and number == stops[0]:
            del stops[0]
            raise KeyboardInterrupt
        return fetch(self, number)

    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    monkeypatch.setattr(examples.Examples, "__getitem__", interrupted)
    for step in (4, 6, 10):
        assert train().status == 130
        assert load_checkpoint(tmp_path / "run").step == step
    assert train().status == 0
    torch.testing.assert_close(
        weights(tmp_path / "run"), weights(tmp_path / "unbroken"), atol=0, rtol=0
    )


def test_no_run_and_no_file_of_the_users_is_overwritten(train, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/model.onnx").write_text("mine")
    assert "is there already" in train(out="mine").err
    assert (tmp_path / "mine/model.onnx").read_text() == "mine"

    train()
    written = (tmp_path / "run/model.onnx").stat().st_mtime_ns
    assert "differs in: learning rate" in train("--learning-rate", 0.1).err
    assert "differs in: frames" in train("--hold-out", 0, 0).err
    assert train().status == 0
    assert (tmp_path / "run/model.onnx").stat().st_mtime_ns == written


def test_an_earlier_run_is_fine_tuned_to_other_classes(train, tmp_path):
    train(out="first")
    data = write_rides(tmp_path / "data", (2,), first_seed=70)
    write_sample(data, "ride0", "puddle", frame(80)[0], np.full((64, 96), 3, np.uint8))
    options = ("--init", tmp_path / "first", "--classes", "path,object,background,puddle")
    assert train(*options, "--frozen", 1, data=data).status == 0
    info = load_model(tmp_path / "run/model.onnx").info
    assert (info.classes, len(info.trained_on)) == ((*CLASSES, "puddle"), 8 + 2 + 3)
    first, second = (load_checkpoint(tmp_path / run).network for run in ("first", "run"))
    torch.testing.assert_close(first.body.backbone.state_dict(), second.body.backbone.state_dict())


def test_the_starter_unfolds_into_a_network_that_gives_its_logits_even_in_training():
    model = load_model(STARTER_MODEL)
    frames = np.stack([random_view(seed, model.info.size)[0] for seed in range(2)])
    expected = CpuGraph(split(model.proto)[0])({IMAGE: frames[:1]})[LOGITS]
    network, images = network_in(model), normalise(torch.from_numpy(frames))
    adopt_statistics(network, images)
    with torch.no_grad():
        np.testing.assert_allclose(network.eval()(images[:1]), expected, atol=2e-3)
        np.testing.assert_allclose(
            network.train()(images)[:1], expected, atol=0.05 * expected.max()
        )


def test_a_first_step_of_fine_tuning_leaves_the_starter_what_it_knew():
    network, recipe = network_in(load_model(STARTER_MODEL)), PRESETS["compact"]
    views = zip(*(random_view(seed, (288, 192)) for seed in range(4)), strict=True)
    rgb, labels = (torch.from_numpy(np.stack(part)) for part in views)
    images = normalise(rgb)
    adopt_statistics(network, images)
    optimiser = fresh_optimiser(network, recipe)
    for group in optimiser.param_groups:
        group["lr"] = group["peak"]
    before = network.train()(images)
    losses.cross_entropy(before, labels[:, 2::4, 2::4].long()).backward()
    optimiser.step()
    assert (network(images).argmax(1) == before.argmax(1)).float().mean() > 0.95


def test_the_starter_is_fine_tuned_with_a_teacher_for_unlabelled_frames(
    train, tiny_model, tmp_path, monkeypatch
):
    red = np.full((64, 96, 3), (255, 0, 0), np.uint8)
    write_sample(tmp_path / "rough", "ride", "0", red, np.full((64, 96), 255, np.uint8))
    # The ride that is held out for calibration.
    write_sample(tmp_path / "rough", "ride1", "0", *frame(77))
    monkeypatch.setattr(ranges, "_MIN_AGREEMENT", 0)
    result = train("--init", "starter", "--rough", tmp_path / "rough", "--teacher", tiny_model)
    assert result.status == 0, result.err
    assert stored_ranges(load_model(tmp_path / "run/model.onnx").proto)
    taught = open_dataset(next((tmp_path / "run").glob("taught-*")), CLASSES)
    assert taught.labels == "model-labelled"
    (sample,) = taught.samples
    assert not sample.read()[1].any()
    seen = set(load_model(tmp_path / "run/model.onnx").info.trained_on)
    assert seen >= {*load_model(STARTER_MODEL).info.trained_on, fingerprint(red)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--size", "100x64"), "Try --size 96x64"),
        (("--crop", "0x64"), "--crop"),
        (("--epochs", 0, 0, 0), "--epochs"),
        (("--learning-rate", "nan"), "--learning-rate"),
        (("--paste", "dog"), "--paste takes one of path, object, background"),
        (("--classes", "path,object,background,dog"), "is labelled dog"),
        (("--hold-out", 60, 60), "--hold-out"),
        (("--teacher", "model.onnx"), "--rough and --teacher go together"),
        (("--weights", "no/such-model"), "no/such-model cannot be loaded"),
        (("--init", "nowhere"), "no checkpoint at nowhere"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(train, tmp_path, options, message):
    result = train(*options)
    assert (result.status, message in result.err) == (1, True), result.err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("loss", "message"),
    [
        (Mock(return_value=torch.tensor(torch.nan)), "The loss is nan at step 0"),
        (Mock(side_effect=torch.OutOfMemoryError), "smaller --batch-size"),
    ],
)
def test_a_step_that_fails_gets_advice(train, monkeypatch, loss, message):
    monkeypatch.setattr(losses, "cross_entropy", loss)
    assert message in train().err


def test_a_foreign_model_file_cannot_be_fine_tuned(train, tiny_model):
    assert "Give --init the folder" in train("--init", tiny_model).err


def test_a_pickle_is_refused_without_being_run(train, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "old.pt").write_bytes(pickle.dumps(Touch()))
    assert "is not a checkpoint" in train("--init", tmp_path / "old.pt").err
    assert not (tmp_path / "ran").exists()


def test_a_newer_checkpoint_is_refused(train, tmp_path):
    save_file({}, tmp_path / "new.safetensors", {"confseg": json.dumps({"format": 2})})
    assert "Upgrade confseg_ros" in train("--init", tmp_path / "new.safetensors").err


def test_two_processes_share_the_work_and_stay_in_step(rides, segformer, tmp_path):
    arguments = ("train", rides, "--out", tmp_path / "run", "--network", segformer, *SMALL)
    command = [sys.executable, "-m", "test.training.process", *map(str, (tmp_path, *arguments))]
    shared = os.environ | {"WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo"}
    shared |= {**ONE_CORE, "MASTER_ADDR": "127.0.0.1"}
    processes = [
        subprocess.Popen(
            command, env=shared | {"RANK": rank, "LOCAL_RANK": rank}, cwd=Path(__file__).parents[2]
        )
        for rank in "01"
    ]
    try:
        assert [process.wait(600) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in "01")
    assert first["parameters"] == second["parameters"]
    assert sorted(first["examples"] + second["examples"]) == list(range(3 * 8))
    assert load_checkpoint(tmp_path / "run").step == 3 * 2
    assert (tmp_path / "run/model.onnx").exists()
