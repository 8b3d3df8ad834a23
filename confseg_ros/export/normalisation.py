"""What a network expects to have been done to the pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import Bytes
from confseg_ros.errors import ConfsegError
from confseg_ros.model.foreign import Network

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
"""ImageNet's statistics, which most pretrained backbones expect."""


@dataclass(frozen=True)
class Normalisation:
    """The network takes `(pixel - mean) / std`, for pixels from 0 to `white`.

    `mean` and `std` hold one number or three, in the network's own order of channels. With
    neither, RGB pixels from 0 to 1 get ImageNet's, and others are left as they are.
    """

    mean: Sequence[float] = ()
    std: Sequence[float] = ()
    white: int = 1
    bgr: bool = False

    def __post_init__(self) -> None:
        if not (self.mean or self.std):
            return
        if not {len(self.mean), len(self.std)} <= {1, 3}:
            raise ConfsegError("Give --mean and --std together, each as one number or three.")
        if not all(map(math.isfinite, (*self.mean, *self.std))) or min(self.std) <= 0:
            raise ConfsegError("--mean and --std must be finite, and --std above 0.")
        if max(*self.mean, *self.std) > self.white:
            raise ConfsegError(
                f"--mean and --std are for pixels from 0 to {self.white}, and one is larger. "
                "For pixels from 0 to 255, add --white 255."
            )

    def for_network(self, network: Network) -> "Normalisation":
        """Fill in the defaults, so that `mean` and `std` hold three numbers each."""
        mean, std, white = self.mean, self.std, self.white
        if network.dtype == "uint8":
            if mean:
                raise ConfsegError("The network takes raw uint8 pixels. Drop --mean and --std.")
            white = 255
        if not mean and white == 1:
            mean, std = (values[::-1] if self.bgr else values for values in (MEAN, STD))
        mean, std = (tuple(np.resize(values, 3).tolist()) for values in (mean or [0], std or [1]))
        return Normalisation(mean, std, white, self.bgr)

    def for_rgb(self) -> tuple[list[float], list[float]]:
        """The mean and the std as `assemble` takes them: red first, for pixels from 0 to 1."""
        step = -1 if self.bgr else 1
        mean, std = ([v / self.white for v in values[::step]] for values in (self.mean, self.std))
        return mean, std

    def feed(self, rgb: Bytes, network: Network) -> dict[str, NDArray[np.generic]]:
        """Prepare a frame for the source network, as its own user would."""
        pixels = (rgb[..., ::-1] if self.bgr else rgb) * (self.white / 255)
        pixels = (pixels - self.mean) / self.std
        batch = (pixels if network.channels_last else pixels.transpose(2, 0, 1))[np.newaxis]
        return {network.input: np.ascontiguousarray(batch, network.dtype)}

    def __str__(self) -> str:
        mean, std = (",".join(f"{v:g}" for v in values) for values in (self.mean, self.std))
        order = "BGR" if self.bgr else "RGB"
        return f"{order} from 0 to {self.white}, minus mean {mean}, over std {std}"
