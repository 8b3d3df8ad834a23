"""Labelled datasets: found, checked in full before the long work starts, and written."""

import os
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

import cv2
import yaml
from tqdm import tqdm

from confseg_ros.arrays import IGNORED, Bytes
from confseg_ros.errors import ConfsegError
from confseg_ros.files import write_atomically
from confseg_ros.io.coco import Instances, read_instances
from confseg_ros.io.description import FORMAT, ORIGINS, Description
from confseg_ros.io.folders import image_folder, list_pictures, listing, ride_of
from confseg_ros.io.mapping import describe, mask_mapping
from confseg_ros.io.masks import MaskFile
from confseg_ros.io.pictures import picture_size, read_picture, write_picture

# This project's name first, then Datumaro's, CVAT's and Cityscapes'.
MASK_FOLDERS = ("labels", "masks", "SegmentationClass", "gtFine")
_CHECKED_AT_ONCE = 256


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
    given = [paths] if isinstance(paths, (str, Path)) else paths
    # Absolute, because a cluster's workers have another working folder.
    roots = [Path(path).absolute() for path in given]
    samples: dict[str, Sample] = {}
    origins = []
    for number, root in enumerate(roots, start=1):
        if not root.exists():
            raise ConfsegError(f"{root} does not exist")
        if any(root.samefile(earlier) for earlier in roots[: number - 1]):
            raise ConfsegError(f"{root} is given twice, and its frames must count only once")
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


def write_sample(root: Path, ride: str, name: str, rgb: Bytes, label: Bytes | None = None) -> None:
    """Add a frame to a dataset, losslessly, as `images/<ride>/<the last part of name>.png`."""
    file = Path(ride, f"{PurePosixPath(name).name}.png")
    write_picture(root / "images" / file, rgb)
    if label is not None:
        write_picture(root / "labels" / file, label)


def write_description(
    root: Path, *, labels: str, classes: Sequence[str] = (), note: str = ""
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
    if missing := [path for name, path in pictures.items() if name not in masks]:
        raise ConfsegError(f"these images have no mask in {folders[0]}:{listing(missing)}")
    meaning = mask_mapping(root, description, classes, mapping)
    return [
        Sample(name, ride_of(name, root), path, MaskFile(masks[name], meaning))
        for name, path in pictures.items()
    ]


def _check(root: Path, samples: Sequence[Sample]) -> None:
    """Read every mask, and every image's header."""
    if not samples:
        raise ConfsegError(f"{root} holds no images")
    faults: list[ConfsegError] = []
    seen: set[int] = set()
    progress = tqdm(total=len(samples), desc="checking labels", delay=2, disable=None, leave=False)
    with ThreadPoolExecutor(os.cpu_count()) as pool, progress:
        for start in range(0, len(samples), _CHECKED_AT_ONCE):
            for outcome in pool.map(_classes_in, samples[start : start + _CHECKED_AT_ONCE]):
                progress.update()
                if isinstance(outcome, ConfsegError):
                    faults.append(outcome)
                else:
                    seen |= outcome
    if faults:
        raise ConfsegError(
            f"{root}: {len(faults)} of {len(samples)} frames cannot be used:{listing(faults)}"
        )
    first = samples[0].mask
    if isinstance(first, MaskFile) and not first.mapping.stated and seen == {0, IGNORED}:
        raise ConfsegError(
            f"{root}: the masks hold only 0 and 255, and 255 means 'ignore'. Say what each stands "
            "for in dataset.yaml, as in `mapping: {background: [0], path: [255]}`:"
            + listing([sample.mask.path for sample in samples])
        )


def _classes_in(sample: Sample) -> set[int] | ConfsegError:
    try:
        label = sample.mask.read(picture_size(sample.image))
    except ConfsegError as error:
        return error
    return set(cv2.calcHist([label], [0], None, [256], [0, 256]).nonzero()[0].tolist())
