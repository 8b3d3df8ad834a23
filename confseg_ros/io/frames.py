"""What every kind of recording gives: frames, and word of what could not be read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

from confseg_ros.arrays import Bytes


@dataclass(frozen=True)
class Frame:
    """One picture of a recording.

    Attributes:
        name: The relative path, without a suffix, that `confseg segment` gives its masks.
        ride: The bag, video or folder that it came from.
        stamp_ns: The camera's stamp in a bag, the position in a video, 0 for a picture file.
        rgb: H x W x 3.
        frame_id: The camera's coordinate frame, in a bag.
        label: The true class ids, where `io.sparse` found some.
    """

    name: str
    ride: str
    stamp_ns: int
    rgb: Bytes
    frame_id: str = ""
    label: Bytes | None = None


@dataclass
class Findings:
    """What a reader noticed, each thing once, and whether frames were lost to it."""

    problems: list[str] = field(default_factory=list)
    partial: bool = False

    def add(self, problem: str, *, lost: bool) -> None:
        """Note a problem."""
        self.partial |= lost
        if problem not in self.problems:
            self.problems.append(problem)


PendingFrame: TypeAlias = Callable[[], Frame]
"""Decodes a frame, if called before the next one is fetched. Skipping one costs little."""


class Recording(Protocol):
    """A bag's image topic, a video, or a set of picture files."""

    count: int

    def name(self, index: int) -> str:
        """The name of the frame at this position."""

    def pending(self, findings: Findings) -> Iterator[PendingFrame]:
        """Every frame that is stored, in order."""


def numbered(ride: str, index: int) -> str:
    """Name a frame of a bag or video. Stamps would not do: they repeat and run backwards."""
    return f"{ride}_{index:06d}"
