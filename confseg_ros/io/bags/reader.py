"""A bag's image topics. The storage files are the truth; metadata.yaml is only checked."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from typing import Any

import yaml
from rosbags.typesys import Stores, get_typestore

from confseg_ros.errors import ConfsegError
from confseg_ros.io.bags.records import MAX_RECORD_BYTES, unpacked
from confseg_ros.io.bags.storage import count_messages, plain_file_name, read_messages, storage_kind
from confseg_ros.io.decode import decode_image
from confseg_ros.io.folders import listing, natural_order
from confseg_ros.io.frames import Findings, Frame, PendingFrame, numbered

_IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
# An MCAP file that was converted from a ROS 1 bag keeps ROS 1's names and bytes.
_ROS1_NAMES = {kind.replace("/msg/", "/"): kind for kind in _IMAGE_TYPES}
_READ_TYPES = (*_IMAGE_TYPES, *_ROS1_NAMES)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_SPLIT_ENDING = re.compile(r"(_?[0-9]{4}(-[0-9]{2}){5})?_[0-9]+$")
# Images are read by these definitions, so a bag's own may be missing or broken.
typestore = cache(get_typestore)


class BagTopic:
    """One image topic of a bag, over all its splits."""

    def __init__(
        self,
        path: Path,
        ride: str,
        findings: Findings,
        *,
        topic: str | None = None,
        encoding: str | None = None,
        label_topic: str | None = None,
    ) -> None:
        self.path, self._ride, self._encoding = path, ride, encoding
        self._splits = {file: count_messages(file, findings) for file in _storage_files(path)}
        self._counts = sum(self._splits.values(), Counter[tuple[str, str]]())
        if not self._counts and findings.problems:
            raise ConfsegError(f"{path} holds no message that can be read: {findings.problems[-1]}")
        self.label_topic = label_topic and self._choose(label_topic)
        self.topic = self._choose(topic, but=self.label_topic)
        self.count = sum(count for (name, _), count in self._counts.items() if name == self.topic)
        self._check_metadata(findings)

    def name(self, index: int) -> str:
        """The name of the frame at this position."""
        return numbered(self._ride, index)

    def pending(self, findings: Findings) -> Iterator[PendingFrame]:
        """Every message of the topic, in the order of recording."""
        for index, message in enumerate(self.messages(self.topic, findings)):
            yield partial(self._frame, index, message)

    def messages(self, topic: str, findings: Findings) -> Iterator[partial[Any]]:
        """An image topic's messages, each deserialised when it is called."""
        for file, counts in self._splits.items():
            for kind in _READ_TYPES:
                if count := counts[topic, kind]:
                    ros1 = storage_kind(file) == ".bag" or kind in _ROS1_NAMES
                    for data in read_messages(file, topic, count, findings):
                        yield partial(_deserialise, data, _ROS1_NAMES.get(kind, kind), ros1=ros1)

    def _frame(self, index: int, pending: partial[Any]) -> Frame:
        try:
            message = pending()
            rgb = decode_image(message, encoding=self._encoding)
        except ConfsegError as error:
            raise ConfsegError(f"{self.path}, topic {self.topic}: {error}") from error
        return Frame(self.name(index), self._ride, stamp_of(message), rgb, message.header.frame_id)

    def _choose(self, topic: str | None, but: str | None = None) -> str:
        images = sorted({name for name, kind in self._counts if kind in _READ_TYPES} - {but})
        if not images:
            held = [f"{name} ({kind}, {n})" for (name, kind), n in sorted(self._counts.items())]
            raise ConfsegError(
                f"{self.path} has no image topic. It holds:{listing(held or ['nothing'])}"
            )
        matches = [name for name in images if not topic or name.strip("/") == topic.strip("/")]
        if len(matches) == 1:
            return matches[0]
        fault = f"no images on {topic}" if topic else "several image topics, so give --topic"
        raise ConfsegError(f"{self.path} has {fault}. Its image topics:\n  " + "\n  ".join(images))

    def _check_metadata(self, findings: Findings) -> None:
        # A power loss leaves this file missing, empty or stale, and none of that stops the read.
        with suppress(OSError, yaml.YAMLError, LookupError, TypeError, ValueError):
            bag = yaml.safe_load((self.path / "metadata.yaml").read_bytes())[
                "rosbag2_bagfile_information"
            ]
            declared = sum(
                int(entry["message_count"])
                for entry in bag["topics_with_message_count"]
                if entry["topic_metadata"]["name"] == self.topic
            )
            split_is_missing = len(bag["relative_file_paths"]) > len(self._splits)
            if declared != self.count:
                findings.add(
                    f"{self.path}: metadata.yaml declares {declared} frames on {self.topic}, "
                    f"but {self.count} are stored{', and a split is missing' * split_is_missing}",
                    lost=split_is_missing,
                )


def is_closed_bag(folder: Path) -> bool:
    """Whether a folder is one that `ros2 bag record` finished, whatever its splits are called."""
    return (folder / "metadata.yaml").is_file() and bool(_storage_files(folder))


def bags_among(files: Iterable[Path]) -> list[Path]:
    """The bags that a folder's files make: the folder if they are one recording, else each."""
    stored = list(filter(storage_kind, files))
    recordings = {_SPLIT_ENDING.sub("", Path(plain_file_name(file)).stem) for file in stored}
    if len(recordings) == 1 or (stored and is_closed_bag(stored[0].parent)):
        return [stored[0].parent]
    return stored


def stamp_of(message: Any) -> int:  # noqa: ANN401
    """A message's header stamp in nanoseconds."""
    return int(message.header.stamp.sec * 10**9 + message.header.stamp.nanosec)


def _storage_files(path: Path) -> list[Path]:
    files = sorted(path.glob("[!.]*"), reverse=True) if path.is_dir() else [path]
    # Playing a compressed bag leaves x.db3 beside x.db3.zstd: the same frames, read once.
    unique = {
        plain_file_name(file): file for file in files if storage_kind(file) and file.is_file()
    }
    return [unique[name] for name in sorted(unique, key=natural_order)]


def _deserialise(data: bytes, kind: str, *, ros1: bool) -> Any:  # noqa: ANN401
    try:
        if ros1:
            return typestore(Stores.ROS1_NOETIC).deserialize_ros1(data, kind)
        if data[:4] == _ZSTD_MAGIC:
            data = unpacked(BytesIO(data), "zstd").read(MAX_RECORD_BYTES)
        return typestore(Stores.ROS2_HUMBLE).deserialize_cdr(data, kind)
    except Exception as error:
        raise ConfsegError(f"a message is not a valid {kind}") from error
