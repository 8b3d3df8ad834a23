"""Contact sheets, for checking many labels at a glance."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from confseg_ros.arrays import Bytes
from confseg_ros.io.dataset import Sample
from confseg_ros.io.drawing import caption, overlay
from confseg_ros.io.pictures import write_picture

_COLUMNS = _ROWS = 4
_TILE_WIDTH = 480


def write_sheets(folder: Path, samples: Sequence[Sample]) -> None:
    """Write the frames under their labels' colours, 16 a sheet, each with its name."""
    for number, start in enumerate(range(0, len(samples), _COLUMNS * _ROWS), start=1):
        tiles = [_tile(sample) for sample in samples[start : start + _COLUMNS * _ROWS]]
        height, rows = max(map(len, tiles)), -(-len(tiles) // _COLUMNS)
        sheet = np.zeros((rows * height, _COLUMNS * _TILE_WIDTH, 3), np.uint8)
        for index, tile in enumerate(tiles):
            top, left = index // _COLUMNS * height, index % _COLUMNS * _TILE_WIDTH
            sheet[top : top + len(tile), left : left + _TILE_WIDTH] = tile
        write_picture(folder / f"{number:04d}.jpg", sheet)


def _tile(sample: Sample) -> Bytes:
    picture = overlay(*sample.read())
    height = max(1, round(picture.shape[0] * _TILE_WIDTH / picture.shape[1]))
    small = cv2.resize(picture, (_TILE_WIDTH, height), interpolation=cv2.INTER_AREA)
    return caption(np.asarray(small, np.uint8), sample.name)
