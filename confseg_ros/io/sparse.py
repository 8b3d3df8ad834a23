"""True labels for some of a recording's frames, from a folder of masks or a bag's topic."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

from confseg_ros.arrays import Bytes, Size
from confseg_ros.errors import ConfsegError
from confseg_ros.io.bags.reader import BagTopic, stamp_of
from confseg_ros.io.dataset import mask_folders
from confseg_ros.io.decode import decode_ids, decode_image, open_header
from confseg_ros.io.folders import list_pictures, listing, match_masks
from confseg_ros.io.frames import Findings, Frame, Recording
from confseg_ros.io.mapping import Mapping, describe, mask_mapping
from confseg_ros.io.masks import MaskFile, check_labels, stored_values, to_classes
from confseg_ros.io.pictures import DAMAGE
from confseg_ros.io.sources import Source


def labelled_frames(
    source: Source,
    classes: Sequence[str],
    *,
    folder: Path | None = None,
    mapping: str | Path | None = None,
) -> Iterator[Frame]:
    """Every frame of a source, with `label` set, in the model's ids, on those that have one.

    Args:
        source: The frames. If it was opened with a `label_topic`, labels are matched by stamp.
        classes: The model's classes.
        folder: Masks named as `confseg segment` names its own, or a dataset of them, as
            `confseg sample` starts one. They are checked before the first frame is read.
        mapping: What the labels' values mean, as for `open_dataset`.
    """
    if folder and not folder.is_dir():
        raise ConfsegError(f"{folder} is not a folder of masks")
    bags = {
        bag: bag.label_topic
        for bag in source.recordings
        if isinstance(bag, BagTopic) and bag.label_topic
    }
    if folder and bags:
        raise ConfsegError("labels come from a folder or from a topic; give only one")
    if not folder and not bags:
        return iter(source)
    root = folder or next(iter(bags)).path
    meaning = mask_mapping(root, describe(root, mapping), classes, mapping)
    if folder:
        return _from_folder(source, _checked_masks(source, folder, meaning))
    return _from_topics(
        source,
        {bag: _LabelTopic(bag, topic, meaning, source.findings) for bag, topic in bags.items()},
    )


def _checked_masks(source: Source, folder: Path, meaning: Mapping) -> dict[str, MaskFile]:
    masks = list_pictures(next(iter(mask_folders(folder)), folder))
    names = source.places()
    matched = {names[at]: MaskFile(path, meaning) for at, path in match_masks(names, masks).items()}
    strays = sorted({*masks.values()} - {mask.path for mask in matched.values()})
    if not matched:
        raise ConfsegError(
            f"no mask in {folder} is named after a frame, as "
            f"{source.recordings[0].name(0)}.png would be{listing(strays)}"
        )
    if strays:
        source.findings.add(f"these masks match no single frame:{listing(strays)}", lost=False)
    check_labels(folder, ((mask.path, mask.read) for mask in matched.values()), meaning)
    return matched


def _from_folder(source: Source, masks: dict[str, MaskFile]) -> Iterator[Frame]:
    for frame in source:
        mask = masks.get(frame.name)
        yield replace(frame, label=mask.read(_size(frame))) if mask else frame


class _LabelTopic:
    """A bag's labels by stamp. Only those that are stored ahead of their turn stay in memory."""

    def __init__(self, bag: BagTopic, topic: str, meaning: Mapping, findings: Findings) -> None:
        self._where, self._meaning = f"{bag.path}, topic {topic}", meaning
        self._stamps: Counter[int] = Counter()
        check_labels(self._where, map(self._survey, bag.messages(topic, findings)), meaning)
        self._upcoming = (message() for message in bag.messages(topic, findings))
        self._waiting: dict[int, Any] = {}
        self._used: set[int] = set()

    def label_of(self, frame: Frame) -> Bytes | None:
        stamp = frame.stamp_ns
        if stamp not in self._stamps:
            return None
        if stamp in self._used or self._stamps[stamp] > 1:
            raise ConfsegError(
                f"{self._where}: the stamp {stamp} ns repeats, so labels cannot be matched to "
                "frames; give them as a folder of masks"
            )
        self._used.add(stamp)
        while stamp not in self._waiting:
            message = next(self._upcoming)
            self._waiting[stamp_of(message)] = message
        return self._read(self._waiting.pop(stamp), _size(frame))

    def report_unmatched(self, findings: Findings) -> None:
        if not self._used:
            raise ConfsegError(f"{self._where}: no label has the header stamp of a frame")
        if unmatched := len(self._stamps) - len(self._used):
            findings.add(
                f"{self._where}: {unmatched} of the labels have no frame's stamp", lost=False
            )

    def _survey(self, pending: partial[Any]) -> tuple[str, partial[Bytes]]:
        try:
            message = pending()
        except ConfsegError as error:
            raise ConfsegError(f"{self._where}: {error}") from error
        self._stamps[stamp_of(message)] += 1
        return f"stamp {stamp_of(message)} ns", partial(self._read, message, None)

    def _read(self, message: Any, size: Size | None) -> Bytes:  # noqa: ANN401
        try:
            if hasattr(message, "format"):
                values = stored_values(open_header(BytesIO(message.data)), self._meaning)
            else:
                ids = decode_ids(message)
                values = decode_image(message) if ids is None else ids
            return to_classes(values, self._meaning, size)
        except (ConfsegError, *DAMAGE) as error:
            raise ConfsegError(f"{self._where}, stamp {stamp_of(message)} ns: {error}") from error


def _from_topics(source: Source, topics: dict[Recording, _LabelTopic]) -> Iterator[Frame]:
    for recording, frame in source.read():
        yield replace(frame, label=topics[recording].label_of(frame))
    for topic in topics.values():
        topic.report_unmatched(source.findings)


def _size(frame: Frame) -> Size:
    return frame.rgb.shape[1], frame.rgb.shape[0]
