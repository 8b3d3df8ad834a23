"""The round trip through CVAT's "Segmentation mask 1.1" format.

CVAT exports every frame of a task, whether or not anyone opened it. So each frame goes out with an
`unsure` shape, and deleting that shape is how a person signs the frame off.
"""

import tempfile
import zipfile
import zlib
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from confseg_ros.annotation.labels import BACKGROUND, OBJECT, PATH
from confseg_ros.arrays import CLASSES, IGNORED, Bytes
from confseg_ros.errors import ConfsegError
from confseg_ros.files import output_folder
from confseg_ros.io.dataset import (
    DATASET_ENTRIES,
    Sample,
    open_dataset,
    write_description,
    write_sample,
)
from confseg_ros.io.description import Description
from confseg_ros.io.folders import list_pictures, listing
from confseg_ros.io.mapping import mask_mapping
from confseg_ros.io.masks import MaskFile
from confseg_ros.io.pictures import picture_size, read_picture

_UNSURE = len(CLASSES)
_NAMES = {**dict(enumerate(CLASSES)), _UNSURE: "unsure", IGNORED: "ignore"}
# Background is first and black, because that is what CVAT makes of pixels under no shape.
_COLOURS = {
    BACKGROUND: (0, 0, 0),
    PATH: (0, 158, 115),
    OBJECT: (213, 94, 0),
    _UNSURE: (240, 228, 66),
    IGNORED: (255, 255, 255),
}
_MARK = 0.03  # The side of the corner mark that every frame has, as a share of its height.
_MASKS = "SegmentationClass"
_MAX_MASK_BYTES = 1 << 28


def write_archive(path: Path, samples: Sequence[Sample]) -> None:
    """Pack frames and labels as one archive, for a CVAT project's "Import dataset"."""
    palette, shape_ids = np.zeros((256, 3), np.uint8), np.zeros(256, np.uint8)
    palette[list(_COLOURS)] = list(_COLOURS.values())
    shape_ids[list(_COLOURS)] = range(len(_COLOURS))
    labelmap = (f"{_NAMES[key]}:{r},{g},{b}::\n" for key, (r, g, b) in _COLOURS.items())
    with zipfile.ZipFile(path, "w", strict_timestamps=False) as archive:
        archive.writestr("labelmap.txt", "".join(labelmap))
        archive.writestr("dataset.yaml", "labels: model-labelled\n")
        names = "".join(f"{sample.name}\n" for sample in samples)
        archive.writestr("ImageSets/Segmentation/default.txt", names)
        for sample in samples:
            label = sample.mask.read(picture_size(sample.image)).copy()
            side = max(1, round(_MARK * len(label)))
            label[:side, :side] = label[label == IGNORED] = _UNSURE
            archive.write(sample.image, f"JPEGImages/{sample.name}{sample.image.suffix}")
            archive.writestr(f"{_MASKS}/{sample.name}.png", _png(palette[label][..., ::-1]))
            # Without these, the background would arrive as a shape that hides the others.
            archive.writestr(f"SegmentationObject/{sample.name}.png", _png(shape_ids[label]))


def take_corrections(drafts: Path, exports: Sequence[Path], out: Path) -> tuple[int, list[str]]:
    """Write the drafts with a person's corrections, as checked only if every frame is signed off.

    The frames that a person puts off are the hard ones, so the rest is no random sample.

    Args:
        drafts: The folder that went to CVAT.
        exports: CVAT's archives, or folders that they were unpacked in. For a frame that is signed
            off in several, the last counts.
        out: The new dataset's folder.

    Returns:
        How many frames were signed off, and the names of those that kept their drafts.
    """
    samples = {sample.name: sample for sample in open_dataset(drafts, CLASSES).samples}
    waiting = dict(samples)
    if missing := [export for export in exports if not export.exists()]:
        raise ConfsegError(f"There is no export at {missing[0]}. Name the file that CVAT gave you.")
    with output_folder(out, *DATASET_ENTRIES) as staging:
        for export in exports:
            for name, mask in _masks_in(export, samples):
                label = mask.read(picture_size(samples[name].image))
                # With nothing painted at all, the labels never reached CVAT.
                if (label != BACKGROUND).any() and not (label == _UNSURE).any():
                    sample = samples[name]
                    write_sample(staging, sample.ride, name, read_picture(sample.image), label)
                    waiting.pop(name, None)
        if len(waiting) == len(samples):
            raise ConfsegError(
                "No frame is signed off: each still has an `unsure` shape, or no shape at all. In "
                "CVAT, correct a frame and delete its `unsure` shapes; then save, and export again."
            )
        for sample in waiting.values():
            write_sample(staging, sample.ride, sample.name, *sample.read())
        signed = len(samples) - len(waiting)
        note = f"Drafted by `confseg annotate`; {signed} of {len(samples)} frames are signed off."
        origin = "model-labelled" if waiting else "checked"
        write_description(staging, labels=origin, classes=CLASSES, note=note)
    return signed, list(waiting)


def _masks_in(export: Path, frames: Container[str]) -> Iterator[tuple[str, MaskFile]]:
    with _unpacked(export) as root:
        if not ((root / "labelmap.txt").is_file() and (root / _MASKS).is_dir()):
            raise ConfsegError(
                f"{export} has no labelmap.txt and {_MASKS} folder. Export from CVAT in the "
                'format "Segmentation mask 1.1".'
            )
        masks = list_pictures(root / _MASKS)
        if unknown := [name for name in masks if name not in frames]:
            raise ConfsegError(f"{export} has masks for other frames than these:{listing(unknown)}")
        mapping = mask_mapping(root, Description(), (*CLASSES, _NAMES[_UNSURE]), None)
        for name, path in masks.items():
            yield name, MaskFile(path, mapping)


@contextmanager
def _unpacked(export: Path) -> Iterator[Path]:
    if export.is_dir():
        yield export
        return
    with tempfile.TemporaryDirectory(prefix=f"{export.stem}-") as folder:
        try:
            with zipfile.ZipFile(export) as archive:
                wanted = [
                    member
                    for member in archive.infolist()
                    if member.filename.startswith((f"{_MASKS}/", "labelmap.txt"))
                ]
                if any(member.file_size > _MAX_MASK_BYTES for member in wanted):
                    raise ConfsegError(f"{export} holds a mask past {_MAX_MASK_BYTES:,} bytes.")
                archive.extractall(folder, wanted)
        except (zipfile.BadZipFile, zlib.error) as error:
            raise ConfsegError(f"{export} is not a whole zip archive: {error}") from error
        yield Path(folder)


def _png(picture: Bytes) -> bytes:
    return cv2.imencode(".png", picture)[1].tobytes()
