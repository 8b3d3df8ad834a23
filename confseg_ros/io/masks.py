"""Label masks: grey, palette, 16-bit and colour pictures, read as a model's class ids."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL.ImageFile import ImageFile
from tqdm import tqdm

from confseg_ros.arrays import IGNORED, Bytes, Size
from confseg_ros.errors import ConfsegError
from confseg_ros.io.background import map_in_threads
from confseg_ros.io.folders import listing
from confseg_ros.io.mapping import Mapping
from confseg_ros.io.pictures import open_picture, upright

_SHOWN_VALUES = 8


@dataclass(frozen=True)
class MaskFile:
    """A mask on disk, with what its values mean."""

    path: Path
    mapping: Mapping

    def read(self, size: Size | None = None) -> Bytes:
        """The model's class id for each pixel, 255 where ignored. `size` is the image's."""
        with open_picture(self.path) as header:
            return to_classes(
                upright(stored_values(header, self.mapping), header), self.mapping, size
            )


def check_labels(
    where: object, readers: Iterable[tuple[object, Callable[[], Bytes]]], mapping: Mapping | None
) -> None:
    """Read every (name, reader) label once, and refuse with a list of those at fault."""
    names, faults = [], []
    seen: set[int] = set()
    outcomes = map_in_threads(_classes_in, readers)
    for name, outcome in tqdm(outcomes, "checking labels", delay=2, disable=None, leave=False):
        names.append(name)
        if isinstance(outcome, ConfsegError):
            faults.append(str(outcome))
        else:
            seen |= outcome
    if faults:
        raise ConfsegError(
            f"{where}: {len(faults)} of {len(names)} labels cannot be used:{listing(faults)}"
        )
    if mapping and not mapping.stated and seen == {0, IGNORED}:
        raise ConfsegError(
            f"{where}: the masks hold only 0 and 255, and 255 means 'ignore'. Say what each is in "
            f"dataset.yaml, as in `mapping: {{background: [0], path: [255]}}`:{listing(names)}"
        )


def stored_values(picture: ImageFile, mapping: Mapping) -> NDArray[Any]:
    """A mask's ids or colours. A palette gives its indices, unless colours carry the meaning."""
    if picture.format in {"JPEG", "MPO", "WEBP"}:
        raise ConfsegError(f"{picture.format} blurs ids and colours; export the masks as PNG")
    # Pillow would keep only the high byte, which is 0 for every small id.
    if len(picture.getbands()) > 1 and ";16" in str(picture.tile):
        raise ConfsegError("it is 16-bit colour; save it with one channel, or with 8 bits")
    picture.load()  # NumPy 1.21 would swallow the error of a damaged file.
    if picture.mode == "1":
        return np.asarray(picture.convert("L"))
    if picture.mode == "LA" or (picture.mode == "P" and mapping.by_colour):
        return np.asarray(picture.convert("RGBA"))
    if picture.mode == "P":
        _refuse_renumbered(picture, mapping)
    return np.asarray(picture)


def to_classes(stored: NDArray[Any], mapping: Mapping, size: Size | None) -> Bytes:
    """Map a plane of ids, or RGB or RGBA colours, exactly. Transparent pixels are ignored."""
    height, width = stored.shape[:2]
    if size and (width, height) != size:
        raise ConfsegError(f"the mask is {width}x{height}, but its image is {size[0]}x{size[1]}")
    if stored.ndim == 2:
        return _from_ids(stored, mapping)
    painted = stored[..., 3] == 255 if stored.shape[2] == 4 else None
    red, green, blue = (stored[..., channel] for channel in range(3))
    convert: Callable[[NDArray[Any], Mapping], Bytes]
    if not mapping.by_colour and np.array_equal(red, green) and np.array_equal(red, blue):
        values, convert = red, _from_ids
    else:
        values = red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue
        convert = partial(_from_runs, spelling="#{:06x}")
    if painted is None or painted.all():
        return convert(values, mapping)
    label = np.full((height, width), IGNORED, np.uint8)
    if painted.any():
        label[painted] = convert(values[painted][np.newaxis], mapping)[0]
    return label


def _refuse_renumbered(picture: ImageFile, mapping: Mapping) -> None:
    """PNG optimisers store a grey mask's ids as the greys of a palette, under new indices."""
    indices = _present(np.asarray(picture))
    colours = np.resize(picture.getpalette() or [], (256, 3))[indices]
    greys = colours[:, 0].tolist()
    are_ids = (colours == colours[:, :1]).all() and all(str(grey) in mapping.ids for grey in greys)
    # Black and white are also how people choose to show ids.
    if are_ids and greys != indices and set(greys) - {0, 255}:
        raise ConfsegError(
            f"its palette's indices {indices} stand for the greys {greys}, and either could be "
            "the ids; save it as 8-bit grey"
        )


def _classes_in(
    named: tuple[object, Callable[[], Bytes]],
) -> tuple[object, set[int] | ConfsegError]:
    name, read = named
    try:
        return name, set(_present(read()))
    except ConfsegError as error:
        return name, error


def _present(ids: Bytes) -> list[int]:
    return [int(value) for value in np.flatnonzero(cv2.calcHist([ids], [0], None, [256], [0, 256]))]


def _from_ids(ids: NDArray[Any], mapping: Mapping) -> Bytes:
    if ids.dtype != np.uint8:
        return _from_runs(ids, mapping, "{}")
    ids = np.ascontiguousarray(ids)
    present = _present(ids)
    table = np.zeros(256, np.uint8)
    table[present] = _look_up([str(value) for value in present], mapping)
    return np.asarray(cv2.LUT(ids, table), np.uint8)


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
