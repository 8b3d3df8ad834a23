"""Names for the arrays that every package passes around, and for the labels in them."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Bytes: TypeAlias = NDArray[np.uint8]
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]

Size: TypeAlias = tuple[int, int]
"""Width and height, in pixels."""

REJECTED = 255
"""The label of a pixel on which the segmenter abstains (Eq. 15)."""

IGNORED = 255
"""The true label of a pixel that counts neither for nor against a model."""

MASKS = ("label", "uncertainty", "reject")
"""The three masks that every frame gets, as topics and as folders."""

CLASSES = ("path", "object", "background")
"""The paper's classes, in the order of their ids."""
