"""A detector's boxes, and reading the ones that YOLOv8 saves as text."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from confseg_ros.errors import ConfsegError
from confseg_ros.io.description import label_key
from confseg_ros.io.folders import plain_name
from confseg_ros.io.sources import Source
from confseg_ros.io.video import Video

ROAD_USERS = {
    0: "person",
    1: "bicycle",
    2: "car",
    3: "motorcycle",
    5: "bus",
    6: "train",
    7: "truck",
    15: "cat",
    16: "dog",
    17: "horse",
    18: "sheep",
    19: "cow",
}
"""What counts as an object by default, under YOLO's ids for COCO's classes."""

_OTHER_NAMES = ("motorbike", "pedestrian", "rider", "cyclist", "van")
_MAX_FILE_BYTES = 1 << 17  # Over 2,000 boxes, where YOLO stops at 300.


@dataclass(frozen=True)
class Box:
    """Left, top, right and bottom as shares of the frame, and the detector's confidence."""

    corners: tuple[float, ...]
    score: float


def object_ids(names: Mapping[int, str], objects: Collection[str], detector: str) -> set[int]:
    """Find the detector's ids for the user's class names or ids; with none, for road users."""
    ids = {int(name) for name in objects if name.isdecimal()}
    asked = {label_key(name) for name in objects if not name.isdecimal()}
    wanted = asked if objects else {*ROAD_USERS.values(), *_OTHER_NAMES}
    ids.update(index for index, name in names.items() if label_key(name) in wanted)
    unknown = asked.difference(map(label_key, names.values()))
    if unknown or not ids:
        raise ConfsegError(
            f"{detector} has no class {', '.join(sorted(unknown)) or 'of road users'}. Give "
            f"--objects as ids, or from these names: {', '.join(dict.fromkeys(names.values()))}"
        )
    return ids


def read_yolo(folder: Path, source: Source, objects: Collection[str]) -> dict[str, list[Box]]:
    """Read every frame's boxes by its name. YOLO writes no file where it finds nothing."""
    ids = object_ids(ROAD_USERS, objects, "YOLO's text")
    files = {
        plain_name(path.relative_to(folder).with_suffix("").as_posix()): path
        for path in folder.rglob("[!.]*.[tT][xX][tT]")
    }
    stems = dict(_yolo_stems(source))
    uses = Counter(stems.values())
    boxes = {}
    for name, stem in stems.items():
        if "/" in name and name in files:
            boxes[name] = _read_file(files[name], ids)
        elif stem in files:
            if uses[stem] > 1:
                raise ConfsegError(
                    f"{files[stem]} could be for any of {uses[stem]} frames of that name. Keep "
                    f"each ride's boxes in its own folder, as {folder / name}.txt."
                )
            boxes[name] = _read_file(files[stem], ids)
    if not boxes:
        raise ConfsegError(
            f"{folder} holds boxes for none of the frames; expected files such as "
            f"{next(iter(stems.values()), 'frame')}.txt, as in YOLO's runs/detect/predict/labels."
        )
    return boxes


def _yolo_stems(source: Source) -> Iterator[tuple[str, str]]:
    """Each frame's name, and YOLO's: it drops folders, and counts a video's frames from 1."""
    for recording in source.recordings:
        for index in range(recording.count):
            name = recording.name(index)
            if isinstance(recording, Video):
                yield name, f"{name.rpartition('_')[0]}_{index + 1}"
            else:
                yield name, PurePosixPath(name).name


def _read_file(path: Path, ids: Collection[int]) -> list[Box]:
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise ConfsegError(f"{path} is past the limit of {_MAX_FILE_BYTES:,} bytes for one frame.")
    boxes = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), start=1):
        if not line.strip():
            continue
        try:
            kind, *shares = map(float, line.split())
        except ValueError:
            kind, shares = -1.0, []
        is_box = len(shares) in {4, 5} and all(0 <= share <= 1 for share in shares)
        if not (is_box and kind >= 0 and kind.is_integer()):
            raise ConfsegError(
                f"{path}, line {number}: expected `class x y width height [confidence]`, a whole "
                f"number and then numbers from 0 to 1, but found {line[:80]!r}"
            )
        x, y, width, height, score = [*shares, 1.0][:5]
        if kind in ids:
            boxes.append(Box((x - width / 2, y - height / 2, x + width / 2, y + height / 2), score))
    return boxes
