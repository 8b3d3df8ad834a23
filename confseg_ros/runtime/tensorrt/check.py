"""Holding an engine to the CPU's answers. Some engines build cleanly and then give wrong masks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import REJECTED
from confseg_ros.model.assemble import IMAGE
from confseg_ros.model.info import Model
from confseg_ros.model.tail import INPUTS, OUTPUTS, PROBABILITY
from confseg_ros.runtime.backend import Tensors
from confseg_ros.runtime.cpu import CpuBackend
from confseg_ros.scenes.ride import random_view

# One probe frame at each. They differ so that an engine which ignores an input cannot pass.
TEMPERATURES = (1.0, 1.5, 0.75)
# Wide enough for float16's rounding. Whether the error bound survives that rounding is the finer
# question that `confseg doctor` asks, on the calibration's own frames.
TOLERANCES = {
    "aleatoric": 0.05,
    "epistemic": 0.01,
    "uncertainty": 12,
    "confidence": 0.03,
    PROBABILITY: 0.03,
}
MOST_WRONG = 0.01

_ALEATORIC, _EPISTEMIC, _TEMPERATURE = INPUTS


@dataclass(frozen=True)
class Probe:
    """The graph's inputs for a generated street, and the CPU's outputs in float32."""

    inputs: Tensors
    expected: Tensors


def probes(model: Model) -> Iterator[Probe]:
    """Yield the probe frames, with thresholds that accept some of each class and reject some."""
    reference = CpuBackend(model, precision="fp32", outputs=(*OUTPUTS, PROBABILITY))
    count = len(model.info.classes)
    for seed, temperature in enumerate(TEMPERATURES):
        inputs: Tensors = {
            IMAGE: random_view(seed, model.info.size)[0][np.newaxis],
            _ALEATORIC: np.zeros(count, np.float32),
            _EPISTEMIC: np.zeros(count, np.float32),
            _TEMPERATURE: np.array([temperature], np.float32),
        }
        expected = reference.run(inputs)
        classes = expected["predicted"].ravel()
        pixels = np.maximum(np.bincount(classes, minlength=count), 1)
        for name, score in ((_ALEATORIC, "aleatoric"), (_EPISTEMIC, "epistemic")):
            means = np.bincount(classes, expected[score].ravel(), count) / pixels
            # Off the mean, on which every pixel of a plain region would sit exactly.
            inputs[name] = (1.03 * means).astype(np.float32)
        yield Probe(inputs, expected)


def find_fault(run: Callable[[Tensors], Tensors], model: Model) -> str | None:
    """Run the probe frames, and describe the first way in which the outputs are wrong."""
    for probe in probes(model):
        for name, wrong in _wrong_pixels(run(probe.inputs), probe).items():
            if (share := wrong.mean()) > MOST_WRONG:
                return f"its {name} output is wrong for {share:.0%} of a probe frame"
    # A NaN temperature makes every logit NaN, which a builder's fast arithmetic can lose.
    poisoned = run(probe.inputs | {_TEMPERATURE: np.array([np.nan], np.float32)})
    if (poisoned["label"] != REJECTED).any():
        return "it accepts pixels whose logits are NaN"
    return None


def _wrong_pixels(got: Tensors, probe: Probe) -> dict[str, NDArray[np.bool_]]:
    expected, inputs = probe.expected, probe.inputs
    wrong = {
        name: ~np.isclose(got[name].astype(np.float32), expected[name], rtol=0, atol=tolerance)
        for name, tolerance in TOLERANCES.items()
        if name in got
    }
    # Rounding may break a near tie between classes, or move a score across its threshold. So any
    # class that the CPU finds as likely will do, and the rule is applied to the engine's scores.
    predicted = np.minimum(got["predicted"], len(inputs[_ALEATORIC]) - 1)
    likelihood = np.take_along_axis(expected[PROBABILITY], predicted, axis=1)
    unlikely = likelihood < expected["confidence"] * (1 - TOLERANCES[PROBABILITY])
    wrong["predicted"] = unlikely | (predicted != got["predicted"])
    accepted = (got["aleatoric"] <= inputs[_ALEATORIC][predicted]) & (
        got["epistemic"] <= inputs[_EPISTEMIC][predicted]
    )
    wrong["label"] = got["label"] != np.where(accepted, predicted, REJECTED)
    return wrong
