"""Checking a finished model against what its source network gave."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from confseg_ros.arrays import REJECTED, Bytes, Floats, Size
from confseg_ros.errors import ConfsegError
from confseg_ros.model.assemble import IMAGE, LOGITS, split
from confseg_ros.model.info import Model
from confseg_ros.runtime.cpu import CpuGraph
from confseg_ros.runtime.masks import Planes
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.runtime.thresholds import Thresholds
from confseg_ros.scenes.ride import random_view

TOLERANCE = 1e-3

_HUGE = 1e27  # So near overflow that sums over 254 classes may or may not count as finite.


@dataclass(frozen=True)
class Agreement:
    """How a model compares with its source.

    Attributes:
        error: The largest difference between finite logits, relative to their size.
        non_finite: The share of pixels at which the source gave NaN or infinity.
    """

    error: float
    non_finite: float


def probe_frames(size: Size) -> list[Bytes]:
    """A street, noise that shows any swap of channels or axes, and a covered lens."""
    street = cv2.resize(_street(), size)
    noise = np.random.default_rng(0).integers(0, 256, street.shape, np.uint8)
    return [np.asarray(street, np.uint8), noise, np.zeros_like(noise)]


@cache
def _street() -> Bytes:
    return random_view(0, (320, 180))[0]


def merged(z: Floats, groups: Sequence[Sequence[int]] | None) -> Floats:
    """What the graph's merge should give."""
    if groups is None:
        return z
    largest = np.stack([z[list(group)].max(axis=0) for group in groups])
    return np.where(np.isfinite(z).all(axis=0), largest, np.float32("nan"))


def verify(
    model: Model, frames: Sequence[Bytes], expected: Sequence[Floats], tolerance: float
) -> Agreement:
    """Compare the logits, and then the labels that `Segmenter` gives, with the source's logits."""
    network = CpuGraph(split(model.proto)[0])
    segment = Segmenter(model, Thresholds.accept_all(model.info.classes), "cpu", precision="fp32")
    errors, shares = [], []
    for rgb, wanted in zip(frames, expected, strict=True):
        found = network({IMAGE: rgb[np.newaxis]})[LOGITS][0]
        broken = ~np.asarray(np.isfinite(wanted).all(axis=0))
        comparable = np.asarray((np.abs(wanted) < _HUGE).all(axis=0))
        z = np.where(comparable, wanted, 0)
        size = np.abs(z).max(axis=0)
        size = np.maximum(size, max(1.0, float(np.median(size))))
        # NaN in `found` makes the error NaN, which passes no test.
        error = float((np.abs(np.where(comparable, found, 0) - z) / size).max())
        if not error <= tolerance:
            raise _disagreement(f"logits differ by {error:.1e} of their size")
        _check_labels(segment(rgb).native, z, size * 2 * tolerance, comparable, broken)
        errors.append(error)
        shares.append(broken.mean())
    return Agreement(max(errors), float(np.mean(shares)))


def _check_labels(
    planes: Planes, z: Floats, slack: Floats, comparable: np.ndarray, broken: np.ndarray
) -> None:
    def scale(plane: np.ndarray) -> np.ndarray:
        return cv2.resize(plane.astype(np.float32), planes.label.shape[::-1])

    if (planes.label[scale(broken) > 0.5] != REJECTED).any():
        raise _disagreement("it accepts pixels whose logits are not finite")
    best, chosen = (np.full(planes.label.shape, -np.inf, np.float32) for _ in range(2))
    for index, plane in enumerate(map(scale, z)):
        np.maximum(best, plane, out=best)
        np.copyto(chosen, plane, where=planes.label == index)
    # Upsampling spreads a non-finite logit to its neighbours, even at a weight of zero.
    near = cv2.dilate((~comparable).astype(np.uint8), np.ones((3, 3), np.uint8))
    if wrong := np.count_nonzero((chosen < best - scale(slack)) & (scale(near) == 0)):
        raise _disagreement(f"{wrong} pixels get another class")


def _disagreement(what: str) -> ConfsegError:
    return ConfsegError(f"The model does not match its source: {what}.")
