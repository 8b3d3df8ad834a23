"""Labelled frames for the colour model, whose faint pixels are often labelled otherwise."""

import cv2
import numpy as np

from confseg_ros.io.dataset import write_sample

SIZE = (80, 60)


def frame(seed):
    random = np.random.default_rng(seed)
    shown = cv2.resize(random.integers(3, size=(6, 8), dtype=np.uint8), SIZE, interpolation=0)
    strength = cv2.resize(random.random((6, 8)), SIZE)
    rgb = np.eye(3)[shown] * (65 + 190 * strength[..., None])
    wrong = random.random(shown.shape) < 0.6 * (1 - strength) ** 3
    label = np.where(wrong, (shown + 1) % 3, shown).astype(np.uint8)
    label[:3] = 255
    return rgb.astype(np.uint8), label


def write_footage(root, frames=150, rides=6):
    for index in range(frames):
        write_sample(root, f"ride{index * rides // frames}", f"{index}", *frame(index))
    return root
