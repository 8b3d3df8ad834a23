"""Camera messages to RGB: the one decoder behind the node and the bag reader."""

import re
from io import BytesIO
from typing import Any, BinaryIO, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ImageFile import ImageFile

from confseg_ros.arrays import Bytes
from confseg_ros.errors import ConfsegError

MAX_SIDE = 16_384
MAX_PIXELS = 64_000_000
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
_DEPTH = re.compile(r"^(16[us]c1|32fc1|64fc1)|compresseddepth")
_VIDEO_CODEC = re.compile(r"h\.?26[45]|x26[45]|hevc|av1|vp[89]|theora")


class _Layout(NamedTuple):
    """How an encoding stores a pixel, and OpenCV's conversion from it to RGB."""

    channels: int
    bits: int
    conversion: int | None


# OpenCV names a Bayer pattern by its second row, ROS by its first.
_FAMILIES = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
_LAYOUTS = {
    **{
        f"{family}{bits}": _Layout(channels, bits, conversion)
        for family, (channels, conversion) in _FAMILIES.items()
        for bits in (8, 16)
    },
    **dict.fromkeys(("yuv422", "uyvy"), _Layout(2, 8, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), _Layout(2, 8, cv2.COLOR_YUV2RGB_YUY2)),
    "nv12": _Layout(1, 8, cv2.COLOR_YUV2RGB_NV12),
    "nv21": _Layout(1, 8, cv2.COLOR_YUV2RGB_NV21),
}
ENCODINGS = tuple(_LAYOUTS)
_ONE_CHANNEL = {"mono8": "mono8", "8uc1": "mono8", "mono16": "mono16", "16uc1": "mono16"}
_UNNAMED = {"8uc1": "mono8", "8uc3": "bgr8", "8uc4": "bgra8"}

# glibc hands freed memory back to the kernel unless it has seen a larger block freed. Without this
# one, which is never touched, every JPEG frame is paged in afresh and takes several times as long.
np.empty(31 << 20, np.uint8)


def decode_image(message: Any, *, encoding: str | None = None) -> Bytes:  # noqa: ANN401
    """Decode an Image or CompressedImage, from rclpy or rosbags, to H x W x 3 RGB.

    A tight rgb8 frame is not copied: the result is a view of the message's data.

    Args:
        message: The camera's message.
        encoding: What a raw image really holds, when the camera mislabels it.
    """
    if hasattr(message, "format"):
        return _decode_compressed(message)
    name = (encoding or message.encoding).strip().lower()
    name = _UNNAMED.get(name, name)
    if name not in _LAYOUTS:
        _refuse_other_data(encoding or message.encoding)
        raise ConfsegError(
            f"the encoding {encoding or message.encoding!r} is unknown; "
            f"set the encoding to one of {', '.join(ENCODINGS)}"
        )
    return _to_rgb(_stored_pixels(message, name), _LAYOUTS[name].conversion)


def decode_ids(message: Any) -> NDArray[Any] | None:  # noqa: ANN401
    """The unscaled values of a one-channel Image, such as class ids; None for any other."""
    name = _ONE_CHANNEL.get(message.encoding.lower())
    return _stored_pixels(message, name)[..., 0] if name else None


def decode_file(data: bytes, *, bayer: int | None = None) -> Bytes:
    """Decode the bytes of a picture file to RGB as stored, whatever its EXIF tags say."""
    stream = BytesIO(data)
    header = open_header(stream)
    # OpenCV 4 makes up the missing rows of a JPEG without a word.
    if header.format in {"JPEG", "MPO"} and data.find(b"\xff\xd9", stream.tell()) < 0:
        raise ConfsegError("the JPEG data is cut short")
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | cv2.IMREAD_IGNORE_ORIENTATION
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        pixels = None
    if pixels is None or pixels.dtype.kind != "u":
        raise ConfsegError(f"the {header.format} data is damaged, or is not 8 or 16 bit")
    grey = cv2.COLOR_GRAY2RGB if bayer is None else bayer
    return _to_rgb(pixels, grey if pixels.ndim == 2 else cv2.COLOR_BGR2RGB)


def open_header(stream: BinaryIO) -> ImageFile:
    """Identify a picture and hold it to the size limit, without decoding its pixels."""
    try:
        header = Image.open(stream, formats=_FORMATS)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise ConfsegError(f"the picture is past the limit of {MAX_PIXELS:,} pixels") from error
    except (OSError, ValueError) as error:
        raise ConfsegError("the data is not a JPEG, PNG, BMP, TIFF or WebP picture") from error
    check_size(*header.size)
    return header


def check_size(width: int, height: int) -> None:
    """Refuse an empty image, or one past the limits."""
    if width < 1 or height < 1:
        raise ConfsegError(f"the image is empty ({width}x{height})")
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise ConfsegError(
            f"the image is {width}x{height}, past the limit of {MAX_SIDE:,} pixels a side "
            f"and {MAX_PIXELS:,} in all; scale it down"
        )


def _decode_compressed(message: Any) -> Bytes:  # noqa: ANN401
    # The format is free text and often wrong. Only what the content cannot say is taken from it.
    _refuse_other_data(message.format)
    source = message.format.split(";")[0].strip()
    is_mosaic = source.startswith("bayer") and source in _LAYOUTS
    return decode_file(
        bytes(message.data), bayer=_LAYOUTS[source].conversion if is_mosaic else None
    )


def _refuse_other_data(name: str) -> None:
    if _DEPTH.search(name.lower()):
        raise ConfsegError(f"{name!r} is a depth image; use the camera's colour topic")
    if _VIDEO_CODEC.search(name.lower()):
        raise ConfsegError(f"{name!r} is a video codec; republish it as raw, JPEG or PNG frames")


def _stored_pixels(message: Any, name: str) -> NDArray[Any]:  # noqa: ANN401
    """View the message's bytes as rows x width x channels, without the rows' padding."""
    width, height = message.width, message.height
    check_size(width, height)
    channels, bits, _ = _LAYOUTS[name]
    planar = name.startswith("nv")
    if ((planar or channels == 2) and width % 2) or (planar and height % 2):
        raise ConfsegError(f"{name} shares colour between pixels, so it cannot be {width}x{height}")
    rows = height * 3 // 2 if planar else height
    row_bytes = width * channels * bits // 8
    data = np.frombuffer(message.data, np.uint8)
    # A step too small to be true is forgiven only when the length proves that rows are tight.
    step = row_bytes if message.step < row_bytes and data.size == rows * row_bytes else message.step
    if step < row_bytes or data.size < rows * step:
        raise ConfsegError(
            f"a {width}x{height} {name} image with step {message.step} needs "
            f"{rows * max(step, row_bytes)} bytes, {max(step, row_bytes)} a row, "
            f"but the message holds {data.size}"
        )
    pixels: NDArray[Any] = data[: rows * step].reshape(rows, step)[:, :row_bytes]
    if bits == 16:
        order = ">u2" if message.is_bigendian else "<u2"
        pixels = np.ascontiguousarray(pixels).view(order).astype(np.uint16, copy=False)
    return pixels.reshape(rows, width, channels)


def _to_rgb(pixels: NDArray[Any], conversion: int | None) -> Bytes:
    if conversion is not None:
        try:
            pixels = cv2.cvtColor(pixels, conversion)
        except cv2.error as error:  # OpenCV 4.5 fails on a single pixel.
            raise ConfsegError(f"OpenCV cannot convert the image: {error.err}") from error
    if pixels.dtype != np.uint8:
        pixels = cv2.convertScaleAbs(pixels, alpha=255 / 65535)
    return np.ascontiguousarray(pixels)
