"""The real cv_bridge is the decoder's oracle."""

import numpy as np
import pytest

from confseg_ros.io.decode import ENCODINGS, decode_image
from test.io.recordings import compressed, encoded, image, noise

cv_bridge = pytest.importorskip("cv_bridge")

# cv_bridge has no planar YUV, and not every release has a name for each packed form.
CONVERTED = sorted(set(ENCODINGS) - {"nv12", "nv21", "uyvy", "yuyv", "yuv422_yuy2"})


@pytest.mark.parametrize("big_endian", [False, True])
@pytest.mark.parametrize("encoding", CONVERTED)
def test_raw_frames_match_cv_bridge(encoding, big_endian):
    bridge = cv_bridge.CvBridge()
    dtype, channels = bridge.encoding_to_dtype_with_channels(encoding)
    step = 64 * channels * np.dtype(dtype).itemsize
    rows = np.random.default_rng(0).integers(0, 256, (48, step), np.uint8)
    tight = image(rows, encoding, width=64, is_bigendian=big_endian)
    expected = bridge.imgmsg_to_cv2(tight, "rgb8")
    assert np.array_equal(decode_image(tight), expected)
    # Debian's cv_bridge misreads padded rows, so it is given the tight ones.
    padded = image(np.pad(rows, ((0, 0), (0, 5))), encoding, width=64, is_bigendian=big_endian)
    assert np.array_equal(decode_image(padded), expected)


@pytest.mark.parametrize(("encoding", "order"), [("uyvy", 1), ("yuyv", -1), ("yuv422_yuy2", -1)])
def test_each_packed_yuv_matches_cv_bridges_yuv422(encoding, order):
    uyvy = noise(0)[..., :2]
    expected = cv_bridge.CvBridge().imgmsg_to_cv2(image(uyvy, "yuv422"), "rgb8")
    assert np.array_equal(decode_image(image(uyvy[..., ::order], encoding)), expected)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "TIFF"])
def test_compressed_frames_match_cv_bridge(kind):
    message = compressed(encoded(noise(0), kind), kind.lower())
    expected = cv_bridge.CvBridge().compressed_imgmsg_to_cv2(message, "rgb8")
    assert np.array_equal(decode_image(message), expected)
