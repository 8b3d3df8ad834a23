"""Labelled datasets: found, checked in full before the long work starts, and written."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

import yaml

from confseg_ros.arrays import Bytes
from confseg_ros.errors import ConfsegError
from confseg_ros.files import output_folder, write_atomically
from confseg_ros.io.background import map_in_threads
from confseg_ros.io.coco import Instances, read_instances
from confseg_ros.io.description import FORMAT, ORIGINS, Description
from confseg_ros.io.folders import (
    MASK_FOLDERS,
    distinct_paths,
    image_folder,
    list_pictures,
    listing,
    match_masks,
    plain_name,
)
from confseg_ros.io.frames import Frame
from confseg_ros.io.mapping import describe, mask_mapping
from confseg_ros.io.masks import MaskFile, check_labels
from confseg_ros.io.pictures import picture_size, read_picture, write_picture

DATASET_ENTRIES = ("images", "labels", "dataset.yaml")


@dataclass(frozen=True)
class Sample:
    """One labelled frame. Its name is the one that `confseg segment` gives its masks."""

    name: str
    ride: str
    image: Path
    mask: MaskFile | Instances

    def read(self) -> tuple[Bytes, Bytes]:
        """The RGB frame, and its label in the model's ids with 255 where ignored."""
        rgb = read_picture(self.image)
        return rgb, self.mask.read((rgb.shape[1], rgb.shape[0]))


@dataclass(frozen=True)
class Dataset:
    """Labelled frames in natural order, and the least trusted origin among their labels."""

    samples: tuple[Sample, ...]
    labels: str


def open_dataset(
    paths: Path | str | Iterable[Path | str],
    classes: Sequence[str],
    *,
    mapping: str | Path | None = None,
) -> Dataset:
    """Open one dataset or several as one, refusing with a list of whatever files are at fault.

    Args:
        paths: Dataset folders or COCO instance files.
        classes: The model's classes, which the labels are mapped to.
        mapping: A built-in mapping's name, a labelmap.txt or a YAML file; else the dataset's own.
    """
    samples: dict[str, Sample] = {}
    origins = []
    # Absolute, because a cluster's workers have another working folder.
    for number, root in enumerate(map(Path.absolute, distinct_paths(paths)), start=1):
        description = describe(root if root.is_dir() else root.parent, mapping)
        origins.append(description.labels)
        found = _find_samples(root, description, classes, mapping)
        _check(root, found)
        if any(sample.name in samples for sample in found):
            found = [replace(sample, name=f"dataset{number}/{sample.name}") for sample in found]
        samples.update((sample.name, sample) for sample in found)
    return Dataset(tuple(samples.values()), max(origins, key=ORIGINS.index))


def is_dataset(path: Path) -> bool:
    """Whether a path holds images with labels, rather than frames alone."""
    if not path.is_dir():
        return path.suffix.lower() == ".json"
    return bool(_instance_files(path) or (image_folder(path) and mask_folders(path)))


def mask_folders(root: Path) -> list[Path]:
    """The folders of a dataset that hold masks."""
    folders = (root / name for name in MASK_FOLDERS)
    return [folder for folder in folders if any(folder.rglob("[!.]*.*"))]


def sample_paths(root: Path, ride: str, name: str) -> tuple[Path, Path]:
    """Where a frame and its label are written: `<ride>/<the last part of name>.png` in each."""
    file = Path(ride, f"{PurePosixPath(name).name}.png")
    return root / "images" / file, root / "labels" / file


def write_sample(root: Path, ride: str, name: str, rgb: Bytes, label: Bytes | None = None) -> None:
    """Add a frame to a dataset, losslessly."""
    image, mask = sample_paths(root, ride, name)
    write_picture(image, rgb)
    if label is not None:
        write_picture(mask, label)


def start_dataset(root: Path, frames: Iterable[Frame], *, note: str) -> Counter[str]:
    """Write frames as a dataset that waits for its labels, and count them by ride."""

    def add(frame: Frame) -> str:
        write_sample(staging, frame.ride, frame.name, frame.rgb)
        (staging / "labels" / frame.ride).mkdir(parents=True, exist_ok=True)
        return frame.ride

    # Naming the mask folders makes a second run refuse to part images from labels made for them.
    with output_folder(root, "images", "dataset.yaml", *MASK_FOLDERS) as staging:
        write_description(staging, note=note)
        return Counter(map_in_threads(add, frames))


def write_description(
    root: Path, *, labels: str = "", classes: Sequence[str] = (), note: str = ""
) -> None:
    """Write dataset.yaml: the labels' origin, the class that each id stands for, and a note."""
    content = {"format": FORMAT, "labels": labels, "classes": list(classes), "note": note}
    stated = {key: value for key, value in content.items() if value}
    write_atomically(root / "dataset.yaml", yaml.safe_dump(stated, sort_keys=False))


def _instance_files(root: Path) -> list[Path]:
    if not root.is_dir():
        return [root] if root.suffix.lower() == ".json" else []
    return sorted([*root.glob("instances*.json"), *root.glob("annotations/instances*.json")])


def _find_samples(
    root: Path, description: Description, classes: Sequence[str], mapping: str | Path | None
) -> list[Sample]:
    images, folders, instance_files = image_folder(root), mask_folders(root), _instance_files(root)
    if len(choices := [*folders, *instance_files]) > 1:
        raise ConfsegError(
            f"{root} holds several sets of labels; keep one, or name one JSON:{listing(choices)}"
        )
    if instance_files:
        # Photos from different people and places: each is a ride of its own.
        photos = read_instances(instance_files[0], classes, description.table)
        return [Sample(name, name, image, instances) for name, image, instances in photos]
    if images is None or not folders:
        raise ConfsegError(
            f"{root} is not a labelled dataset: expected images/<ride>/<frame>.jpg "
            "with labels/<ride>/<frame>.png, a CVAT mask export, Cityscapes or COCO JSON"
        )
    pictures, masks = list_pictures(images), list_pictures(folders[0])
    if folders[0].name == "gtFine" and not description.scheme and not description.table:
        description = replace(description, scheme="cityscapes")
    kind = "labelTrainIds" if description.scheme == "cityscapes-train-ids" else "labelIds"
    masks = {name.replace(f"_gtFine_{kind}", "_leftImg8bit"): path for name, path in masks.items()}
    masks = match_masks(pictures, masks)
    if missing := [path for name, path in pictures.items() if name not in masks]:
        raise ConfsegError(f"these images have no mask in {folders[0]}:{listing(missing)}")
    meaning = mask_mapping(root, description, classes, mapping)
    lone_ride = plain_name(root.resolve().name)
    return [
        Sample(name, name.rpartition("/")[0] or lone_ride, path, MaskFile(masks[name], meaning))
        for name, path in pictures.items()
    ]


def _check(root: Path, samples: Sequence[Sample]) -> None:
    """Read every mask, and every image's header."""
    if not samples:
        raise ConfsegError(f"{root} holds no images")
    names = Counter(sample.name for sample in samples)
    if repeated := [name for name, count in names.items() if count > 1]:
        raise ConfsegError(f"{root} lists these frames more than once:{listing(repeated)}")
    readers = ((sample.mask.path, partial(_read_label, sample)) for sample in samples)
    first = samples[0].mask
    check_labels(root, readers, first.mapping if isinstance(first, MaskFile) else None)


def _read_label(sample: Sample) -> Bytes:
    return sample.mask.read(picture_size(sample.image))
