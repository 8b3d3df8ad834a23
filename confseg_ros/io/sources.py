"""Frames from pictures, folders, videos and bags, behind one iterator."""

import random
from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator
from functools import partial
from pathlib import Path

from confseg_ros.errors import ConfsegError
from confseg_ros.io.bags.reader import BagTopic, bags_among, is_closed_bag
from confseg_ros.io.bags.storage import plain_file_name, storage_kind
from confseg_ros.io.folders import (
    distinct_paths,
    image_folder,
    list_pictures,
    plain_name,
    walk,
)
from confseg_ros.io.frames import Findings, Frame, PendingFrame, Recording
from confseg_ros.io.pictures import PICTURE_SUFFIXES, read_picture
from confseg_ros.io.video import VIDEO_SUFFIXES, Video

_CAUSES_KEPT = 10


class Source:
    """The frames of some recordings, in order. One that cannot be decoded is noted and skipped."""

    def __init__(self, recordings: Iterable[Recording], findings: Findings) -> None:
        self.recordings = tuple(recordings)
        self.findings = findings
        self.count = sum(recording.count for recording in self.recordings)

    @property
    def problems(self) -> list[str]:
        """What the user should hear about the input; complete once it has been read."""
        return self.findings.problems

    @property
    def partial(self) -> bool:
        """Whether any frame was lost; known once the input has been read."""
        return self.findings.partial

    def __iter__(self) -> Iterator[Frame]:
        return (frame for _, frame in self.read())

    def places(self) -> dict[str, str]:
        """Each frame's name by its place, which also says the ride where the name does not."""
        places = {}
        for recording in self.recordings:
            for name in map(recording.name, range(recording.count)):
                if isinstance(recording, _Pictures) and "/" not in name:
                    places[f"{recording.ride}/{name}"] = name
                else:
                    places[name] = name
        return places

    def draw(self, count: int, seed: int) -> Iterator[Frame]:
        """A random sample in which every frame is as likely as any other, in order."""
        chosen = random.Random(seed).sample(range(self.count), min(count, self.count))  # noqa: S311
        return (frame for _, frame in self.read(set(chosen)))

    def read(self, positions: Container[int] | None = None) -> Iterator[tuple[Recording, Frame]]:
        """Each frame with its recording, decoding only those at the given positions."""
        start, decoded = 0, 0
        skipped: Counter[str] = Counter()
        for recording in self.recordings:
            for position, pending in enumerate(recording.pending(self.findings), start):
                if positions is not None and position not in positions:
                    continue
                try:
                    frame = pending()
                except ConfsegError as error:
                    is_kept = str(error) in skipped or len(skipped) < _CAUSES_KEPT
                    skipped[str(error) if is_kept else "other causes"] += 1
                    continue
                decoded += 1
                yield recording, frame
            start += recording.count
        if not decoded:
            causes = [*skipped, *self.problems] or ["the input is empty"]
            raise ConfsegError(f"no frame could be read: {causes[0]}")
        for cause, count in skipped.items():
            self.findings.add(f"{cause} ({count} frame{'s' * (count > 1)} skipped)", lost=True)


def open_source(
    paths: Path | str | Iterable[Path | str],
    *,
    topic: str | None = None,
    encoding: str | None = None,
    label_topic: str | None = None,
    skip: Collection[Path] = (),
) -> Source:
    """Open one input or several as one source, in which every frame has a name of its own.

    Args:
        paths: Pictures, videos, bags, folders that hold any of these, or datasets.
        topic: A bag's image topic, when it has several.
        encoding: What a bag's raw images really hold.
        label_topic: A bag's topic of true labels, for `io.sparse.labelled_frames`.
        skip: Folders that hold no frames, such as the command's own output.
    """
    findings = Findings()
    inputs = [found for path in distinct_paths(paths) for found in _find(path, skip)]
    distinct_paths(path for path, pictures in inputs if not pictures)
    recordings: dict[str, Recording] = {}
    for path, pictures in inputs:
        name = path.resolve().name if path.is_dir() else Path(plain_file_name(path)).stem
        ride = name = plain_name(name.removesuffix(".bag"))
        number = 1
        while ride in recordings:
            number += 1
            ride = f"{name}-{number}"
        if not pictures and (path.is_dir() or storage_kind(path)):
            recordings[ride] = BagTopic(
                path, ride, findings, topic=topic, encoding=encoding, label_topic=label_topic
            )
        elif label_topic:
            raise ConfsegError(f"{path} is not a bag, so it has no topic {label_topic}")
        elif pictures:
            prefix = f"{ride}/" if len(inputs) > 1 else ""
            recordings[ride] = _Pictures({prefix + key: pictures[key] for key in pictures}, ride)
        elif path.suffix.lower() in PICTURE_SUFFIXES:
            recordings[ride] = _Pictures({ride: path}, plain_name(path.resolve().parent.name))
        elif path.suffix.lower() in VIDEO_SUFFIXES:
            recordings[ride] = Video(path, ride)
        else:
            raise ConfsegError(
                f"{path} is not a picture (.jpg, .png, ...), a video (.mp4, .mkv, ...) "
                "or a bag (.mcap, .db3, .bag)"
            )
    return Source(recordings.values(), findings)


class _Pictures:
    """Picture files by name. Each folder of them is a ride."""

    def __init__(self, files: dict[str, Path], ride: str) -> None:
        self._files, self.ride = list(files.items()), ride
        self.count = len(files)

    def name(self, index: int) -> str:
        return self._files[index][0]

    def pending(self, findings: Findings) -> Iterator[PendingFrame]:  # noqa: ARG002
        return (partial(self._frame, name, path) for name, path in self._files)

    def _frame(self, name: str, path: Path) -> Frame:
        return Frame(name, name.rpartition("/")[0] or self.ride, 0, read_picture(path))


def _find(path: Path, skip: Collection[Path]) -> list[tuple[Path, dict[str, Path]]]:
    """A file or a bag; else each bag and video under a folder, and then its pictures."""
    if not path.is_dir() or is_closed_bag(path):
        return [(path, {})]
    rides = []
    for folder, names in walk(path, skip):
        files = [folder / name for name in names]
        rides += bags_among(files)
        rides += [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES]
    found: list[tuple[Path, dict[str, Path]]] = [(ride, {}) for ride in rides]
    if pictures := list_pictures(image_folder(path) or path, skip):
        found.append((path, pictures))
    if not found:
        raise ConfsegError(f"{path} holds no pictures, videos or bags")
    return found
