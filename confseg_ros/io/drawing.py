"""Masks as pictures for people, in the one palette that every part uses."""

import colorsys

import cv2
import numpy as np

from confseg_ros.arrays import REJECTED, Bytes

# From Okabe and Ito's colour-blind-safe set: green path, vermilion object, blue background.
_FIRST_COLOURS = [(0, 158, 115), (213, 94, 0), (0, 114, 178), (204, 121, 167), (86, 180, 233)]
_REJECTED_COLOUR = (240, 228, 66)
_GOLDEN_RATIO = 0.618034
_CAPTIONS = ("frame", "labels (yellow: rejected)", "uncertainty", "reject mask")


def _palette() -> Bytes:
    later = [
        [
            round(255 * part)
            for part in colorsys.hsv_to_rgb(i * _GOLDEN_RATIO % 1, 0.7, 0.9 - i % 3 / 5)
        ]
        for i in range(len(_FIRST_COLOURS), REJECTED)
    ]
    return np.array([*_FIRST_COLOURS, *later, _REJECTED_COLOUR], np.uint8)


PALETTE = _palette()
"""256 x 3: the RGB colour of each class id, all different."""


def colourise(label: Bytes) -> Bytes:
    """Paint a label mask in the palette."""
    return np.asarray(cv2.applyColorMap(label, PALETTE[:, np.newaxis]), np.uint8)


def overlay(rgb: Bytes, label: Bytes) -> Bytes:
    """Tint a frame with a label mask of the same size."""
    return np.asarray(cv2.addWeighted(rgb, 0.55, colourise(label), 0.45, 0), np.uint8)


def heat(uncertainty: Bytes) -> Bytes:
    """Paint an uncertainty mask from black (sure) to pale yellow."""
    return np.ascontiguousarray(cv2.applyColorMap(uncertainty, cv2.COLORMAP_INFERNO)[..., ::-1])


def panel(
    rgb: Bytes, label: Bytes, uncertainty: Bytes, reject: Bytes, *, columns: int = 2
) -> Bytes:
    """The frame and its three masks, captioned, in 1, 2 or 4 columns."""
    views = (rgb.copy(), overlay(rgb, label), heat(uncertainty), np.dstack([reject] * 3))
    tiles = [caption(view, text) for view, text in zip(views, _CAPTIONS, strict=True)]
    return np.vstack([np.hstack(tiles[i : i + columns]) for i in range(0, len(tiles), columns)])


def caption(picture: Bytes, text: str) -> Bytes:
    """Write text on a dark tab in a picture's top left corner, in place."""
    font, scale = cv2.FONT_HERSHEY_SIMPLEX, max(0.4, picture.shape[1] / 1100)
    weight, margin = max(1, round(1.5 * scale)), round(10 * scale)
    (width, height), _ = cv2.getTextSize(text, font, scale, weight)
    picture[: height + 2 * margin, : width + 2 * margin] //= 4
    cv2.putText(
        picture, text, (margin, height + margin), font, scale, (255,) * 3, weight, cv2.LINE_AA
    )
    return picture
