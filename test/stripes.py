"""A small labelled dataset that the tiny colour model gets right."""

import numpy as np

from confseg_ros.io.dataset import write_sample

CALIBRATION = ("--alpha", "0.3", "--max-miss", "1")  # Loose enough for so few frames.


def write_stripes(root):
    label = np.repeat(np.arange(3, dtype=np.uint8), 16)[:, None].repeat(64, axis=1)
    rng = np.random.default_rng(0)
    for index in range(90):
        rgb = 200 * np.eye(3, dtype=np.uint8)[label] + rng.integers(0, 50, (48, 64, 3), np.uint8)
        write_sample(root, f"ride{index % 6}", f"{index:03}", rgb, label)
    return root
