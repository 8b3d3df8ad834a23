"""The frames most worth a look: found while streaming, and pictured at the end."""

import base64
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from confseg_ros.arrays import IGNORED, REJECTED, Bytes
from confseg_ros.evaluation.footage import load
from confseg_ros.io.dataset import Sample
from confseg_ros.io.drawing import heat, overlay
from confseg_ros.io.frames import Frame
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
        near = [
            old
            for old in kept
            if old.item.ride == new.item.ride and new.position - old.position <= self._gap
        ]
        if new.share > max((old.share for old in near), default=0):
            apart = [old for old in kept if not any(old is other for other in near)]
            kept[:] = sorted([*apart, new], key=lambda one: -one.share)[:_FOR_EACH_REASON]

    def chosen(self, reasons: tuple[str, ...]) -> list[Candidate]:
        """The worst frames, each under the first of `reasons` that lists it."""
        frames: dict[int, Candidate] = {}
        for reason in reasons:
            for candidate in self._kept.get(reason, ()):
                frames.setdefault(candidate.position, candidate)
        return list(frames.values())


def picture(segmenter: Segmenter, item: Frame | Sample) -> dict[str, str]:
    """Segment a frame again, and give its views by caption, as data URLs."""
    frame = load(item)
    rgb, truth, masks = frame.rgb, frame.label, segmenter(frame.rgb)
    views = {"Camera": rgb, "Published label": overlay(rgb, masks.label)}
    if truth is None:
        views["Uncertainty"] = heat(masks.uncertainty)
    else:
        known = truth != IGNORED
        wrong = known & (masks.label != REJECTED) & (masks.label != truth)
        views["True label"] = np.where(known[..., None], overlay(rgb, truth), rgb // 4)
        views["Accepted and wrong"] = np.where(wrong[..., None], np.uint8(_WRONG), rgb // 2)
    return {caption: _data_url(view) for caption, view in views.items()}


def _data_url(rgb: Bytes) -> str:
    height, width = rgb.shape[:2]
    scale = min(1, _PICTURE_SIDE / max(width, height))
    size = max(1, round(width * scale)), max(1, round(height * scale))
    small = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), size, interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])
    return "data:image/jpeg;base64," + base64.b64encode(cast("bytes", jpeg)).decode()
