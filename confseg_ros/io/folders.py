"""Folders of pictures, listed the same however the files were named or copied."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from confseg_ros.errors import ConfsegError
from confseg_ros.io.pictures import PICTURE_SUFFIXES

# This project's name first, then CVAT's and Cityscapes'.
IMAGE_FOLDERS = ("images", "JPEGImages", "leftImg8bit")
_LISTED = 10


def distinct_paths(paths: Path | str | Iterable[Path | str]) -> list[Path]:
    """One path or several as a list, each of which exists and is there once."""
    given = [Path(paths)] if isinstance(paths, (str, Path)) else [Path(path) for path in paths]
    seen = set()
    for path in given:
        if not path.exists():
            raise ConfsegError(f"{path} does not exist")
        if path.resolve() in seen:
            raise ConfsegError(f"{path} is given twice, and its frames must count only once")
        seen.add(path.resolve())
    return given


def list_pictures(folder: Path, skip: Iterable[Path] = ()) -> dict[str, Path]:
    """The pictures under a folder in natural order, by relative path without the suffix."""
    found: dict[str, Path] = {}
    visited = {os.path.realpath(path) for path in skip}
    for parent, folders, files in os.walk(folder, followlinks=True, onerror=_refuse_unreadable):
        visited.add(os.path.realpath(parent))
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__MACOSX"))
            and os.path.realpath(Path(parent, name)) not in visited
        ]
        ride = Path(parent).relative_to(folder)
        for file in files:
            path = Path(parent, file)
            if file.startswith(".") or path.suffix.lower() not in PICTURE_SUFFIXES:
                continue
            name = plain_name((ride / path.stem).as_posix())
            if found.setdefault(name, path) != path:
                raise ConfsegError(f"{found[name]} and {path} are both frame {name!r}; rename one")
    return {name: found[name] for name in sorted(found, key=natural_order)}


def match_masks(frames: Collection[str], masks: dict[str, Path]) -> dict[str, Path]:
    """Each frame's mask, if it has one: by its whole name, or by a file name that is theirs alone.

    Labelling tools add and drop folders, and a dataset keeps a bag's frames in one for the ride.
    """
    frames_called = Counter(_last_part(name) for name in frames)
    masks_called = defaultdict(list)
    for name, path in masks.items():
        masks_called[_last_part(name)].append(path)
    matched = {}
    for name in frames:
        candidates = masks_called[_last_part(name)]
        if name in masks:
            matched[name] = masks[name]
        elif len(candidates) == 1 == frames_called[_last_part(name)]:
            matched[name] = candidates[0]
    return matched


def image_folder(root: Path) -> Path | None:
    """The folder that holds a dataset's images, if this is a dataset."""
    return next((root / name for name in IMAGE_FOLDERS if (root / name).is_dir()), None)


def plain_name(name: str) -> str:
    """Spell accents one way: macOS stores them apart from their letters."""
    return unicodedata.normalize("NFC", name)


def natural_order(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts frame10 after frame9."""
    parts = re.split(r"([0-9]+)", name)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def listing(lines: Sequence[object]) -> str:
    """The first few of many faults, one on each line of a message."""
    more = [f"and {len(lines) - _LISTED} more"] if len(lines) > _LISTED else []
    return "".join(f"\n  {line}" for line in [*lines[:_LISTED], *more])


def _last_part(name: str) -> str:
    return name.rpartition("/")[2]


def _refuse_unreadable(error: OSError) -> None:
    raise ConfsegError(f"{error.filename}: {error.strerror}") from error
