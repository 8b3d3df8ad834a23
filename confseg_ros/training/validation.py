"""What the validation rides are for: watching the run, and temperature scaling."""

from collections.abc import Sequence

import torch
from torch import Tensor

from confseg_ros.arrays import IGNORED, Size
from confseg_ros.io.dataset import Sample
from confseg_ros.training.examples import at_size
from confseg_ros.training.losses import concentration, sample_pixels
from confseg_ros.training.networks import Network, normalise

MIN_TEMPERATURE = 0.5

_MAX_FRAMES = 200
_PIXELS = 4096


@torch.no_grad()
def validation_pixels(
    network: Network, samples: Sequence[Sample], size: Size
) -> tuple[Tensor, Tensor]:
    """Give logits [P, C] and labels [P] of pixels drawn from frames spread over `samples`."""
    device = next(network.eval().parameters()).device
    torch.manual_seed(0)  # The same pixels every time, so that the curves are smooth.
    drawn = []
    for sample in samples[:: 1 + (len(samples) - 1) // _MAX_FRAMES]:
        rgb, label = (torch.tensor(a[None], device=device) for a in at_size(*sample.read(), size))
        drawn.append(sample_pixels(network(normalise(rgb)), label, _PIXELS))
    logits, labels = (torch.cat(parts, -1)[0].cpu() for parts in zip(*drawn, strict=True))
    known = labels != IGNORED
    return logits.T[known], labels[known]


def class_ious(logits: Tensor, labels: Tensor) -> list[float]:
    """Give each class's intersection over union; NaN if it is neither there nor predicted."""
    predicted, count = logits.argmax(1), logits.shape[1]
    both = labels[predicted == labels].bincount(minlength=count)
    either = labels.bincount(minlength=count) + predicted.bincount(minlength=count) - both
    return (both / either).tolist()


def fit_temperature(logits: Tensor, labels: Tensor, highest: float) -> float:
    """Find the temperature under which the Dirichlet mean makes the labels likeliest (Table 9)."""
    if not len(labels):
        return 1.0
    log_temperature = torch.zeros((), requires_grad=True)
    optimiser = torch.optim.LBFGS([log_temperature], max_iter=50, line_search_fn="strong_wolfe")

    def surprise() -> Tensor:
        optimiser.zero_grad()
        alpha = concentration(logits / log_temperature.exp())
        loss = (alpha.sum(1) / alpha.gather(1, labels[:, None])[:, 0]).log().mean()
        torch.autograd.backward(loss)
        return loss

    optimiser.step(surprise)  # type: ignore[no-untyped-call]
    return log_temperature.exp().clamp(MIN_TEMPERATURE, highest).item()
