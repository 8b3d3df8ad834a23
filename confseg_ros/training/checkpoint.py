"""Checkpoints: safetensors files, which hold tensors and JSON and so run no code when read."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from confseg_ros.errors import ConfsegError
from confseg_ros.export.output import check_destination
from confseg_ros.export.verify import Agreement
from confseg_ros.files import write_atomically
from confseg_ros.model.info import ModelInfo
from confseg_ros.training.export import write_model
from confseg_ros.training.networks import Architecture, Network, blank_network
from confseg_ros.training.recipe import Recipe

FORMAT_VERSION = 1
LATEST = "checkpoint.safetensors"
BASELINE = "baseline.safetensors"

_METADATA_KEY = "confseg"
_MOMENTS = "optimiser/"
_PROGRESS = ("frames", "processes", "step", "temperature")


@dataclass(eq=False)
class Checkpoint:
    """A network, and where its training stands.

    Attributes:
        network: With its weights.
        info: What its model file will say.
        recipe: How it is trained.
        frames: A digest of the training frames, which must be the same to resume.
        processes: How many train it; likewise.
        step: How many steps have been taken.
        temperature: What the logits are divided by on export.
        moments: The optimiser's state in the middle of a phase, as "<parameter>/<name>".
    """

    network: Network
    info: ModelInfo
    recipe: Recipe
    frames: str = ""
    processes: int = 1
    step: int = 0
    temperature: float = 1.0
    moments: dict[str, Tensor] = field(default_factory=dict)


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """Write a checkpoint; a kill leaves the previous one whole."""
    tensors = dict(checkpoint.network.state_dict())
    tensors |= {_MOMENTS + name: tensor for name, tensor in checkpoint.moments.items()}
    fields = {
        "format": FORMAT_VERSION,
        "architecture": asdict(checkpoint.network.architecture),
        "info": asdict(checkpoint.info),
        "recipe": asdict(checkpoint.recipe),
        "progress": {name: getattr(checkpoint, name) for name in _PROGRESS},
    }
    # Copies, because safetensors refuses tied weights.
    copies = {name: tensor.cpu().contiguous().clone() for name, tensor in tensors.items()}
    write_atomically(path, save(copies, {_METADATA_KEY: json.dumps(fields)}))


def load_checkpoint(path: Path) -> Checkpoint:
    """Read a checkpoint, or the latest one in a run's folder."""
    path = path / LATEST if path.is_dir() else path
    if not path.is_file():
        raise ConfsegError(f"There is no checkpoint at {path}.")
    try:
        with safe_open(path, "pt") as file:
            fields = json.loads((file.metadata() or {})[_METADATA_KEY])
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if fields["format"] > FORMAT_VERSION:
            raise ConfsegError(
                f"{path} is in checkpoint format {fields['format']}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade confseg_ros."
            )
        return _restore(fields, tensors)
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ConfsegError(
            f"{path} is not a checkpoint that `confseg train` wrote, or it is damaged."
        ) from error


def _restore(fields: dict[str, Any], tensors: dict[str, Tensor]) -> Checkpoint:
    info, recipe = ModelInfo(**_tuples(fields["info"])), Recipe(**_tuples(fields["recipe"]))
    network = blank_network(Architecture(**fields["architecture"]), len(info.classes))
    names = [name for name in tensors if name.startswith(_MOMENTS)]
    moments = {name.removeprefix(_MOMENTS): tensors.pop(name) for name in names}
    network.load_state_dict(tensors)
    return Checkpoint(network, info, recipe, **fields["progress"], moments=moments)


def _tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: tuple(one) if isinstance(one, list) else one for name, one in fields.items()}


def export_checkpoint(checkpoint: Path, out: Path) -> Agreement:
    """Write the model file of a checkpoint, or of the latest one in a run's folder."""
    check_destination(out)
    state = load_checkpoint(checkpoint)
    return write_model(out, state.network, state.info, state.temperature)
