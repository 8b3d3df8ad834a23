"""Arithmetic across the classes of a pixel."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
from onnx import TensorProto

from confseg_ros.model.graph import Graph, Operand, Tensor

_MAX_PLANES = 32


@dataclass(frozen=True)
class ClassAxis:
    """Holds a [1, C, H, W] value as a list of parts, and reduces such a list to [1, 1, H, W].

    A few classes are a part each, so that a reduction is element-wise and fuses with its
    neighbours. Many are one part, as a node for each would take minutes to compile.
    """

    graph: Graph
    count: int

    @property
    def _planar(self) -> bool:
        return self.count <= _MAX_PLANES

    def parts(self, value: Tensor, *, axis: int = 1) -> list[Tensor]:
        """Cut a value into its parts."""
        if not self._planar:
            return [value]
        bounds = (np.array([[index], [index + 1], [axis]]) for index in range(self.count))
        return [self.graph.op("Slice", value, *bound) for bound in bounds]

    def sum(self, parts: Sequence[Tensor]) -> Tensor:
        """Add over the classes."""
        if not self._planar:
            return self.graph.op("ReduceSum", parts[0], np.array([1]))
        return reduce(Tensor.__add__, parts)

    def max(self, parts: Sequence[Tensor]) -> Tensor:
        """Take the largest over the classes."""
        return self._extreme("Max", parts)

    def argmax(self, parts: Sequence[Tensor]) -> Tensor:
        """Return the first class with the largest value, as a float: TensorRT 8.6 has no int64."""
        op, top = self.graph.op, self.max(parts)
        every = np.arange(self.count, dtype=np.float32)
        ids: Sequence[Operand] = every.tolist() if self._planar else [every.reshape(1, -1, 1, 1)]
        candidates = [
            op("Where", op("Less", part, top), self.count - 1, index)
            for part, index in zip(parts, ids, strict=True)
        ]
        return self._extreme("Min", candidates)

    def pick(self, table: Tensor, index: Tensor) -> Tensor:
        """Look each pixel's class up in a table of length C."""
        op = self.graph.op
        if not self._planar:
            return op("Gather", table, op("Cast", index, to=TensorProto.INT32))
        picked, *rest = self.parts(table, axis=0)
        for position, entry in enumerate(rest, start=1):
            picked = op("Where", op("Less", index, position), picked, entry)
        return picked

    def _extreme(self, kind: str, parts: Sequence[Tensor]) -> Tensor:
        if not self._planar:
            return self.graph.op(f"Reduce{kind}", parts[0], axes=[1])
        return reduce(lambda left, right: self.graph.op(kind, left, right), parts)
