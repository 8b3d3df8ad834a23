"""Picture files. Photos and masks alike are turned upright by their own EXIF orientation."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ImageFile import ImageFile

from confseg_ros.arrays import Bytes, Size
from confseg_ros.errors import ConfsegError
from confseg_ros.io.decode import decode_file, open_header

PICTURE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp"})
# What Pillow raises on a damaged file.
DAMAGE = (OSError, SyntaxError, TypeError, ValueError, struct.error)
_ORIENTATION_TAG = 0x0112
# A scaled-up mask repeats its rows, so this filter (where OpenCV has it) halves the file.
_PNG_OPTIONS = (
    [cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_UP]
    if hasattr(cv2, "IMWRITE_PNG_FILTER")
    else []
)
_LFS_POINTER = b"version https://git-lfs"


def read_picture(path: Path | str) -> Bytes:
    """Read a picture file as upright H x W x 3 RGB."""
    with open_picture(Path(path)) as header:
        return upright(decode_file(Path(path).read_bytes()), header)


def picture_size(path: Path) -> Size:
    """The upright size of a picture file, from its header alone."""
    with open_picture(path) as header:
        width, height = header.size
        return (height, width) if _orientation(header) >= 5 else (width, height)


def write_picture(path: Path | str, array: Bytes) -> None:
    """Write RGB or one plane, in the format that the suffix names, making its folder.

    The write is plain, for use inside `files.output_folder` or `files.replacing`.
    """
    path = Path(path)
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise ConfsegError(f"{path}: name the picture *.png or *.jpg")
    stored = cv2.cvtColor(array, cv2.COLOR_RGB2BGR) if array.ndim == 3 else array
    options = _PNG_OPTIONS if path.suffix == ".png" else []
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, stored, options)[1].tobytes())


@contextmanager
def open_picture(path: Path) -> Iterator[ImageFile]:
    """Open a picture lazily; whatever goes wrong while it is open is reported under its path."""
    try:
        refuse_lfs_pointer(path)
    except OSError as error:
        raise ConfsegError(f"{path}: {error.strerror}") from error
    try:
        with path.open("rb") as stream:
            yield open_header(stream)
    except (ConfsegError, *DAMAGE) as error:
        raise ConfsegError(f"{path}: {error}") from error


def refuse_lfs_pointer(path: Path) -> None:
    """Refuse the few lines of text that Git leaves in place of a large file."""
    with path.open("rb") as stream:
        if stream.read(len(_LFS_POINTER)) == _LFS_POINTER:
            raise ConfsegError(f"{path} is a Git LFS pointer, not the data; run `git lfs pull`")


def upright(pixels: NDArray[Any], header: Image.Image) -> NDArray[Any]:
    """Turn stored pixels the way that a viewer shows them."""
    orientation = _orientation(header)
    if orientation >= 5:
        pixels = pixels.swapaxes(0, 1)
    if orientation in {2, 3, 6, 7}:
        pixels = pixels[:, ::-1]
    if orientation in {3, 4, 7, 8}:
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)


def _orientation(header: Image.Image) -> int:
    # header.getexif() would decode a whole PNG to look for tags behind its pixels.
    tags = Image.Exif()
    try:
        tags.load(header.info.get("exif", b""))
        orientation = tags.get(_ORIENTATION_TAG)
    except Exception as error:
        raise ConfsegError("its EXIF data is damaged, so which way is up is unknown") from error
    return orientation if isinstance(orientation, int) and 1 <= orientation <= 8 else 1
