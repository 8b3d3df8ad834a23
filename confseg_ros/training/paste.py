"""Copy-paste augmentation: instances of a rare class, shown in other frames' surroundings."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from confseg_ros.arrays import Bytes
from confseg_ros.training.augment import log_uniform

_MIN_AREA = 500
_MAX_SIDE = 192
_HEIGHT = (0.08, 0.6)  # Of a pasted instance, as a share of the picture's.


@dataclass(frozen=True, eq=False)
class Cutout:
    """One connected region of a class; `mask` is 255 inside it."""

    class_id: int
    rgb: Bytes
    mask: Bytes


def cut_out(rgb: Bytes, label: Bytes, class_id: int) -> list[Cutout]:
    """Cut out the class's regions that are large enough to show what they are."""
    _, regions, boxes, _ = cv2.connectedComponentsWithStats((label == class_id).astype(np.uint8))
    cutouts = []
    for region, (x, y, width, height, area) in enumerate(boxes.tolist()):
        if region and area >= _MIN_AREA:
            box = np.s_[y : y + height, x : x + width]
            mask = (regions[box] == region).astype(np.uint8) * np.uint8(255)
            shrink = min(1.0, _MAX_SIDE / max(width, height))
            cutouts.append(_scaled(Cutout(class_id, rgb[box], mask), shrink))
    return cutouts


def paste(cutout: Cutout, rgb: Bytes, label: Bytes, rng: Generator) -> None:
    """Paste a cutout into a picture and its label, in place, at a random size and position."""
    rows, columns = label.shape
    wanted = rows * log_uniform(rng, *_HEIGHT) / cutout.mask.shape[0]
    cutout = _scaled(cutout, min(wanted, 1.5, 0.7 * columns / cutout.mask.shape[1]))
    height, width = cutout.mask.shape
    x, y = rng.integers(columns - width + 1), int((rows - height) * rng.beta(2.5, 2))
    box, mirror = np.s_[y : y + height, x : x + width], np.s_[:, :: rng.choice([-1, 1])]

    # Lit like its surroundings and soft at the edge, so that the seam does not give it away.
    gain = ((np.mean(cv2.mean(rgb)[:3]) + 10) / (np.mean(cv2.mean(cutout.rgb)[:3]) + 10)) ** 0.5
    lit = cv2.convertScaleAbs(cutout.rgb[mirror], alpha=float(gain * rng.uniform(0.6, 1.1)))
    opacity = cv2.GaussianBlur(cutout.mask[mirror].astype(np.float32) / 255, (3, 3), 0.7)
    rgb[box] = cv2.blendLinear(lit, rgb[box], opacity, 1 - opacity)
    label[box][opacity > 0.5] = cutout.class_id


def _scaled(cutout: Cutout, scale: float) -> Cutout:
    size = [max(1, int(side * scale)) for side in cutout.mask.shape[::-1]]
    method = cv2.INTER_AREA if scale < 0.6 else cv2.INTER_LINEAR
    rgb, mask = (cv2.resize(part, size, interpolation=method) for part in (cutout.rgb, cutout.mask))
    return Cutout(cutout.class_id, np.asarray(rgb), np.asarray(mask))
