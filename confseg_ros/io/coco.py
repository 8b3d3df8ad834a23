"""COCO instance JSON as semantic masks (the paper's Appendix A).

Where instances overlap, the higher `score` wins, as in the paper. Annotations made by people have
none: there a single instance beats a crowd, and a smaller instance beats a larger one.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from confseg_ros.arrays import Bytes, Size
from confseg_ros.errors import ConfsegError
from confseg_ros.io.decode import MAX_SIDE
from confseg_ros.io.description import label_key
from confseg_ros.io.mapping import class_ids, has
from confseg_ros.io.schemes import COCO_OBJECTS, COCO_OTHERS, IGNORE

MAX_BYTES = 2 << 30
_MALFORMED = (AttributeError, KeyError, TypeError, ValueError, OverflowError, RecursionError)


@dataclass(frozen=True)
class Instances:
    """One image's annotations: (class id, segmentation) pairs, painted in order over `rest`."""

    path: Path
    image_id: object
    size: Size
    rest: int
    shapes: tuple[tuple[int, Any], ...]

    def read(self, size: Size) -> Bytes:
        """The model's class id for each pixel of an image of this size, 255 where ignored."""
        where = f"{self.path}, image {self.image_id}"
        if size != self.size:
            raise ConfsegError(
                f"{where}: annotated at {self.size[0]}x{self.size[1]}, "
                f"but the picture is {size[0]}x{size[1]}"
            )
        label = np.full(size[::-1], self.rest, np.uint8, order="F")
        try:
            for class_id, segmentation in self.shapes:
                label[_rasterise(segmentation, size)] = class_id
        except _MALFORMED as error:
            raise ConfsegError(f"{where}: a segmentation is malformed ({error})") from error
        return np.ascontiguousarray(label)


def read_instances(
    path: Path, classes: Sequence[str], table: dict[str, str]
) -> list[tuple[str, Path, Instances]]:
    """The name, picture file and annotations of each image in an instance file."""
    if path.stat().st_size > MAX_BYTES:
        raise ConfsegError(f"{path} is past the limit of {MAX_BYTES:,} bytes; split it")
    try:
        return list(_images(json.loads(path.read_bytes()), path, classes, table))
    except _MALFORMED as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ConfsegError(f"{path} is not COCO instance JSON: {cause}") from error


def _images(
    content: dict[str, Any], path: Path, classes: Sequence[str], table: dict[str, str]
) -> Iterator[tuple[str, Path, Instances]]:
    targets = {str(c["id"]): _class_of(c["name"], classes, table) for c in content["categories"]}
    if set(targets.values()) <= {"background"}:
        raise ConfsegError(f"{path}: no category is one of the model's classes; give a --mapping")
    # Unless the file outlines the path itself, its unannotated pixels hold road and sky alike.
    path_unknown = has(classes, "path") and "path" not in map(label_key, targets.values())
    ids = class_ids({**targets, "rest": IGNORE if path_unknown else "background"}, classes, path)
    annotations = defaultdict(list)
    for annotation in content["annotations"]:
        annotations[str(annotation["image_id"])].append(annotation)

    def precedence(annotation: dict[str, Any]) -> tuple[bool, float, bool, float]:
        return (
            targets[str(annotation["category_id"])] != "background",
            float(annotation.get("score") or 0),
            not int(annotation.get("iscrowd") or 0),
            -float(annotation.get("area") or 0),
        )

    for image in content["images"]:
        shapes = tuple(
            (ids[str(annotation["category_id"])], annotation["segmentation"])
            for annotation in sorted(annotations[str(image["id"])], key=precedence)
        )
        file = PurePosixPath(image["file_name"].replace("\\", "/"))
        size = int(image["width"]), int(image["height"])
        instances = Instances(path, image["id"], size, ids["rest"], shapes)
        yield str(file.with_suffix("")), _find_picture(path, file), instances


def _class_of(category: str, classes: Sequence[str], table: dict[str, str]) -> str:
    name = label_key(category)
    if name in table or has(classes, name):
        return table.get(name, name)
    if not has(classes, "object") or name in COCO_OTHERS:
        return "background"
    # A name that COCO lacks, such as "pedestrian", stays as it is and so must be assigned.
    return "object" if name in COCO_OBJECTS else category


def _find_picture(path: Path, file: PurePosixPath) -> Path:
    """Look beside the JSON, then where COCO and CVAT put the split that it is named after."""
    split, above = path.stem.partition("_")[2], path.resolve().parent.parent
    folders = (
        path.parent / "images",
        path.parent,
        above / split,
        above / "images" / split,
        above / "images",
    )
    return next(
        (folder / file for folder in folders if (folder / file).is_file()), folders[0] / file
    )


def _rasterise(segmentation: Any, size: Size) -> Any:  # noqa: ANN401
    """One instance as a boolean mask. pycocotools trusts its input, so it only draws polygons."""
    width, height = size
    if not segmentation:
        raise ValueError("it is empty: boxes alone cannot label pixels")
    if isinstance(segmentation, list):
        counts = _polygon_runs(segmentation, size)
    elif segmentation["size"] == [height, width]:
        counts = segmentation["counts"]
    else:
        raise ValueError("its run lengths are for another size")
    runs = _unpack_runs(counts) if isinstance(counts, str) else counts
    if sum(runs) != width * height or min(runs) < 0:
        raise ValueError("its run lengths do not add up to the image")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(width, height).T


def _polygon_runs(polygons: list[list[float]], size: Size) -> str | list[int]:
    from pycocotools import mask  # noqa: PLC0415 (a vehicle need not have it)

    polygons = [polygon for polygon in polygons if len(polygon) >= 6]
    if not all(abs(value) <= 2 * MAX_SIDE for polygon in polygons for value in polygon):
        raise ValueError("a polygon lies far outside the image")
    if not polygons:
        return [size[0] * size[1]]
    return str(mask.merge(mask.frPyObjects(polygons, size[1], size[0]))["counts"].decode())


def _unpack_runs(text: str) -> list[int]:
    """Read packed run lengths: signed, five bits a character, each relative to the last but one."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        bits = ord(character) - 48
        value |= (bits & 0x1F) << shift
        shift += 5
        if shift > 64:
            raise ValueError("a run length never ends")
        if not bits & 0x20:
            value -= (bits & 0x10) << (shift - 4)
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
