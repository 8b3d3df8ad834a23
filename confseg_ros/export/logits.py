"""Finding the logits among a network's outputs, by what they hold for a real frame."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import Floats
from confseg_ros.errors import ConfsegError
from confseg_ros.model.foreign import Logits, Network, final_activation
from confseg_ros.runtime.backend import Tensors

_SUM_TOLERANCE = 5e-3  # Room for float16.


def find_logits(network: Network, outputs: Tensors, count: int | None) -> Logits:
    """Take the first output that can be logits, or the one named "logits".

    Args:
        network: The source.
        outputs: What it gave for one frame.
        count: How many classes it should have, where that is known.
    """
    faults = []
    for name in sorted(outputs, key=lambda name: name != "logits"):
        values = outputs[name]
        fault = _wrong_kind(values)
        if fault is None:
            logits = _layout(name, values, network, count)
            fault = _wrong_values(planes(values, logits), count)
        activation = final_activation(network, name)
        if fault is None and activation is None:
            return logits
        faults.append(f"{name!r} {list(values.shape)} holds {fault or 'probabilities'}.")
        if activation:
            faults[-1] += (
                f" To take what comes before its {activation[0]}: --output {activation[1]}"
            )
    raise ConfsegError(
        "No output of the network holds logits, whose size is the evidence for each class:\n  "
        + "\n  ".join(faults)
    )


def planes(values: NDArray[Any], logits: Logits) -> Floats:
    """An output as C x h x w."""
    return np.asarray(values[0].transpose(2, 0, 1) if logits.channels_last else values[0], "f4")


def _wrong_kind(values: NDArray[Any]) -> str | None:
    if values.dtype.kind != "f":
        return "integers, such as class ids"
    if values.ndim != 4 or len(values) != 1 or not values.size:
        return "no plane for each class"
    return None


def _layout(name: str, values: NDArray[Any], network: Network, count: int | None) -> Logits:
    """Choose the reading that has the classes, then the image's aspect, then the input's layout."""
    _, first, middle, last = values.shape
    width, height = network.size

    def misfit(logits: Logits) -> tuple[bool, float, bool]:
        classes, rows, columns = logits.shape
        stretch = abs(math.log(columns * height / (rows * width)))
        return classes != count, stretch, logits.channels_last != network.channels_last

    return min(
        Logits(name, channels_last=False, shape=(first, middle, last)),
        Logits(name, channels_last=True, shape=(last, first, middle)),
        key=misfit,
    )


def _wrong_values(z: Floats, count: int | None) -> str | None:
    if len(z) == 1:
        return "one plane, of class ids or of one class's score"
    finite = z[:, np.isfinite(z).all(axis=0)]
    if finite.size:
        if finite.min() >= 0 and finite.max() <= 1 + _SUM_TOLERANCE and _sums_to_one(finite):
            return "probabilities, which sum to 1"
        if finite.max() <= _SUM_TOLERANCE and _sums_to_one(np.exp(finite)):
            return "log-probabilities"
    if count is not None and len(z) != count:
        return f"{len(z)} classes, and --classes names {count}. Name them all, or use --merge"
    return None


def _sums_to_one(values: Floats) -> bool:
    return bool(np.allclose(values.sum(axis=0), 1, atol=_SUM_TOLERANCE))
