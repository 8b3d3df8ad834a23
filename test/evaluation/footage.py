"""Frames for the tiny colour model, with errors that a test chooses."""

import json

import numpy as np

from confseg_ros.io.dataset import write_sample

SIZE = (64, 48)


def murky(seed, size=SIZE):
    """Dim noise under labels drawn from its colours, so that uncertainty foretells the errors."""
    random = np.random.default_rng(seed)
    blocks = random.integers(0, 200, (size[1] // 4 + 1, size[0] // 4 + 1, 3))
    rgb = blocks.repeat(4, 0).repeat(4, 1)[: size[1], : size[0]]
    rgb = rgb + random.integers(0, 20, rgb.shape)
    label = (rgb + random.gumbel(0, 20, rgb.shape)).argmax(2).astype(np.uint8)
    label[random.random(label.shape) < 0.05] = 255
    return rgb.astype(np.uint8), label


def bands(missed=0, seed=None):
    """Sure bands of each class, 1,024 pixels each. `missed` path pixels are truly object."""
    label = np.arange(3, dtype=np.uint8).repeat(16 * 64).reshape(48, 64)
    rgb = (255 * np.eye(3, dtype=np.uint8))[label]
    if seed is not None:  # Calibration leaves out exact copies.
        rgb ^= np.random.default_rng(seed).integers(0, 16, rgb.shape, np.uint8)
    label.flat[:missed] = 1
    return rgb, label


def write_dataset(root, frames, rides=1):
    """Save (rgb, label) pairs, cut into equal rides."""
    frames = list(frames)
    for index, (rgb, label) in enumerate(frames):
        write_sample(root, f"ride{index * rides // len(frames)}", f"f{index}", rgb, label)
    return root


def read_report(folder):
    return json.loads((folder / "report.json").read_text())
