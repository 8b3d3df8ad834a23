"""The frames most worth a look: found while streaming, and pictured at the end."""

import base64
from dataclasses import dataclass
from typing import cast

import cv2

from confseg_ros.arrays import IGNORED, REJECTED, Bytes
from confseg_ros.evaluation.footage import load
from confseg_ros.io.dataset import Sample
from confseg_ros.io.drawing import heat, overlay
from confseg_ros.io.frames import Frame
from confseg_ros.runtime.masks import scale_plane
from confseg_ros.runtime.segmenter import Segmenter

_FOR_EACH_REASON = 3
_MAX_GAP = 60
_PICTURE_SIDE = 480
_WRONG = (255, 40, 90)


@dataclass(frozen=True)
class Candidate:
    """A frame that scored `share` for a reason, at `position` among all frames."""

    reason: str
    share: float
    position: int
    item: Frame | Sample


class Shortlist:
    """The few worst frames for each reason. Neighbours compete, so one moment shows once."""

    def __init__(self, frames: int) -> None:
        self._gap = min(frames // 30, _MAX_GAP)
        self._kept: dict[str, list[Candidate]] = {}

    def offer(self, new: Candidate) -> None:
        """Keep the frame if it is among the worst so far."""
        kept = self._kept.setdefault(new.reason, [])
        near = [old for old in kept if self._neighbours(old, new)]
        if new.share > max((old.share for old in near), default=0):
            apart = [old for old in kept if not any(old is other for other in near)]
            kept[:] = sorted([*apart, new], key=lambda one: -one.share)[:_FOR_EACH_REASON]

    def chosen(self, reasons: tuple[str, ...]) -> list[Candidate]:
        """The worst frames, each under the first of `reasons` that lists its moment."""
        frames: list[Candidate] = []
        for reason in reasons:
            for candidate in self._kept.get(reason, ()):
                if not any(self._neighbours(candidate, shown) for shown in frames):
                    frames.append(candidate)
        return frames

    def _neighbours(self, one: Candidate, other: Candidate) -> bool:
        return one.item.ride == other.item.ride and abs(one.position - other.position) <= self._gap


def picture(segmenter: Segmenter, item: Frame | Sample) -> dict[str, str]:
    """Segment a frame again, and give its views by caption, as data URLs."""
    frame = load(item)
    masks = segmenter(frame.rgb)
    shrink = min(1, _PICTURE_SIDE / max(masks.size))
    size = max(1, round(masks.size[0] * shrink)), max(1, round(masks.size[1] * shrink))
    rgb = cast("Bytes", cv2.resize(frame.rgb, size, interpolation=cv2.INTER_AREA))
    label = scale_plane(masks.label, size)
    views = {"Camera": rgb, "Published label": overlay(rgb, label)}
    if frame.label is None:
        views["Uncertainty (pale: unsure)"] = heat(scale_plane(masks.uncertainty, size))
    else:
        truth = scale_plane(frame.label, size)
        painted, marked = overlay(rgb, truth), rgb // 2
        painted[truth == IGNORED] = 0
        marked[(truth != IGNORED) & (label != REJECTED) & (label != truth)] = _WRONG
        views |= {"True label (black: ignored)": painted, "Accepted and wrong": marked}
    return {caption: _data_url(view) for caption, view in views.items()}


def _data_url(rgb: Bytes) -> str:
    bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
    _, jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 80])
    return "data:image/jpeg;base64," + base64.b64encode(cast("bytes", jpeg)).decode()
