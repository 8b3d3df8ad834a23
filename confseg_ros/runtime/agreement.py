"""Showing on a device that its back end decides as the calibrated one did.

Calibration leaves a *witness* beside the thresholds: a few of its frames at the network's size,
with the labels that it published for them. The check replays those frames.
"""

import hashlib
import io
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from confseg_ros.arrays import Bytes, Doubles
from confseg_ros.errors import ConfsegError
from confseg_ros.files import write_atomically
from confseg_ros.runtime.certificate import agreement_record
from confseg_ros.runtime.segmenter import Segmenter, network_input

FORMAT_VERSION = 1
FRAMES = 16

TOLERANCE = 0.03
"""The share of a class's accepted pixels that may change. docs/guarantee.md measures why."""

# A class with few accepted pixels is nearly all edge, where rounding moves the most.
_FEWEST_PIXELS = 0.01


@dataclass(frozen=True)
class Agreement:
    """The check's result; `summary` says it in a sentence."""

    passed: bool
    frames: int
    summary: str


def witness_path(thresholds_path: Path) -> Path:
    """Name the witness that belongs to a thresholds file."""
    return thresholds_path.with_suffix(".witness.npz")


def witness_digest(witness: bytes) -> str:
    """Return the hash by which a certificate names its witness."""
    return hashlib.sha256(witness).hexdigest()


def make_witness(segmenter: Segmenter, frames: Iterable[Bytes]) -> bytes:
    """Record these frames with the segmenter's decisions on them."""
    images = np.stack([network_input(rgb, segmenter.model.info.size) for rgb in frames])
    file = io.BytesIO()
    np.savez(file, format=FORMAT_VERSION, images=images, labels=_decide(segmenter, images))
    return file.getvalue()


def check_agreement(segmenter: Segmenter, thresholds_path: Path) -> Agreement:
    """Replay the witness, and record a pass for this device or withdraw an earlier one."""
    thresholds, runtime = segmenter.thresholds, segmenter.backend.identity
    certificate = thresholds.certificate
    if certificate is None or thresholds.edited or not certificate.witness:
        raise ConfsegError(
            f"{thresholds_path} has no intact certificate from your own footage, so there is "
            "nothing to agree with. Run `confseg calibrate`."
        )
    images, calibrated = _read_witness(witness_path(thresholds_path), certificate.witness)
    shares = changed_shares(calibrated, _decide(segmenter, images), len(thresholds.classes))
    worst = int(shares.argmax())
    passed = bool(shares[worst] <= TOLERANCE)
    summary = (
        f"On {len(images)} calibration frames, {runtime} changes {shares[worst]:.2%} of the pixels "
        f"accepted as {thresholds.classes[worst]}, the most of any class; {TOLERANCE:.0%} may."
    )
    record = agreement_record(certificate, runtime)
    if passed:
        write_atomically(record, json.dumps({"summary": summary}))
    else:
        record.unlink(missing_ok=True)
    return Agreement(passed, len(images), summary)


def changed_shares(calibrated: Bytes, here: Bytes, class_count: int) -> Doubles:
    """Give for each class the pixels that it gained or lost, as a share of those that it had."""
    changed = calibrated != here
    had, lost, gained = (
        np.bincount(labels.ravel(), minlength=256)[:class_count]
        for labels in (calibrated, calibrated[changed], here[changed])
    )
    return np.asarray((lost + gained) / np.maximum(had, _FEWEST_PIXELS * calibrated.size))


def _decide(segmenter: Segmenter, images: Bytes) -> Bytes:
    return np.stack([segmenter(image).native.label for image in images])


def _read_witness(path: Path, digest: str) -> tuple[Bytes, Bytes]:
    if not path.is_file() or witness_digest(data := path.read_bytes()) != digest:
        raise ConfsegError(
            f"{path} is missing, or is not the one that this certificate names. Copy it from "
            "where `confseg calibrate` wrote it, beside the thresholds."
        )
    with np.load(io.BytesIO(data)) as witness:
        if witness["format"] > FORMAT_VERSION:
            raise ConfsegError(f"{path} has a newer format. Upgrade confseg_ros.")
        return witness["images"], witness["labels"]
