"""From a PyTorch network to a model file's graph."""

import io
import warnings

import onnx
import torch
from onnxscript.optimizer import optimize

from confseg_ros.model.assemble import OPSET, assemble
from confseg_ros.model.info import ModelInfo
from confseg_ros.training.networks import MEAN, STD, Network

_FOLDED_VALUES = 2**22


class _Tempered(torch.nn.Module):
    def __init__(self, network: Network, temperature: float) -> None:
        super().__init__()
        self.network, self.temperature = network, temperature

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        logits: torch.Tensor = self.network(image)
        return logits / self.temperature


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
    # Folding removes the shape arithmetic, masks and position tables that a trace is full of.
    traced = onnx.ModelProto.FromString(file.getvalue())
    folded = optimize(traced, input_size_limit=_FOLDED_VALUES, output_size_limit=_FOLDED_VALUES)
    return assemble(folded, info, mean=MEAN, std=STD)
