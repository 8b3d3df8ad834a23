"""Streaming a dataset through the segmenter, keeping counts and never pixels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import IGNORED, Doubles, Size
from confseg_ros.calibration.counts import Counts, count
from confseg_ros.calibration.ladder import Ladder
from confseg_ros.calibration.pixels import list_pixels
from confseg_ros.errors import ConfsegError
from confseg_ros.io.dataset import Sample
from confseg_ros.io.fingerprint import Gallery, fingerprint
from confseg_ros.navigation import drift
from confseg_ros.parallel.pool import Pool
from confseg_ros.runtime.segmenter import Segmenter


@dataclass(frozen=True, eq=False)
class Tally:
    """Each unit's `count`, as [unit, stratum, level, kind], and its true obstacle pixels."""

    counts: Counts
    obstacle_pixels: Counts


@dataclass(frozen=True, eq=False)
class Footage:
    """What else is noted of the frames on the way.

    Attributes:
        kept: The indices of the frames that were counted.
        trained_on: Those of the frames left out because the model was trained on them.
        copies: How many were left out as exact copies of another, which are no new evidence.
        statistics: The drift monitor's, for each kept frame.
        sizes: The image sizes met.
        ignored: The share of pixels with no label.
    """

    kept: NDArray[np.int64]
    trained_on: NDArray[np.int64]
    copies: int
    statistics: Doubles
    sizes: frozenset[Size]
    ignored: float


class _Frame(NamedTuple):
    counts: Counts
    obstacle_pixels: int
    ignored_pixels: int
    size: Size
    fingerprint: str
    statistics: Doubles


def tally(
    pool: Pool,
    samples: Sequence[Sample],
    units: NDArray[np.int64],
    ladder: Ladder,
    obstacles: tuple[int, ...],
) -> tuple[Tally, Footage]:
    """Add each sample's counts to those of its unit."""
    shape = (int(units.max()) + 1, ladder.rungs.shape[1], ladder.height + 2, 3)
    # A single frame's counts fit in half the memory, and there may be very many of those.
    counts = np.zeros(shape, np.int32 if shape[0] == len(samples) else np.int64)
    obstacle_pixels = np.zeros(shape[0], np.int64)
    gallery = Gallery(pool.segmenter.model.info.trained_on)
    kept, trained_on, statistics, sizes, seen = [], [], [], set(), set()
    pixels = ignored = 0
    frames = pool.map(partial(_observe, ladder, obstacles), samples)
    for index, frame in enumerate(frames):
        if frame.fingerprint in gallery:
            trained_on.append(index)
            continue
        # Only a copy repeats all of this, and it is far cheaper to hash than the pixels.
        identity = hash((frame.fingerprint, frame.statistics.tobytes(), frame.counts.tobytes()))
        if identity in seen:
            continue
        seen.add(identity)
        counts[units[index]] += frame.counts
        obstacle_pixels[units[index]] += frame.obstacle_pixels
        kept.append(index)
        statistics.append(frame.statistics)
        sizes.add(frame.size)
        pixels += frame.size[0] * frame.size[1]
        ignored += frame.ignored_pixels
    if not kept:
        raise ConfsegError(
            f"The model was trained on all {len(samples)} of these frames, so its errors on them "
            "say nothing of new ones. Calibrate on frames that were held back from training."
        )
    return Tally(counts, obstacle_pixels), Footage(
        np.array(kept),
        np.array(trained_on, np.int64),
        len(samples) - len(kept) - len(trained_on),
        np.array(statistics),
        frozenset(sizes),
        ignored / pixels,
    )


def _observe(
    ladder: Ladder, obstacles: tuple[int, ...], segmenter: Segmenter, sample: Sample
) -> _Frame:
    rgb, truth = sample.read()
    masks = segmenter(rgb)
    return _Frame(
        count(masks.native, list_pixels(masks, truth), ladder, obstacles),
        sum(int(np.count_nonzero(truth == obstacle)) for obstacle in obstacles),
        int(np.count_nonzero(truth == IGNORED)),
        masks.size,
        fingerprint(rgb),
        drift.statistics(rgb, masks.native, ladder.class_count),
    )
