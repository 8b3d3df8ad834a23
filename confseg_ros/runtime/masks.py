"""A frame's result, at the network's size and at the camera's."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeVar, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import REJECTED, Bytes, Floats, Size

_Pixel = TypeVar("_Pixel", bound=np.generic)


@dataclass(frozen=True, eq=False)
class Planes:
    """The graph's outputs, each H x W at the network's size; see `Masks` for their meaning.

    `probability` is the Dirichlet mean (Eq. 6), C x H x W, and is there only on request.
    """

    label: Bytes
    predicted: Bytes
    uncertainty: Bytes
    aleatoric: Floats
    epistemic: Floats
    confidence: Floats
    probability: Floats | None = None


@dataclass(frozen=True, eq=False)
class Masks:
    """A frame's masks at the camera's size. Each is scaled when it is first read."""

    native: Planes
    size: Size

    @cached_property
    def label(self) -> Bytes:
        """The class id where the pixel is accepted, and 255 where it is rejected (Eq. 15)."""
        return self.scale(self.native.label)

    @cached_property
    def reject(self) -> Bytes:
        """255 where the pixel is rejected, and 0 where it is accepted."""
        return cast("Bytes", cv2.threshold(self.label, REJECTED - 1, 255, cv2.THRESH_BINARY)[1])

    @cached_property
    def uncertainty(self) -> Bytes:
        """Total entropy over ln C, scaled to 0..255."""
        return self.scale(self.native.uncertainty)

    @cached_property
    def predicted(self) -> Bytes:
        """The class id before rejection (Eq. 6)."""
        return self.scale(self.native.predicted)

    @cached_property
    def aleatoric(self) -> Floats:
        """Expected entropy, in nats (Eq. 11)."""
        return self.scale(self.native.aleatoric)

    @cached_property
    def epistemic(self) -> Floats:
        """Mutual information, in nats (Eq. 12)."""
        return self.scale(self.native.epistemic)

    @cached_property
    def confidence(self) -> Floats:
        """The predicted class's Dirichlet mean (Eq. 6)."""
        return self.scale(self.native.confidence)

    def scale(self, plane: NDArray[_Pixel]) -> NDArray[_Pixel]:
        """Scale a plane to the camera's size."""
        return scale_plane(plane, self.size)


def scale_plane(plane: NDArray[_Pixel], size: Size) -> NDArray[_Pixel]:
    """Scale by nearest neighbour, so that all masks agree."""
    # A resize looks up every pixel. Copying whole rows, for each axis in turn, is far quicker.
    for length in size:
        turned = cast("NDArray[_Pixel]", cv2.transpose(cast("Bytes", plane)))
        plane = turned.take(nearest_sources(len(turned), length), 0)
    return plane


@lru_cache(maxsize=16)
def nearest_sources(old: int, new: int) -> NDArray[np.int32]:
    """Give the old row or column that each new one shows, as OpenCV chooses it. Do not edit it."""
    rows = np.arange(old, dtype=np.int32)[:, np.newaxis]
    return np.ravel(cv2.resize(rows, (1, new), interpolation=cv2.INTER_NEAREST_EXACT))
