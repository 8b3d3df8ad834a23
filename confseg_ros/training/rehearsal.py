"""Finding out before the first step, not after the last, that a network cannot be exported."""

import tempfile
from pathlib import Path

import torch

from confseg_ros.arrays import Size
from confseg_ros.errors import ConfsegError
from confseg_ros.model.info import ModelInfo
from confseg_ros.training.export import write_model
from confseg_ros.training.networks import Network
from confseg_ros.training.recipe import COMPACT_BACKBONE

_KNOWN = (COMPACT_BACKBONE, "dinov2", "mask2former", "segformer")


def rehearse(network: Network, info: ModelInfo, crop: Size) -> None:
    """Run a network on a crop and export it, unless it is of a preset's kind."""
    config = network.architecture.config
    name = config.get("model_type") or config["backbone"]
    if name in _KNOWN:
        return
    try:
        with torch.no_grad(), tempfile.TemporaryDirectory() as folder:
            network.eval()(torch.zeros(1, 3, *crop[::-1]))
            write_model(Path(folder, "model.onnx"), network, info, 1.0)
    except (AssertionError, RuntimeError, ValueError) as error:
        sizes = ("x".join(map(str, size)) for size in (info.size, crop))
        reason = str(error).strip().partition("\n")[0]
        raise ConfsegError(
            f"A {name} network cannot be run and exported at --size {' --crop '.join(sizes)}: "
            f"{reason}\nGive both the square size that it was pretrained at, or take a preset."
        ) from error
