"""Label masks: grey, palette, 16-bit and colour pictures, read as a model's class ids."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import IGNORED, Bytes, Size
from confseg_ros.errors import ConfsegError
from confseg_ros.io.mapping import Mapping
from confseg_ros.io.pictures import open_picture, upright

_SHOWN_VALUES = 8


@dataclass(frozen=True)
class MaskFile:
    """A mask on disk, with what its values mean."""

    path: Path
    mapping: Mapping

    def read(self, size: Size) -> Bytes:
        """The model's class id for each pixel of an image of this size, 255 where ignored."""
        with open_picture(self.path) as header:
            if header.format in {"JPEG", "MPO"}:
                raise ConfsegError("JPEG blurs ids and colours; export the masks as PNG")
            if header.mode == "1":
                picture = header.convert("L")
            elif header.mode == "P" and not self.mapping.by_colour:
                picture = header
            else:
                picture = header.convert("RGBA") if header.mode in {"P", "LA"} else header
            return to_classes(upright(np.asarray(picture), header), self.mapping, size)


def to_classes(stored: NDArray[Any], mapping: Mapping, size: Size) -> Bytes:
    """Map a plane of ids, or RGB or RGBA colours, exactly. Transparent pixels are ignored."""
    height, width = stored.shape[:2]
    if (width, height) != size:
        raise ConfsegError(f"the mask is {width}x{height}, but its image is {size[0]}x{size[1]}")
    if stored.ndim == 2:
        return _from_ids(stored, mapping)
    painted = stored[..., 3] == 255 if stored.shape[2] == 4 else None
    red, green, blue = (stored[..., channel] for channel in range(3))
    if not mapping.by_colour and np.array_equal(red, green) and np.array_equal(red, blue):
        values, convert = red, _from_ids
    else:
        values = red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue
        convert = _from_colours
    if painted is None or painted.all():
        return convert(values, mapping)
    label = np.full((height, width), IGNORED, np.uint8)
    if painted.any():
        label[painted] = convert(values[painted][np.newaxis], mapping)[0]
    return label


def _from_ids(ids: NDArray[Any], mapping: Mapping) -> Bytes:
    if ids.dtype != np.uint8:
        return _from_runs(ids, mapping, "{}")
    ids = np.ascontiguousarray(ids)
    present = np.flatnonzero(cv2.calcHist([ids], [0], None, [256], [0, 256]))
    table = np.zeros(256, np.uint8)
    table[present] = _look_up([str(value) for value in present], mapping)
    return np.asarray(cv2.LUT(ids, table), np.uint8)


def _from_colours(colours: NDArray[Any], mapping: Mapping) -> Bytes:
    return _from_runs(colours, mapping, "#{:06x}")


def _from_runs(values: NDArray[Any], mapping: Mapping, spelling: str) -> Bytes:
    """Map values too wide for a table. Masks are long runs, so only each run's start is sorted."""
    flat = values.ravel()
    starts = np.flatnonzero(np.append(True, flat[1:] != flat[:-1]))
    present, which = np.unique(flat[starts], return_inverse=True)
    classes = _look_up([spelling.format(value) for value in present.tolist()], mapping)
    return np.repeat(classes[which], np.diff(starts, append=flat.size)).reshape(values.shape)


def _look_up(values: list[str], mapping: Mapping) -> Bytes:
    if unknown := [value for value in values if value not in mapping.ids]:
        more = f" and {len(unknown) - _SHOWN_VALUES} more" if len(unknown) > _SHOWN_VALUES else ""
        outside = "the mapping" if mapping.stated else "the model's ids (choose a --mapping)"
        raise ConfsegError(f"holds {', '.join(unknown[:_SHOWN_VALUES])}{more}, outside {outside}")
    return np.array([mapping.ids[value] for value in values], np.uint8)
