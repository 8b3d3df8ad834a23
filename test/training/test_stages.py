"""The schedule, freezing, and the paper's settings."""

from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from confseg_ros.training import stages
from confseg_ros.training.networks import pretrained_network
from confseg_ros.training.recipe import PRESETS, recipe_for
from test.training.tiny import save_pretrained


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("dinov2", (1e-4, 3e-5, 2.0, 5.0)),
        ("mask2former", (0.05, 1e-4, 2.0, 6.0)),
        ("segformer", (0.01, 6e-5, 1.5, 4.0)),
    ],
)
def test_the_papers_presets_are_table_9(name, row):
    preset = PRESETS[name]
    assert (preset.epochs, preset.batch_size, preset.head_boost) == ((50, 40, 30), 2, 1)
    assert (
        preset.weight_decay,
        preset.learning_rate,
        preset.focal_gamma,
        preset.max_temperature,
    ) == row


def test_a_model_in_a_folder_gets_the_settings_of_its_kind(segformer, tmp_path):
    resnet = save_pretrained("timm/test_resnet", tmp_path)
    for folder, preset in ((str(resnet), "compact"), (str(segformer), "segformer")):
        assert recipe_for(folder) == replace(PRESETS[preset], weights=folder)


@given(st.tuples(*[st.integers(0, 9)] * 3).filter(any), st.integers(1, 20))
def test_the_phases_take_every_step_once_and_end_fully_thawed(epochs, epoch_steps):
    phases = stages.plan(replace(PRESETS["compact"], epochs=epochs, frozen=0.25), epoch_steps)
    assert [s for phase in phases for s in phase.steps] == list(range(sum(epochs) * epoch_steps))
    assert all(0 < phase.rate(step) <= 1 for phase in phases for step in phase.steps)
    assert min(phase.frozen for phase in phases) == phases[-1].frozen == 0.25


def test_the_evidential_stage_thaws_from_the_head_down():
    phases = stages.plan(PRESETS["dinov2"], 1)
    assert [(phase.stage, len(phase.steps), phase.frozen) for phase in phases] == [
        ("cross-entropy", 50, 0),
        ("focal", 40, 0),
        ("evidential", 3, 1),
        ("evidential", 3, 0.5),
        ("evidential", 24, 0),
    ]


def test_a_step_leaves_the_frozen_half_alone(segformer):
    network = pretrained_network(str(segformer), 3)
    stages.freeze(network, 0.5)
    optimiser = stages.fresh_optimiser(network, PRESETS["segformer"])
    layers = network.backbone_layers()
    before = [layer.weight.clone() for layer in layers]
    network(torch.rand(2, 3, 64, 64)).square().sum().backward()
    optimiser.step()
    same = [torch.equal(layer.weight, old) for layer, old in zip(layers, before, strict=True)]
    assert all(same[: len(same) // 2])
    assert not same[-1]


def test_only_the_output_layer_is_free_of_the_baseline(segformer):
    network = pretrained_network(str(segformer), 3)
    stages.freeze(network, 0)
    shared = stages.shared_parameters(network)
    free = [tuple(p.shape) for name, p in network.named_parameters() if name not in shared]
    assert free == [(3, 16, 1, 1), (3,)]
