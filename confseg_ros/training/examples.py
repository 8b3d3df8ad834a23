"""Labelled frames as an endless, repeatable stream of augmented examples."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Dataset
from tqdm import tqdm

from confseg_ros.arrays import Bytes, Size
from confseg_ros.errors import ConfsegError
from confseg_ros.io.dataset import Sample
from confseg_ros.io.fingerprint import fingerprint
from confseg_ros.runtime.segmenter import network_input
from confseg_ros.training.augment import random_crop, random_look
from confseg_ros.training.paste import Cutout, cut_out, paste
from confseg_ros.training.recipe import Recipe

_MEMORY_BYTES = 2**30
_CUTOUT_FRAMES = 1000
_PASTES = (0, 0, 0, 1, 1, 2, 3)  # Each example draws one of these counts.


class Examples(Dataset[tuple[Bytes, Bytes]]):
    """Example n depends only on n and the seed, so a resumed run sees what it would have seen.

    Making one reads every frame, so a damaged file stops the run before it trains.

    Attributes:
        samples: The frames; each is shown once an epoch.
        pixels: How many each class has.
        fingerprints: Of the frames, for the model's metadata.
    """

    def __init__(self, samples: Sequence[Sample], classes: Sequence[str], recipe: Recipe) -> None:
        self.samples, self._recipe = samples, recipe
        self.pixels = np.zeros(len(classes))
        self.fingerprints: list[str] = []
        self._kept: list[tuple[Bytes, Bytes]] = []
        self._cutouts: list[Cutout] = []
        room = _MEMORY_BYTES // (4 * recipe.size[0] * recipe.size[1])
        for index, sample in enumerate(tqdm(samples, "Reading", unit="frame", disable=None)):
            rgb, label = sample.read()
            self.fingerprints.append(fingerprint(rgb))
            frame = at_size(rgb, label, recipe.size)
            self.pixels += np.bincount(frame[1].ravel(), minlength=256)[: len(classes)]
            if index < room:
                self._kept.append(frame)
            if recipe.paste and index % (1 + len(samples) // _CUTOUT_FRAMES) == 0:
                self._cutouts += cut_out(*frame, classes.index(recipe.paste))
        absent = [name for name, count in zip(classes, self.pixels, strict=True) if not count]
        if absent:
            raise ConfsegError(
                f"No pixel in {len(samples)} training frames is labelled {' or '.join(absent)}. "
                "Check --classes and --mapping, or add frames that show it."
            )

    def __getitem__(self, number: int) -> tuple[Bytes, Bytes]:
        recipe = self._recipe
        epoch, position = divmod(number, len(self.samples))
        index = _shuffled(len(self.samples), recipe.seed, epoch)[position]
        rng = np.random.default_rng([recipe.seed, epoch, position, 1])
        rgb, label = random_crop(*self._frame(index), recipe.crop, rng)
        for _ in range(rng.choice(_PASTES) if self._cutouts else 0):
            paste(self._cutouts[rng.integers(len(self._cutouts))], rgb, label, rng)
        return random_look(rgb, rng), label

    def whole_frames(self, count: int) -> list[Bytes]:
        """Draw up to `count` frames at the network's size, every other one in another light."""
        rng = np.random.default_rng(self._recipe.seed)
        frames = (self._frame(index)[0] for index in rng.permutation(len(self.samples))[:count])
        return [random_look(rgb, rng) if turn % 2 else rgb for turn, rgb in enumerate(frames)]

    def _frame(self, index: int) -> tuple[Bytes, Bytes]:
        if index < len(self._kept):
            return self._kept[index]
        return at_size(*self.samples[index].read(), self._recipe.size)


def at_size(rgb: Bytes, label: Bytes, size: Size) -> tuple[Bytes, Bytes]:
    """Stretch a frame as the segmenter will, and its label with it."""
    scaled: Any = cv2.resize(label, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return network_input(rgb, size), scaled


@lru_cache(maxsize=2)
def _shuffled(count: int, seed: int, epoch: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(count)
