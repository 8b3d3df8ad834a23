import array
import struct
import tracemalloc
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from confseg_ros.errors import ConfsegError
from confseg_ros.io.decode import ENCODINGS, decode_image
from test.io.recordings import compressed, encoded, exif, image, noise

ORANGE = np.full((16, 16, 3), (200, 100, 30), np.uint8)
# BT.601, studio range, for that orange.
Y, U, V = 121, 82, 177
ORDERS = ["rgb", "bgr", "rgba", "bgra"]


def reordered(rgb, order):
    planes = {"r": rgb[..., 0], "g": rgb[..., 1], "b": rgb[..., 2], "a": rgb[..., 0] // 2}
    return np.dstack([planes[letter] for letter in order])


def mosaic(rgb, pattern):
    raw = np.empty(rgb.shape[:2], rgb.dtype)
    for index, letter in enumerate(pattern):
        cells = np.s_[index // 2 :: 2, index % 2 :: 2]
        raw[cells] = rgb[cells][..., "rgb".index(letter)]
    return raw


def padded(message, extra):
    rows = message.data.reshape(-1, message.step)
    message.data = np.pad(rows, ((0, 0), (0, extra)), constant_values=77).ravel()
    message.step += extra
    return message


def assert_close(rgb, expected, tolerance):
    assert rgb.shape == expected.shape
    assert np.abs(rgb.astype(int) - expected).max() <= tolerance


@given(
    size=st.tuples(st.integers(2, 9), st.integers(1, 9)),
    order=st.sampled_from([*ORDERS, "mono"]),
    dtype=st.sampled_from(["u1", "<u2", ">u2"]),
    extra=st.integers(0, 7),
)
def test_every_order_depth_padding_and_size_gives_the_same_picture(size, order, dtype, extra):
    rgb = noise(0, size)
    stored = rgb[..., 0] if order == "mono" else reordered(rgb, order)
    if dtype != "u1":
        # Unequal bytes, so that the wrong byte order shows.
        stored = (stored.astype(np.uint16) * 257 ^ 0x55).astype(dtype)
    message = image(stored, f"{order}{8 * stored.itemsize}", is_bigendian=dtype == ">u2")
    decoded = decode_image(padded(message, extra))
    assert np.array_equal(decoded, rgb[..., [0, 0, 0]] if order == "mono" else rgb)
    assert decoded.flags.c_contiguous


@pytest.mark.parametrize("extra", [0, 3])
@pytest.mark.parametrize(
    ("encoding", "pair"),
    [
        ("yuv422", [U, Y, V, Y]),
        ("uyvy", [U, Y, V, Y]),
        ("yuv422_yuy2", [Y, U, Y, V]),
        ("yuyv", [Y, U, Y, V]),
    ],
)
def test_packed_yuv(encoding, pair, extra):
    stored = np.tile(np.uint8(pair), 128).reshape(16, 16, 2)
    assert_close(decode_image(padded(image(stored, encoding), extra)), ORANGE, 2)


@pytest.mark.parametrize("extra", [0, 3])
@pytest.mark.parametrize(("encoding", "pair"), [("nv12", [U, V]), ("nv21", [V, U])])
def test_planar_yuv(encoding, pair, extra):
    stored = np.vstack([np.full((16, 16), Y, np.uint8), np.tile(np.uint8(pair), (8, 8))])
    assert_close(decode_image(padded(image(stored, encoding, height=16), extra)), ORANGE, 2)


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer(pattern, bits):
    stored = mosaic(ORANGE if bits == 8 else ORANGE.astype(np.uint16) * 257, pattern)
    assert np.array_equal(decode_image(image(stored, f"bayer_{pattern}{bits}")), ORANGE)


def test_unnamed_encodings_are_bgr_and_mono_unless_overridden():
    rgb = noise(0)
    assert np.array_equal(decode_image(image(rgb, "8UC3")), rgb[..., ::-1])
    assert np.array_equal(decode_image(image(rgb, "8UC3"), encoding="rgb8"), rgb)
    assert np.array_equal(decode_image(image(rgb[..., 0], "8UC1")), rgb[..., [0, 0, 0]])


@pytest.mark.parametrize("fields", [{"step": 0}, {"step": 32}, {"is_bigendian": 1}])
def test_harmless_mistakes_in_the_header_are_forgiven(fields):
    assert np.array_equal(decode_image(image(noise(0), **fields)), noise(0))


def test_tight_rgb_from_rclpy_is_not_copied():
    data = array.array("B", noise(0).tobytes())
    assert np.shares_memory(decode_image(image(noise(0), data=data)), np.frombuffer(data, np.uint8))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (image(np.ones((4, 4), np.uint16), "16UC1"), "depth"),
        (image(np.ones((4, 4), np.float32), "32FC1"), "depth"),
        (compressed(bytes(12) + encoded(ORANGE), "16UC1; compressedDepth png"), "depth"),
        (compressed(encoded(np.ones((4, 4), np.uint16)), "16UC1; png compressed "), "depth"),
        (compressed(b"\0\0\0\1gB", "h264"), "video codec"),
        (image(ORANGE, "hevc"), "video codec"),
        (image(ORANGE, "sepia"), "'sepia' is unknown"),
        (image(ORANGE, height=17), "needs 816 bytes.*holds 768"),
        (image(ORANGE, width=15, step=0), "step 0"),
        (image(ORANGE, width=0), "empty"),
        (image(ORANGE[:, :15, :2], "yuyv"), "cannot be 15x16"),
        (image(ORANGE, width=20_000), "limit"),
        (compressed(b"", "jpeg"), "not a JPEG"),
        (compressed(encoded(noise(0), "JPEG")[:-200], "jpeg"), "cut short"),
        (compressed(encoded(noise(0))[:-200]), "damaged"),
    ],
)
def test_refusals_name_the_cause(message, cause):
    with pytest.raises(ConfsegError, match=cause):
        decode_image(message)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("side", [9000, 12_000, 60_000])
