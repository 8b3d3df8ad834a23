import cv2

from confseg_ros.io.fingerprint import Gallery, fingerprint
from confseg_ros.scenes.ride import random_view


def test_a_frame_is_known_after_re_encoding_or_resizing_and_another_is_not():
    frames = [random_view(seed, (320, 240))[0] for seed in range(4)]
    gallery = Gallery([fingerprint(frame) for frame in frames[:2]])
    for frame, known in zip(frames, [True, True, False, False], strict=True):
        jpeg = cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], 1)
        for copy in (frame, jpeg, cv2.resize(frame, (1280, 720))):
            assert (fingerprint(copy) in gallery) == known


def test_an_empty_gallery_knows_nothing():
    assert "0" * 64 not in Gallery([])
