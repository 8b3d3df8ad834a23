"""Writing ONNX nodes as arithmetic, so that the tail reads like the paper."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray


@dataclass
class Graph:
    """Nodes and constants in the order of writing, under names that start with `prefix`."""

    prefix: str
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    constants: list[onnx.TensorProto] = field(default_factory=list)

    def op(self, kind: str, *inputs: Operand, name: str = "", **attributes: Any) -> Tensor:  # noqa: ANN401
        """Append one node and return its output; a plain number is a float32 constant."""
        names = [self._name_of(operand) for operand in inputs]
        name = name or f"{self.prefix}/{kind}_{len(self.nodes)}"
        self.nodes.append(onnx.helper.make_node(kind, names, [name], name=name, **attributes))
        return Tensor(self, name)

    def _name_of(self, operand: Operand) -> str:
        if operand is None:
            return ""
        if isinstance(operand, Tensor):
            return operand.name
        array = operand if isinstance(operand, np.ndarray) else np.array(operand, np.float32)
        name = f"{self.prefix}/constant_{len(self.constants)}"
        self.constants.append(onnx.numpy_helper.from_array(array, name))
        return name


@dataclass(frozen=True)
class Tensor:
    """A value in a graph. Arithmetic on it appends nodes."""

    graph: Graph
    name: str

    def __add__(self, other: Operand) -> Tensor:
        return self.graph.op("Add", self, other)

    def __sub__(self, other: Operand) -> Tensor:
        return self.graph.op("Sub", self, other)

    def __mul__(self, other: Operand) -> Tensor:
        return self.graph.op("Mul", self, other)

    def __truediv__(self, other: Operand) -> Tensor:
        return self.graph.op("Div", self, other)

    def __rtruediv__(self, other: float) -> Tensor:
        return self.graph.op("Div", other, self)


Operand = Tensor | NDArray[Any] | float | None
