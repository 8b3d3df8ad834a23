"""Where a run starts: pretrained weights, an earlier run's checkpoint, or a compact model file."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from confseg_ros.arrays import CLASSES
from confseg_ros.errors import ConfsegError
from confseg_ros.model.info import ModelInfo, load_model
from confseg_ros.training.checkpoint import Checkpoint, load_checkpoint
from confseg_ros.training.networks import Network, blank_network, is_output, pretrained_network
from confseg_ros.training.recipe import FINE_TUNING_EPOCHS, PRESETS, Recipe, recipe_for
from confseg_ros.training.unfold import network_in


def from_pretrained(
    name: str, classes: tuple[str, ...] | None, choices: dict[str, Any]
) -> Checkpoint:
    """Start from a preset or a public model; `choices` replace fields of its recipe."""
    recipe = _chosen(recipe_for(name), choices)
    info = ModelInfo(classes or CLASSES, recipe.size)
    return _checked(recipe, pretrained_network(recipe.weights, len(info.classes)), info)


def from_earlier(
    path: Path, classes: tuple[str, ...] | None, choices: dict[str, Any]
) -> Checkpoint:
    """Start from an earlier model, under its recipe with a shorter schedule.

    With other classes than it had, its output layer starts afresh.
    """
    if path.suffix == ".onnx":
        model = load_model(path)
        network, info, recipe = network_in(model), model.info, PRESETS["compact"]
    else:
        state = load_checkpoint(path)
        network, info, recipe = state.network, state.info, state.recipe
    recipe = replace(recipe, weights=str(path), size=info.size, epochs=FINE_TUNING_EPOCHS)
    if classes and classes != info.classes:
        recipe = replace(recipe, paste=None)
    recipe = _chosen(recipe, choices)
    wanted = ModelInfo(classes or info.classes, recipe.size, info.trained_on)
    if wanted.classes != info.classes:
        kept = {name: value for name, value in network.state_dict().items() if not is_output(name)}
        network = blank_network(network.architecture, len(wanted.classes))
        network.load_state_dict(kept, strict=False)
    return _checked(recipe, network, wanted)


def _chosen(recipe: Recipe, choices: dict[str, Any]) -> Recipe:
    """Apply the user's choices, and seed the weights that are made next."""
    size = choices.get("size", recipe.size)
    recipe = replace(recipe, **{"crop": tuple(map(min, recipe.crop, size)), **choices})
    torch.manual_seed(recipe.seed)
    return recipe


def _checked(recipe: Recipe, network: Network, info: ModelInfo) -> Checkpoint:
    stride = network.body.stride
    for name, size in (("size", recipe.size), ("crop", recipe.crop)):
        if any(side % stride for side in size):
            near = (max(1, round(side / stride)) * stride for side in size)
            raise ConfsegError(
                f"This network needs sides that are multiples of {stride}, and the {name} is "
                f"{size[0]}x{size[1]}. Try --{name} {'x'.join(map(str, near))}."
            )
    if recipe.paste not in (None, *info.classes):
        raise ConfsegError(f"--paste takes one of {', '.join(info.classes)}, not {recipe.paste}.")
    return Checkpoint(network, info, recipe)
