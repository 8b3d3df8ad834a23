"""Folders of pictures, listed the same however the files were named or copied."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from confseg_ros.arrays import MASKS
from confseg_ros.errors import ConfsegError
from confseg_ros.io.pictures import PICTURE_SUFFIXES
from confseg_ros.io.results import VIDEO

# This project's name first, then Datumaro's, CVAT's and Cityscapes'.
IMAGE_FOLDERS = ("images", "JPEGImages", "leftImg8bit")
MASK_FOLDERS = ("labels", "masks", "SegmentationClass", "gtFine")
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


def walk(folder: Path, skip: Iterable[Path] = ()) -> Iterator[tuple[Path, list[str]]]:
    """Each folder under this one with its files' names, in natural order, following links.

    What holds no frames is left out: hidden files, a dataset's masks, `confseg segment`'s output.
    """
    visited = {os.path.realpath(path) for path in skip}
    for parent, folders, files in os.walk(folder, followlinks=True, onerror=_refuse_unreadable):
        visited.add(os.path.realpath(parent))
        unwanted = {"__MACOSX"}
        if set(folders).intersection(IMAGE_FOLDERS):
            unwanted.update(MASK_FOLDERS)
        if set(folders).issuperset(MASKS):
            unwanted.update((*MASKS, VIDEO))
        for names in (folders, files):
            wanted = (name for name in names if name[0] != "." and name not in unwanted)
            names[:] = sorted(wanted, key=natural_order)
        folders[:] = [
            name for name in folders if os.path.realpath(Path(parent, name)) not in visited
        ]
        yield Path(parent), files


def list_pictures(folder: Path, skip: Iterable[Path] = ()) -> dict[str, Path]:
    """The pictures under a folder in natural order, by relative path without the suffix."""
    found: dict[str, Path] = {}
    for parent, files in walk(folder, skip):
        ride = parent.relative_to(folder)
        for path in map(parent.joinpath, files):
            if path.suffix.lower() not in PICTURE_SUFFIXES:
                continue
            name = plain_name((ride / path.stem).as_posix())
            if found.setdefault(name, path) != path:
                raise ConfsegError(f"{found[name]} and {path} are both frame {name!r}; rename one")
    return {name: found[name] for name in sorted(found, key=natural_order)}


def match_masks(frames: Collection[str], masks: dict[str, Path]) -> dict[str, Path]:
    """Each frame's mask, if it has one: by its whole name, or by a file name that is theirs alone.

    Labelling tools add and drop leading folders. A mask in another ride's folder is no match.
    """
    frames_called = Counter(_last_part(name) for name in frames)
    masks_called = defaultdict(list)
    for name in masks:
        masks_called[_last_part(name)].append(name)
    matched = {}
    for name in frames:
        candidates = masks_called[_last_part(name)]
        if name in masks:
            matched[name] = masks[name]
        elif len(candidates) == 1 == frames_called[_last_part(name)]:
            shorter, longer = sorted((name, candidates[0]), key=len)
            if longer.endswith(f"/{shorter}"):
                matched[name] = masks[candidates[0]]
    return matched


def image_folder(root: Path) -> Path | None:
    """The folder that holds a dataset's images, if this is a dataset."""
    return next((root / name for name in IMAGE_FOLDERS if (root / name).is_dir()), None)


def plain_name(name: str) -> str:
    """Spell a file's name one way, as text: macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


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
