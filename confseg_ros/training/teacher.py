"""Distillation: a larger model completes labels that leave things out."""

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from confseg_ros.arrays import IGNORED, Bytes, Floats
from confseg_ros.errors import ConfsegError
from confseg_ros.files import output_folder
from confseg_ros.io.dataset import DATASET_ENTRIES, Sample, open_dataset
from confseg_ros.model.info import Model
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.runtime.thresholds import Thresholds
from confseg_ros.training.split import link_dataset

_SURE = 0.8
_SURROUNDINGS = ("path", "background")  # What a thing that the labeller missed is labelled as.
_MARGIN = np.ones((9, 9), np.uint8)  # The teacher's outlines are coarse.


def complete(label: Bytes, predicted: Bytes, confidence: Floats, classes: Sequence[str]) -> Bytes:
    """Ignore surroundings where the teacher sees a thing; where it is sure, fill the gaps."""
    surroundings = [index for index, name in enumerate(classes) if name in _SURROUNDINGS]
    things = cv2.dilate(np.isin(predicted, surroundings, invert=True).astype(np.uint8), _MARGIN)
    completed = np.where((label == IGNORED) & (confidence >= _SURE), predicted, label)
    completed[np.isin(label, surroundings) & (things > 0)] = IGNORED
    return completed


def taught(
    samples: Sequence[Sample], teacher: Model, classes: tuple[str, ...], folder: Path
) -> Sequence[Sample]:
    """Give the frames with completed labels, which are kept in the run's folder for resuming."""
    if teacher.info.classes != classes:
        raise ConfsegError(
            f"The teacher {teacher.path} has the classes {', '.join(teacher.info.classes)}, and "
            f"this run has {', '.join(classes)}. Train the teacher on the same classes."
        )
    key = hashlib.sha256(teacher.digest.encode())
    for sample in samples:
        key.update(b"".join(part.tobytes() for part in sample.read()))
    root = folder / f"taught-{key.hexdigest()[:12]}"
    if not all((root / entry).exists() for entry in DATASET_ENTRIES):
        segmenter = Segmenter(teacher, Thresholds.accept_all(classes))
        with output_folder(root, *DATASET_ENTRIES) as staging:
            link_dataset(staging, samples, partial(_label, segmenter), classes, "model-labelled")
        segmenter.close()
    return open_dataset(root, classes).samples


def _label(segmenter: Segmenter, sample: Sample) -> Bytes:
    rgb, label = sample.read()
    masks = segmenter(rgb)
    return complete(label, masks.predicted, masks.confidence, segmenter.classes)
