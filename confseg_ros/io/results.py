"""The folder that `confseg segment` writes: three PNGs a frame, and a video for people."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Protocol

from confseg_ros.arrays import Bytes
from confseg_ros.files import output_folder
from confseg_ros.io.background import map_in_threads
from confseg_ros.io.drawing import overlay
from confseg_ros.io.frames import Frame
from confseg_ros.io.pictures import write_picture
from confseg_ros.io.video import write_video

MASKS = ("label", "uncertainty", "reject")
VIDEO = "overlay.mp4"


class FrameMasks(Protocol):
    """The part of `runtime.masks.Masks` that is written."""

    @property
    def label(self) -> Bytes:
        """With `uncertainty` and `reject`, H x W at the frame's size."""


def write_results(folder: Path, results: Iterable[tuple[Frame, FrameMasks]], *, video: bool) -> int:
    """Write masks while the next ones are computed, and return the number of frames."""
    with output_folder(folder, *MASKS, VIDEO) as staging:
        saved = map_in_threads(partial(_save, staging), results)
        if not video:
            return sum(1 for _ in saved)
        tinted = ((frame.stamp_ns, overlay(frame.rgb, masks.label)) for frame, masks in saved)
        return write_video(staging / VIDEO, tinted)


def _save(folder: Path, result: tuple[Frame, FrameMasks]) -> tuple[Frame, FrameMasks]:
    frame, masks = result
    for mask in MASKS:
        write_picture(folder / mask / f"{frame.name}.png", getattr(masks, mask))
    return result
