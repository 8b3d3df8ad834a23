"""Student's t distribution. SciPy has it too, but loading that would slow every command."""

import math
from functools import lru_cache

import numpy as np


@lru_cache
def critical_value(freedom: int, confidence: float) -> float:
    """Return the t that a variable with so many degrees of freedom stays within, either side."""
    low, high = 0.0, math.pi / 2
    while low < (angle := (low + high) / 2) < high:
        low, high = (angle, high) if _within(freedom, angle) < confidence else (low, angle)
    return math.sqrt(freedom) * math.tan(high)


def _within(freedom: int, angle: float) -> float:
    """The chance that |t| is under sqrt(freedom) tan(angle), by its finite series."""
    powers = np.arange(freedom % 2, freedom - 1, 2)
    factors = np.cumprod(np.append(1, (powers + 1) / (powers + 2)))[:-1]
    series = math.sin(angle) * float(factors @ math.cos(angle) ** powers)
    return 2 / math.pi * (angle + series) if freedom % 2 else series
