"""The evidential tail: from logits and thresholds to scores and masks.

It keeps to operators that TensorRT and OpenVINO both fuse. ONNX has no digamma, and OpenVINO runs
Log and Softplus a pass at a time, so polynomials stand in for all three. The scores stay within
1e-4 of their float64 values.
"""

import math
from collections.abc import Sequence
from functools import reduce

from onnx import TensorProto

from confseg_ros.arrays import REJECTED
from confseg_ros.model.class_axis import ClassAxis
from confseg_ros.model.graph import Tensor

INPUTS = ("aleatoric_threshold", "epistemic_threshold", "temperature")
BYTE_OUTPUTS = ("label", "predicted", "uncertainty")
OUTPUTS = (*BYTE_OUTPUTS, "aleatoric", "epistemic", "confidence")
PROBABILITY = "probability"

_LARGEST_LOGIT = 1e30  # Past this the strength could overflow.
_NO_EVIDENCE = -30.0

# Fitted coefficients, lowest power first. Each is within 3e-6 where the tail uses it.
_LOG1P = (0.99990161, -0.49787457, 0.31764665, -0.19375585, 0.085565004, -0.01833709)
_ATANH = (16.000047, 5.3296724, 3.2781235, 1.6443191, 3.7983102)
_DIGAMMA = (0.50000098, -0.083371808, 0.00016006501, 0.008717573, -0.0027239598)


def write_tail(logits: Sequence[Tensor], classes: ClassAxis) -> None:
    """Append the nodes that compute OUTPUTS and PROBABILITY from logits at the input's size."""
    op = classes.graph.op

    # A sum keeps a NaN, where a GPU's maximum drops it. Such a pixel gets no evidence.
    finite = op("Less", classes.sum([op("Abs", z) for z in logits]), _LARGEST_LOGIT)
    logits = [op("Where", finite, z, _NO_EVIDENCE) for z in logits]

    # Eq. 5 and 6. Softplus rises, so the largest logit has the largest mean.
    alpha = [_softplus(z) + 1 for z in logits]
    inverse_strength = 1 / classes.sum(alpha)
    mean = [a * inverse_strength for a in alpha]
    predicted = classes.argmax(logits)

    # Eq. 10 to 12. Finding the mutual information first avoids a difference that cancels badly.
    total = classes.sum([p * _negative_log(p) for p in mean])
    gap = classes.sum([_digamma_gap(1 / a) for a in alpha]) - _digamma_gap(inverse_strength)
    epistemic = op("Mul", gap, inverse_strength, name="epistemic")
    aleatoric = op("Relu", total - epistemic, name="aleatoric")

    # Eq. 15, under the "and" rule.
    accepted = finite
    for score, name in ((aleatoric, "aleatoric_threshold"), (epistemic, "epistemic_threshold")):
        threshold = classes.pick(Tensor(classes.graph, name), predicted)
        accepted = op("And", accepted, op("LessOrEqual", score, threshold))
    label = op("Where", accepted, predicted, REJECTED)

    uncertainty = total * (255 / math.log(classes.count)) + 0.5  # Cast truncates.
    for name, value in zip(BYTE_OUTPUTS, (label, predicted, uncertainty), strict=True):
        op("Cast", value, to=TensorProto.UINT8, name=name)
    op("Mul", classes.max(alpha), inverse_strength, name="confidence")
    op("Concat", *mean, axis=1, name=PROBABILITY)


def _softplus(z: Tensor) -> Tensor:
    """Return ln(1 + e^z) as max(z, 0) + ln(1 + e^-|z|), which cannot overflow."""
    op = z.graph.op
    small = op("Exp", op("Neg", op("Abs", z)))
    return op("Relu", z) + small * _polynomial(small, _LOG1P)


def _negative_log(p: Tensor) -> Tensor:
    """Return -ln p as 16 atanh t, where t = (1 - r) / (1 + r) and r is p's eighth root.

    It loosens as p nears 0, where the entropy multiplies it by p.
    """
    op = p.graph.op
    t = 2 / (op("Sqrt", op("Sqrt", op("Sqrt", p))) + 1) - 1
    return t * _polynomial(t * t, _ATANH)


def _digamma_gap(inverse: Tensor) -> Tensor:
    """Return x (digamma(x + 1) - ln x), for x >= 1, from 1 / x."""
    return _polynomial(inverse, _DIGAMMA)


def _polynomial(x: Tensor, coefficients: Sequence[float]) -> Tensor:
    highest, second, *rest = reversed(coefficients)
    return reduce(lambda value, coefficient: value * x + coefficient, rest, x * highest + second)
