"""The dataset of model-labelled frames, which grows a frame at a time so that a run can resume."""

import json
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from confseg_ros.annotation.boxes import read_yolo
from confseg_ros.arrays import CLASSES, Bytes
from confseg_ros.errors import ConfsegError
from confseg_ros.files import replacing, write_atomically
from confseg_ros.io.dataset import sample_paths, write_description
from confseg_ros.io.frames import Frame
from confseg_ros.io.pictures import read_picture, write_picture
from confseg_ros.io.sources import Source

FORMAT = 1
SETTINGS_FILE = "annotate.json"


@dataclass(frozen=True)
class Settings:
    """All that decides the labels. A folder holds labels made with one such choice.

    Attributes:
        detector: A Hugging Face detector's name or folder; unused with `boxes`.
        boxes: A folder of YOLO's text files, or None.
        sam: SAM's name or folder.
        objects: The detector's classes that are objects, by name or id; none means road users.
        confidence: The score from which a box is an object.
    """

    detector: str
    boxes: str | None
    sam: str
    objects: list[str]
    confidence: float


def check_folder(root: Path, settings: Settings) -> None:
    """Refuse a folder that is neither new nor an earlier run's with the same settings."""
    path = root / SETTINGS_FILE
    if not path.is_file():
        if root.is_file() or any(root.glob("[!.]*")):
            raise ConfsegError(f"{root} holds other files. Name a new folder for the labels.")
        return
    try:
        earlier = dict(json.loads(path.read_bytes()))
    except (TypeError, ValueError) as error:
        raise ConfsegError(f"{path} is damaged. Name a new folder for the labels.") from error
    if earlier.get("format") != FORMAT:
        raise ConfsegError(f"{path} is not in format {FORMAT}. Upgrade confseg_ros to resume it.")
    for key, value in asdict(settings).items():
        if earlier.get(key) != value:
            raise ConfsegError(
                f"{root} was begun with --{key} {earlier.get(key)}, not {value}. Resume it with "
                "the same options, or name a new folder."
            )


def open_labeller(settings: Settings, source: Source) -> Callable[[Frame], Bytes]:
    """Check the boxes, load the networks, and return the function that labels a frame."""
    saved = read_yolo(Path(settings.boxes), source, settings.objects) if settings.boxes else {}
    # Importing torch takes seconds, and a vehicle or a corrector's laptop has none.
    from confseg_ros.annotation.networks import Detector, Sam  # noqa: PLC0415

    detect = None if saved else Detector(settings.detector, settings.objects)
    sam = Sam(settings.sam)

    def label(frame: Frame) -> Bytes:
        boxes = detect(frame.rgb) if detect else saved.get(frame.name, [])
        return sam.label(frame.rgb, boxes, settings.confidence)

    return label


def write_drafts(
    root: Path, frames: Iterable[Frame], label: Callable[[Frame], Bytes], settings: Settings
) -> int:
    """Label the frames that the folder does not hold yet, and count them."""
    write_atomically(root / SETTINGS_FILE, json.dumps({"format": FORMAT, **asdict(settings)}))
    if not (root / "dataset.yaml").exists():
        note = "Made by `confseg annotate`; 255 marks what it was unsure of."
        write_description(root, labels="model-labelled", classes=CLASSES, note=note)
    added = 0
    for frame in frames:
        image, mask = sample_paths(root, frame.ride, frame.name)
        if image.exists() and not np.array_equal(read_picture(image), frame.rgb):
            raise ConfsegError(
                f"{image} is another picture than this input's frame of that name. Rename the "
                "input, or name a new folder."
            )
        if image.exists() and mask.exists():
            continue
        # The image comes last: a mask with no image is no sample, so a stopped run is a dataset.
        for path, picture in ((mask, label(frame)), (image, frame.rgb)):
            with replacing(path) as temporary:
                write_picture(temporary, picture)
        added += 1
    return added
