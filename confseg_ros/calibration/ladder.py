"""The candidate thresholds: for each stratum, nested pairs from the tightest to the loosest.

Level k of a ladder means its k-th pair, counted from 1. Level 0 accepts nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import Bytes, Floats
from confseg_ros.runtime.masks import Planes
from confseg_ros.runtime.refinement import Refinement, Strata, settle, stratify
from confseg_ros.runtime.thresholds import ACCEPT_ALL, ACCEPT_NONE, Thresholds

RUNGS = 50

_SKETCH_PIXELS = 8192
_FEWEST_PIXELS = 50

# Positive floats sort as their bits do. Every rung is a float32 whose low bits are zero, so the
# high bits of a score, rounded up, decide all its comparisons exactly: one look-up serves a ladder.
_LOW_BITS = 12
_SMALLEST = np.float32(2**-20)
_ORIGIN = int(_SMALLEST.view(np.int32))


class Sketch(NamedTuple):
    """A sample of one frame's pixels: their strata, and their scores in two rows."""

    strata: Strata
    scores: Floats


@dataclass(frozen=True, eq=False)
class Ladder:
    """Rising thresholds.

    Attributes:
        rungs: [score, stratum, rung], with the aleatoric score first.
        pooled: [score, rung], from all strata together: the candidates for a global threshold.
        refinement: The options under which pixels are judged.
    """

    rungs: Floats
    pooled: Floats
    refinement: Refinement

    @property
    def height(self) -> int:
        """The loosest level."""
        return int(self.rungs.shape[2])

    @property
    def class_count(self) -> int:
        """How many classes the strata divide."""
        return int(self.rungs.shape[1]) // self.refinement.bin_count

    def rejections(self, planes: Planes) -> tuple[Strata, Bytes]:
        """Return each pixel's stratum, and the loosest level at which the node would reject it."""
        strata, *scores = stratify(planes, self.refinement, self.class_count)
        row = strata * self._rungs_below.shape[2]
        aleatoric, epistemic = (
            table.take(_step(score) + row, mode="clip")
            for table, score in zip(self._rungs_below, scores, strict=True)
        )
        rejections = np.maximum(aleatoric, epistemic)
        return strata, settle(rejections, self.height, strata, planes, self.refinement)

    def thresholds(
        self, levels: Sequence[int], classes: Sequence[str], temperature: float = 1.0
    ) -> Thresholds:
        """Return the thresholds of one level for each stratum."""
        pairs = [
            (float(aleatoric[level - 1]), float(epistemic[level - 1]))
            if level
            else (ACCEPT_NONE, ACCEPT_NONE)
            for level, aleatoric, epistemic in zip(levels, *self.rungs, strict=True)
        ]
        return Thresholds.from_pairs(classes, pairs, temperature, self.refinement)

    @cached_property
    def _rungs_below(self) -> Bytes:
        """[score, stratum, step]: how many rungs a score of this step exceeds."""
        steps = _step(np.array([ACCEPT_ALL], np.float32))[0] + 1
        widths = np.diff(_step(self.rungs) + 1, prepend=0, append=steps)
        below = np.broadcast_to(np.arange(self.height + 1, dtype=np.uint8), widths.shape)
        return np.repeat(below, widths.ravel()).reshape(2, -1, steps)


def sketch(planes: Planes, refinement: Refinement, class_count: int) -> Sketch:
    """Sample a design frame's pixels evenly."""
    stride = planes.predicted.size // _SKETCH_PIXELS | 1  # Odd, so that it drifts over the columns.
    strata, *both = stratify(planes, refinement, class_count)
    scores = np.array([score.ravel()[::stride] for score in both])
    finite = np.isfinite(scores).all(axis=0)
    return Sketch(strata.ravel()[::stride][finite], scores[:, finite])


def build_ladder(
    sketches: Sequence[Sketch], class_count: int, refinement: Refinement, height: int = RUNGS
) -> Ladder:
    """Put the rungs at even quantiles of each stratum's scores; a rare one borrows the pooled."""
    strata = np.concatenate([each.strata for each in sketches])
    scores = np.concatenate([each.scores for each in sketches], axis=1)
    pooled = _quantiles(scores if scores.size else np.zeros((2, 1), np.float32), height)
    own = (scores[:, strata == stratum] for stratum in range(class_count * refinement.bin_count))
    rungs = [_quantiles(s, height) if s.shape[1] >= _FEWEST_PIXELS else pooled for s in own]
    return Ladder(np.stack(rungs, axis=1), pooled, refinement)


def _quantiles(scores: Floats, height: int) -> Floats:
    ranks = (np.arange(1, height + 1) * scores.shape[1] - 1) // height
    steps = _step(np.ascontiguousarray(np.sort(scores)[:, ranks]))
    return ((steps << _LOW_BITS) + np.int32(_ORIGIN)).view(np.float32)


def _step(scores: Floats) -> NDArray[np.int32]:
    """Number the smallest possible rung that is not below each score."""
    steps = np.clip(scores, _SMALLEST, np.float32(ACCEPT_ALL)).view(np.int32)
    steps += 2**_LOW_BITS - 1 - _ORIGIN
    steps >>= _LOW_BITS
    return steps
