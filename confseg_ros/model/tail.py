"""The evidential tail: from logits and thresholds to scores and masks."""

import math
from collections.abc import Sequence
from functools import reduce

import numpy as np
from onnx import TensorProto

from confseg_ros.arrays import REJECTED
from confseg_ros.model.graph import Graph, Tensor

INPUTS = ("aleatoric_threshold", "epistemic_threshold", "temperature")
BYTE_OUTPUTS = ("label", "predicted", "uncertainty")
OUTPUTS = (*BYTE_OUTPUTS, "aleatoric", "epistemic", "confidence")
PROBABILITY = "probability"

_G = (0.50000098, -0.083371808, 0.00016006501, 0.008717573, -0.0027239598)


def write_tail(graph: Graph, logits: Tensor, count: int) -> None:
    """Append the tail."""
    op = graph.op
    one = np.array([1])

    def over(kind: str, parts: Sequence[Tensor]) -> Tensor:
        if kind == "Sum":
            return op("ReduceSum", parts[0], one)
        return op(f"Reduce{kind}", parts[0], axes=[1])

    z = logits / Tensor(graph, "temperature")
    finite = op("Less", over("Sum", [op("Abs", z)]), 1e30)
    alpha = op("Relu", z) + op("Softplus", op("Neg", op("Abs", z))) + 1
    strength = over("Sum", [alpha])

    def g(x: Tensor) -> Tensor:
        u = 1 / x
        return reduce(lambda total, c: total * u + c, _G[-2:0:-1], u * _G[-1] + 0.0) * u + _G[0]

    total = op("Log", strength) - over("Sum", [alpha * op("Log", alpha)]) / strength
    epistemic = op("Identity", (over("Sum", [g(alpha)]) - g(strength)) / strength, name="epistemic")
    aleatoric = op("Sub", total, epistemic, name="aleatoric")
    op("Div", over("Max", [alpha]), strength, name="confidence")
    op("Div", alpha, strength, name=PROBABILITY)
    ids = np.arange(count, dtype=np.float32).reshape(1, -1, 1, 1)
    predicted = over("Min", [op("Where", op("Less", z, over("Max", [z])), count - 1, ids)])
    index = op("Cast", predicted, to=TensorProto.INT32)
    accepted = finite
    for score, name in ((aleatoric, INPUTS[0]), (epistemic, INPUTS[1])):
        limit = op("Gather", Tensor(graph, name), index)
        accepted = op("And", accepted, op("LessOrEqual", score, limit))
    op("Cast", op("Where", accepted, predicted, REJECTED), to=TensorProto.UINT8, name="label")
    op("Cast", predicted, to=TensorProto.UINT8, name="predicted")
    scaled = op("Where", finite, total * (255 / math.log(count)) + 0.5, 255)
    op("Cast", scaled, to=TensorProto.UINT8, name="uncertainty")
