"""Showing on a device that its back end decides as the calibrated one did.

Calibration leaves a *witness* beside the thresholds: a few of its frames at the network's size,
with their true labels and the labels that it published for them. The check replays those frames.
Rounding moves many pixels in and out of a class and leaves its risk alone, while a slight bias
moves few and raises it, so the check limits both the changed pixels and the rise in risk.
"""

import hashlib
import io
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import Bytes, Doubles
from confseg_ros.errors import ConfsegError
from confseg_ros.files import write_atomically
from confseg_ros.runtime.certificate import Certificate, agreement_record
from confseg_ros.runtime.confusion import confusion
from confseg_ros.runtime.segmenter import Segmenter, network_input

FORMAT_VERSION = 1
FRAMES = 16

# docs/guarantee.md measures why these two are what they are.
MAX_CHANGED = 0.1
"""The share of a class's accepted pixels that it may gain or lose."""
MAX_RISE = 0.1
"""The share of its bound by which a class's risk, or the miss rate, may rise."""

# A class with few pixels is nearly all edge, where rounding moves the most.
_FEWEST_PIXELS = 0.01


@dataclass(frozen=True)
class Agreement:
    """The check's result; `summary` says it in a sentence."""

    passed: bool
    summary: str


class Difference(NamedTuple):
    """What `MAX_CHANGED` and `MAX_RISE` limit: for each class, and last in `rise` for misses."""

    changed: Doubles
    rise: Doubles

    @property
    def tolerable(self) -> bool:
        """Whether both are within their limits."""
        return bool(self.changed.max() <= MAX_CHANGED and self.rise.max() <= MAX_RISE)


def witness_path(thresholds_path: Path) -> Path:
    """Name the witness that belongs to a thresholds file."""
    return thresholds_path.with_name(f"{thresholds_path.name.removesuffix('.yaml')}.witness.npz")


def witness_digest(witness: bytes) -> str:
    """Return the hash by which a certificate names its witness."""
    return hashlib.sha256(witness).hexdigest()


def make_witness(segmenter: Segmenter, labelled: Iterable[tuple[Bytes, Bytes]]) -> bytes:
    """Record these frames and their true labels, with the segmenter's decisions on them."""
    size, images, truths = segmenter.model.info.size, [], []
    for rgb, truth in labelled:
        images.append(network_input(rgb, size))
        truths.append(cv2.resize(truth, size, interpolation=cv2.INTER_NEAREST_EXACT))
    labels = [segmenter(image).native.label for image in images]
    file = io.BytesIO()
    np.savez(file, format=FORMAT_VERSION, images=images, truths=truths, labels=labels)
    return file.getvalue()


def check_agreement(segmenter: Segmenter, thresholds_path: Path) -> Agreement:
    """Replay the witness, and record a pass for this device or withdraw an earlier one."""
    thresholds, runtime = segmenter.thresholds, segmenter.backend.identity
    certificate, classes = thresholds.certificate, thresholds.classes
    if certificate is None or thresholds.edited or not certificate.witness:
        raise ConfsegError(
            f"{thresholds_path} has no intact certificate from your own footage, so there is "
            "nothing to agree with. Run `confseg calibrate`."
        )
    witness = _read_witness(witness_path(thresholds_path), certificate.witness)
    tables = [
        compare(truth, calibrated, segmenter(image).native.label, len(classes))
        for image, truth, calibrated in witness
    ]
    found = difference(np.sum(tables, axis=0), certificate, classes)
    rates = [*(f"the risk of {name}" for name in classes), "the miss rate"]
    summary = (
        f"On {len(tables)} calibration frames, {runtime} changes {found.changed.max():.1%} of the "
        f"pixels accepted as {classes[found.changed.argmax()]} (limit {MAX_CHANGED:.0%}), and "
        f"raises {rates[found.rise.argmax()]} by {max(found.rise.max(), 0):.1%} of its bound "
        f"(limit {MAX_RISE:.0%})."
    )
    record = agreement_record(certificate, runtime)
    if found.tolerable:
        write_atomically(record, json.dumps({"summary": summary}))
    else:
        record.unlink(missing_ok=True)
    return Agreement(found.tolerable, summary)


def compare(truth: Bytes, calibrated: Bytes, here: Bytes, class_count: int) -> NDArray[np.int64]:
    """Return one frame's three `confusion` tables, which `difference` takes summed over frames."""
    pairs = ((calibrated, here), (truth, calibrated), (truth, here))
    return np.array([confusion(*pair, class_count) for pair in pairs])


def difference(
    tables: NDArray[np.int64], certificate: Certificate, classes: tuple[str, ...]
) -> Difference:
    """Measure how far the decisions here are from the calibrated ones."""
    moves, before, after = tables
    fewest = _FEWEST_PIXELS * moves.sum()
    had, has = moves.sum(axis=1), moves.sum(axis=0)
    changed = (had + has - 2 * moves.diagonal()) / np.maximum(had, fewest)
    obstacles, drivable = (
        [classes.index(name) for name in names]
        for names in (certificate.obstacles, certificate.drivable)
    )

    def rates(table: NDArray[np.int64]) -> Doubles:
        accepted = table[:-1, :-1].sum(axis=0)
        bad = np.append(accepted - table.diagonal()[:-1], table[obstacles][:, drivable].sum())
        return np.asarray(bad / np.maximum(np.append(accepted, table[obstacles].sum()), fewest))

    bounds = [*(outcome.alpha for outcome in certificate.outcomes), certificate.max_miss]
    return Difference(changed[:-1], (rates(after) - rates(before)) / bounds)


def _read_witness(path: Path, digest: str) -> Iterable[tuple[Bytes, Bytes, Bytes]]:
    if not path.is_file() or witness_digest(data := path.read_bytes()) != digest:
        raise ConfsegError(
            f"{path} is missing, or is not the one that this certificate names. Copy it from "
            "where `confseg calibrate` wrote it, beside the thresholds."
        )
    with np.load(io.BytesIO(data)) as witness:
        if witness["format"] > FORMAT_VERSION:
            raise ConfsegError(f"{path} has a newer format. Upgrade confseg_ros.")
        return zip(witness["images"], witness["truths"], witness["labels"], strict=True)
