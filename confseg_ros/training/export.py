"""From a PyTorch network to a verified model file."""

import io
import warnings
from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from onnxscript.optimizer import optimize

from confseg_ros.arrays import Bytes
from confseg_ros.export.normalisation import MEAN, STD
from confseg_ros.export.output import write_verified
from confseg_ros.export.verify import TOLERANCE, Agreement, probe_frames
from confseg_ros.model.assemble import OPSET, assemble
from confseg_ros.model.foreign_dialect import to_float32
from confseg_ros.model.info import ModelInfo
from confseg_ros.runtime.ranges import add_ranges
from confseg_ros.training.networks import Network, normalise

_FOLDED_VALUES = 2**22
# Its attention is masked by a threshold, which rounding tips one way or the other at a few pixels.
_MASK2FORMER_TOLERANCE = 0.1
_ADVICE = "The export of this kind of network is at fault; the presets are known to export."


class _Tempered(torch.nn.Module):
    def __init__(self, network: Network, temperature: float) -> None:
        super().__init__()
        self.network, self.temperature = network, temperature

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.network(image)
        return logits / self.temperature


def write_model(
    out: Path, network: Network, info: ModelInfo, temperature: float, frames: Sequence[Bytes] = ()
) -> Agreement:
    """Write a network's model file, if it gives the logits that PyTorch does.

    With `frames`, of the network's size, the file records the ranges that int8 needs.
    """
    tempered = _Tempered(network, temperature).cpu().eval()
    with torch.no_grad():
        images = (normalise(torch.from_numpy(rgb[None])) for rgb in probe_frames(info.size))
        expected = [tempered(image)[0].numpy() for image in images]
    tolerance = _MASK2FORMER_TOLERANCE if network.architecture.kind == "mask2former" else TOLERANCE
    model = to_model(network, info, temperature)
    if frames:
        add_ranges(model, frames)
    return write_verified(out, model, expected, tolerance, _ADVICE)


def to_model(network: Network, info: ModelInfo, temperature: float) -> onnx.ModelProto:
    """Trace a network at its input size, with BatchNorm folded, and attach the evidential tail."""
    width, height = info.size
    file = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # That a trace holds for one size only, which is the plan.
        # The tracing exporter: the newer one starts at opset 18, and TensorRT 8.6 ends at 17.
        torch.onnx.export(
            _Tempered(network, temperature).eval(),
            (torch.zeros(1, 3, height, width),),
            file,  # type: ignore[arg-type]
            opset_version=OPSET,
            dynamo=False,
        )
    traced = onnx.ModelProto.FromString(file.getvalue())
    to_float32(traced)
    # Folding removes the shape arithmetic, masks and position tables that a trace is full of.
    folded = optimize(traced, input_size_limit=_FOLDED_VALUES, output_size_limit=_FOLDED_VALUES)
    return assemble(folded, info, mean=MEAN, std=STD)
