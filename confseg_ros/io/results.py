"""The folder that `confseg segment` writes: three PNGs a frame, and a video for people."""

from collections.abc import Iterable
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Protocol

from confseg_ros.arrays import MASKS, Bytes
from confseg_ros.files import output_folder
from confseg_ros.io.background import map_in_threads
from confseg_ros.io.drawing import overlay
from confseg_ros.io.frames import Frame
from confseg_ros.io.pictures import write_picture
from confseg_ros.io.video import write_video

VIDEO = "overlay.mp4"


class FrameMasks(Protocol):
    """The part of `runtime.masks.Masks` that is written."""

    @property
    def label(self) -> Bytes:
        """With `uncertainty` and `reject`, H x W at the frame's size."""


def write_results(folder: Path, results: Iterable[tuple[Frame, FrameMasks]], *, video: bool) -> int:
    """Write masks while the next ones are computed, and return the number of frames."""
    with (
        output_folder(folder, *MASKS, VIDEO) as staging,
        # Closed first, or a thread would write into the staging folder while it is removed.
        closing(map_in_threads(partial(_save, staging, tint=video), results)) as saved,
    ):
        return write_video(staging / VIDEO, saved) if video else sum(1 for _ in saved)


def _save(folder: Path, result: tuple[Frame, FrameMasks], *, tint: bool) -> tuple[int, Bytes]:
    """Write a frame's masks, and give its stamp and picture for the video."""
    frame, masks = result
    for mask in MASKS:
        write_picture(folder / mask / f"{frame.name}.png", getattr(masks, mask))
    return frame.stamp_ns, overlay(frame.rgb, masks.label) if tint else frame.rgb
