"""Recognising a frame again after it has been re-encoded or resized."""

from collections.abc import Sequence

import cv2
import numpy as np

from confseg_ros.arrays import Bytes

_BYTES = 32
_MAX_DIFFERING_BITS = 16


def fingerprint(rgb: Bytes) -> str:
    """Hash a frame by its look: which of its 16 x 16 lowest frequencies are above their median."""
    # Sampling first is ten times as fast as averaging over a whole frame.
    grey = cv2.cvtColor(cv2.resize(rgb, (192, 192)), cv2.COLOR_RGB2GRAY).astype(np.float32)
    spectrum = cv2.dct(cv2.resize(grey, (48, 48), interpolation=cv2.INTER_AREA))[:16, :16]
    return np.packbits(spectrum > np.median(spectrum)).tobytes().hex()


class Gallery:
    """Fingerprints, which `in` searches for one of the same picture."""

    def __init__(self, fingerprints: Sequence[str]) -> None:
        self._known = _bits("".join(fingerprints))

    def __contains__(self, other: str) -> bool:
        if not len(self._known):
            return False
        distances, _ = cv2.batchDistance(
            _bits(other), self._known, cv2.CV_32S, normType=cv2.NORM_HAMMING, K=1
        )
        return bool(distances[0, 0] <= _MAX_DIFFERING_BITS)


def _bits(text: str) -> Bytes:
    return np.frombuffer(bytes.fromhex(text), np.uint8).reshape(-1, _BYTES)
