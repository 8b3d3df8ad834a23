"""Video files, read and written through OpenCV's FFmpeg."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path

import cv2
import numpy as np

from confseg_ros.arrays import Bytes
from confseg_ros.errors import ConfsegError
from confseg_ros.io.background import map_in_threads
from confseg_ros.io.decode import check_size
from confseg_ros.io.frames import Findings, Frame, PendingFrame, numbered
from confseg_ros.io.pictures import refuse_lfs_pointer

VIDEO_SUFFIXES = frozenset(
    {
        ".mp4",
        ".m4v",
        ".mov",
        ".avi",
        ".mkv",
        ".webm",
        ".mpg",
        ".mpeg",
        ".ts",
        ".mts",
        ".h264",
        ".mjpeg",
    }
)
# Some containers only estimate their length, from a duration that the sound may set.
_SLACK_FRAMES = 3
_STAMPS_FOR_RATE = 9
_FALLBACK_RATE = 10.0


class Video:
    """A video file's frames, turned upright as a player shows them."""

    def __init__(self, path: Path, ride: str) -> None:
        refuse_lfs_pointer(path)
        self._path, self._ride = path, ride
        with _opened(path) as capture:
            self.count = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
            if not 0 < self.count < 2**31:
                self.count = sum(iter(capture.grab, False))  # noqa: FBT003

    def name(self, index: int) -> str:
        """The name of the frame at this position."""
        return numbered(self._ride, index)

    def pending(self, findings: Findings) -> Iterator[PendingFrame]:
        """Every frame, in order."""
        with _opened(self._path) as capture:
            read, seconds = 0, 0.0
            while capture.grab():
                seconds = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                yield partial(self._frame, capture, read, round(seconds * 1e9))
                read += 1
            reached = max(read, seconds * capture.get(cv2.CAP_PROP_FPS))
        if reached < self.count - _SLACK_FRAMES:
            findings.add(f"{self._path} is cut short: {read} of {self.count} frames", lost=True)

    def _frame(self, capture: cv2.VideoCapture, index: int, stamp_ns: int) -> Frame:
        decoded, bgr = capture.retrieve()
        if not decoded:
            raise ConfsegError(f"{self._path}: a frame cannot be decoded")
        rgb = np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), np.uint8)
        return Frame(self.name(index), self._ride, stamp_ns, rgb)


def write_video(path: Path, pictures: Iterable[tuple[int, Bytes]]) -> int:
    """Write (stamp in ns, RGB) pairs as an MP4, at the first ones' size and pace; count them."""
    pictures = iter(pictures)
    first = list(islice(pictures, _STAMPS_FOR_RATE))
    period = np.median(np.diff([stamp for stamp, _ in first])) / 1e9 if len(first) > 1 else 0
    rate = round(float(1 / period), 2) if 1 / 240 <= period <= 1 else _FALLBACK_RATE
    height, width = (side + side % 2 for side in first[0][1].shape[:2])
    codec = cv2.VideoWriter.fourcc(*"mp4v")
    writer = cv2.VideoWriter(_for_opencv(path), cv2.CAP_FFMPEG, codec, rate, (width, height))

    def encode(rgb: Bytes) -> None:
        fitted = rgb if rgb.shape[:2] == (height, width) else cv2.resize(rgb, (width, height))
        writer.write(cv2.cvtColor(fitted, cv2.COLOR_RGB2BGR))

    frames = (rgb for _, rgb in chain(first, pictures))
    try:
        with closing(map_in_threads(encode, frames, threads=1)) as encoded:
            written = sum(1 for _ in encoded)
    finally:
        writer.release()
    # OpenCV reports no failure to write, not even a full disk.
    if cv2.VideoCapture(_for_opencv(path), cv2.CAP_FFMPEG).get(cv2.CAP_PROP_FRAME_COUNT) != written:
        raise ConfsegError(
            f"{path.name} ({width}x{height}) could not be written; is the disk full?"
        )
    return written


def _for_opencv(path: Path) -> str:
    """Absolute, so that FFmpeg never takes it for a URL; UTF-8, as OpenCV crashes on any other."""
    try:
        return bytes(path.absolute()).decode()
    except UnicodeDecodeError as error:
        raise ConfsegError(f"{str(path)!a}: a video's path must be UTF-8; rename it") from error


@contextmanager
def _opened(path: Path) -> Iterator[cv2.VideoCapture]:
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # Quiet: damage is reported here, once.
    capture = cv2.VideoCapture(_for_opencv(path), cv2.CAP_FFMPEG)
    try:
        if not capture.isOpened():
            raise ConfsegError("it is damaged, was never closed, or has a codec that OpenCV lacks")  # noqa: TRY301
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        check_size(
            int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        )
        yield capture
    except ConfsegError as error:
        raise ConfsegError(f"{path} cannot be read as a video: {error}") from error
    finally:
        capture.release()
