"""The way back from a compact model file, such as the starter, to a network that can train."""

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn

from confseg_ros.errors import ConfsegError
from confseg_ros.model.info import Model
from confseg_ros.training.networks import Architecture, Network, blank_network
from confseg_ros.training.recipe import COMPACT_BACKBONE

_FILTER_NORM = 2.0  # About what training leaves in a convolution before a BatchNorm.


@torch.no_grad()
def network_in(model: Model) -> Network:
    """Rebuild the network, with the BatchNorms that export folded into its convolutions."""
    architecture = Architecture("compact", {"backbone": COMPACT_BACKBONE})
    network = blank_network(architecture, len(model.info.classes))
    layers, stored = _in_order(network), _convolutions(model.proto.graph)
    convolutions = [layer for layer in layers if isinstance(layer, nn.Conv2d)]
    if [layer.weight.shape for layer in convolutions] != [weight.shape for weight, _ in stored]:
        raise ConfsegError(
            f"{model.path} does not hold the compact preset's network, the only one that a model "
            "file gives back. Give --init the folder of the run that trained it."
        )
    for layer in layers:
        if isinstance(layer, nn.Conv2d):
            convolution, (weight, bias) = layer, stored.pop(0)
            layer.weight.copy_(weight)
        else:
            _unfold(convolution, layer)
        if layer.bias is not None:
            layer.bias.copy_(bias)
    return network


@torch.no_grad()
def adopt_statistics(network: Network, images: Tensor) -> None:
    """Give every BatchNorm the statistics of these images, changing nothing that it computes.

    Training normalises by each batch's own statistics. Without this, its first step would undo an
    unfolded network altogether, and any network in part when the camera is new.
    """

    def adopt(layer: nn.BatchNorm2d, inputs: tuple[Tensor]) -> None:
        assert layer.running_mean is not None and layer.running_var is not None  # noqa: S101, PT018
        variance, mean = torch.var_mean(inputs[0], dim=(0, 2, 3))
        gain = layer.weight / (layer.running_var + layer.eps).sqrt()
        layer.bias.add_(gain * (mean - layer.running_mean))
        layer.weight.copy_(gain * (variance + layer.eps).sqrt())
        layer.running_mean, layer.running_var = mean, variance

    norms = (layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d))
    hooks = [layer.register_forward_pre_hook(adopt) for layer in norms]
    if hooks:
        network.eval()(images)
    for hook in hooks:
        hook.remove()


def _unfold(convolution: nn.Conv2d, norm: nn.BatchNorm2d) -> None:
    """Move each filter's gain back into its new BatchNorm.

    Adam's steps have one size whatever the weights', and folding leaves some filters so small that
    the first steps would overwrite them.
    """
    gain = convolution.weight.flatten(1).norm(dim=1).clamp(min=1e-12) / _FILTER_NORM
    convolution.weight.div_(gain.view(-1, 1, 1, 1))
    norm.weight.copy_(gain * (1 + norm.eps) ** 0.5)


def _in_order(network: Network) -> list[nn.Conv2d | nn.BatchNorm2d]:
    """List the layers as a forward pass reaches them, which is the graph's order."""
    reached: list[nn.Conv2d | nn.BatchNorm2d] = []
    hooks = [
        layer.register_forward_pre_hook(lambda layer, _: reached.append(layer))
        for layer in network.modules()
        if isinstance(layer, (nn.Conv2d, nn.BatchNorm2d))
    ]
    network.eval()(torch.zeros(1, 3, 64, 64))
    for hook in hooks:
        hook.remove()
    return reached


def _convolutions(graph: onnx.GraphProto) -> list[tuple[Tensor, Tensor]]:
    """List weights and biases. Export leaves out a bias that is all zeros."""
    values = {one.name: one for one in graph.initializer}

    def read(name: str) -> Tensor:
        return torch.tensor(numpy_helper.to_array(values[name]) if name in values else 0.0)

    inputs = ([*node.input, ""] for node in graph.node if node.op_type == "Conv")
    return [(read(names[1]), read(names[2])) for names in inputs]
