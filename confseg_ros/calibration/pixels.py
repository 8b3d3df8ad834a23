"""A camera's pixels listed at the network's size, so that a large camera costs little more."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import IGNORED, Bytes, Doubles, Size
from confseg_ros.runtime.masks import Masks, nearest_sources, scale_plane


@dataclass(frozen=True, eq=False)
class Pixels:
    """Weighted entries, over which any count is exactly the count over the camera's pixels.

    Each network pixel has one entry, weighted by how many camera pixels under it share one true
    class. Every other camera pixel, along the label's edges, follows as an entry of its own.

    Attributes:
        truth: Each entry's true class.
        weights: Each entry's number of camera pixels.
        extra: The network pixel of each entry that follows.
    """

    truth: Bytes
    weights: Doubles
    extra: NDArray[np.int32]

    def of(self, plane: NDArray[Any]) -> NDArray[Any]:
        """Give each entry's value in a plane of the network's size."""
        return np.concatenate([plane.ravel(), plane.take(self.extra)])


def list_pixels(masks: Masks, truth: Bytes | None) -> Pixels:
    """List a frame's pixels. Without a label, all of them are ignored ones."""
    height, width = masks.native.predicted.shape
    rows, columns, areas = _footprints((width, height), masks.size)
    if truth is None:
        return Pixels(np.full(len(areas), IGNORED, np.uint8), areas, np.empty(0, np.int32))
    usual = scale_plane(truth, (width, height))
    odd = np.flatnonzero(masks.scale(usual) != truth)
    extra = rows[odd // len(columns)] * width + columns[odd % len(columns)]
    weights = np.concatenate([areas, np.ones(len(odd))])
    np.subtract.at(weights, extra, 1.0)
    return Pixels(np.concatenate([usual.ravel(), truth.take(odd)]), weights, extra)


@lru_cache(maxsize=2)
def _footprints(
    network: Size, camera: Size
) -> tuple[NDArray[np.int32], NDArray[np.int32], Doubles]:
    """Give the network's row and column for each of the camera's, and each network pixel's area."""
    width, height = network
    rows, columns = nearest_sources(height, camera[1]), nearest_sources(width, camera[0])
    areas = np.outer(np.bincount(rows, minlength=height), np.bincount(columns, minlength=width))
    return rows, columns, areas.ravel().astype(np.float64)