def test_a_huge_picture_is_refused_from_its_header(side):
    data = bytearray(encoded(ORANGE))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    decode_image(compressed(encoded(ORANGE)))
    tracemalloc.start()
    with pytest.raises(ConfsegError, match="limit"):
        decode_image(compressed(bytes(data)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10_000_000


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
@pytest.mark.parametrize(
    "text", ["jpg", "png", "", "rgb8; jpeg compressed bgr8", "bgr8; png compressed bgr8"]
)
def test_compressed_frames_are_decoded_by_content(text, kind):
    assert_close(decode_image(compressed(encoded(ORANGE, kind), text)), ORANGE, 2)


def test_compressed_grey_and_bayer():
    grey = compressed(encoded(ORANGE[..., 0], "JPEG"), "mono8; jpeg compressed ")
    assert_close(decode_image(grey), ORANGE[..., [0, 0, 0]], 1)
    raw = compressed(encoded(mosaic(ORANGE, "grbg")), "bayer_grbg8; png compressed ")
    assert np.array_equal(decode_image(raw), ORANGE)


def test_a_camera_frame_is_never_rotated_and_may_be_padded():
    plain = decode_image(compressed(encoded(noise(0), "JPEG")))
    tagged = compressed(encoded(noise(0), "JPEG", exif=exif(6)) + bytes(99))
    assert np.array_equal(decode_image(tagged), plain)


@given(st.data())
def test_any_raw_message_gives_a_picture_of_its_size_or_our_error(data):
    width, height = data.draw(st.integers(0, 6)), data.draw(st.integers(0, 6))
    fields = {
        "step": data.draw(st.integers(0, 60)),
        "data": data.draw(st.binary(min_size=data.draw(st.sampled_from([0, 400])))),
        "is_bigendian": data.draw(st.booleans()),
    }
    for encoding in (*ENCODINGS, data.draw(st.text(min_size=1))):
        with suppress(ConfsegError):
            rgb = decode_image(image(ORANGE, encoding, width=width, height=height, **fields))
            assert (rgb.shape, rgb.dtype) == ((height, width, 3), np.uint8)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "TIFF", "WEBP"])
@given(
    changes=st.dictionaries(st.integers(0, 200), st.integers(0, 255), max_size=4), text=st.text()
)
def test_any_damage_gives_a_picture_or_our_error(kind, changes, text):
    data = bytearray(encoded(noise(0), kind))
    for position, value in changes.items():
        data[position] = value
    with suppress(ConfsegError):
        rgb = decode_image(compressed(bytes(data), text))
        assert (rgb.shape[2], rgb.dtype) == (3, np.uint8)
