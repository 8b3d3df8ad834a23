"""Draws a street by casting each pixel's ray, so that labels are exact through any lens."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from confseg_ros.arrays import Bytes, Doubles, Floats
from confseg_ros.camera import UPRIGHT, Camera, Mount, Tilt, pixel_rays, rotation
from confseg_ros.scenes.ground import LENGTH, WIDTH
from confseg_ros.scenes.panels import BACKGROUND, PATH, Panel
from confseg_ros.scenes.street import Street

HANDLEBAR = Mount(height=1.1, pitch=0.06)

_NEAREST = 0.05
_BEHIND = 15.0
_CLOUD_HEIGHT, _CLOUD_PIXEL = 22.0, 1.2
_HAZE, _HAZE_DISTANCE = (214, 224, 236, 255), 210.0
_OPAQUE = 128

_Window = tuple[slice, slice]


@dataclass(frozen=True)
class Pose:
    """Where the vehicle is on the street, how it stands, and where it carries its camera."""

    x: float = 0.0
    y: float = 0.0
    heading: float = 0.0
    tilt: Tilt = UPRIGHT
    mount: Mount = HANDLEBAR


@dataclass(frozen=True)
class _View:
    """An image in the making. `nearness` is one over the depth of what each pixel shows."""

    focal: float
    x: Floats
    y: Floats
    colour: Bytes
    label: Bytes
    nearness: Floats

    def dot(self, vector: Doubles, window: _Window = (slice(None), slice(None))) -> Floats:
        """Multiply each pixel's ray by a vector in the camera's frame."""
        product = cv2.addWeighted(self.x[window], vector[0], self.y[window], vector[1], vector[2])
        return np.asarray(product, np.float32)


def render(street: Street, camera: Camera, pose: Pose) -> tuple[Bytes, Bytes]:
    """Give the RGB image and its labels: path 0, object 1, background 2."""
    axes, position = pose.mount.placed(pose.tilt)
    turn = rotation(0, 0, pose.heading)
    axes, position = turn @ axes, turn @ position + (pose.x % LENGTH, pose.y, 0)
    x, y = pixel_rays(camera)
    colour, labels = np.empty((*x.shape, 4), np.uint8), np.empty(x.shape, np.uint8)
    view = _View(camera.focal[0], x, y, colour, labels, np.empty_like(x))
    with np.errstate(divide="ignore", invalid="ignore"):
        _draw_ground_and_sky(view, street, axes, position)
        for panel, label, frame, window in _panels_in_sight(view, street, axes, position):
            _draw_panel(view, panel, label, frame, window)
    return _develop(view, street), view.label


def _draw_ground_and_sky(view: _View, street: Street, axes: Doubles, position: Doubles) -> None:
    rise = np.nan_to_num(view.dot(axes[2]), copy=False, nan=1.0)
    ahead, left = view.dot(axes[0]) / rise, view.dot(axes[1]) / rise
    x, y, height = position.tolist()
    below, street_y = rise < 0, y - height * left
    rows, columns = street.ground.shape[:2]
    view.colour[:] = _sample(
        street.sky, left * (_CLOUD_HEIGHT / _CLOUD_PIXEL), ahead * (_CLOUD_HEIGHT / _CLOUD_PIXEL)
    )
    along = (x - height * ahead) * (1 / LENGTH)
    ground = _sample(
        street.ground,
        street_y * (columns / WIDTH) + (columns - 1) / 2,
        (along - np.floor(along)) * rows - 0.5,
        cv2.BORDER_REPLICATE,
    )
    cv2.copyTo(ground, below.view(np.uint8), view.colour)
    view.label[:] = BACKGROUND
    view.label[below & (street_y > street.path[0]) & (street_y < street.path[1])] = PATH
    np.maximum(rise * (-1 / height), rise * (1 / _CLOUD_HEIGHT), out=view.nearness)


def _panels_in_sight(
    view: _View, street: Street, axes: Doubles, position: Doubles
) -> Iterator[tuple[Panel, int, Doubles, _Window]]:
    """Give, nearest first, each panel with its edges and corner as the camera sees them."""
    panels = [(panel, thing) for thing in street.things for panel in thing.panels]
    frames = np.array([(panel.across, panel.down, panel.corner) for panel, _ in panels], float)
    starts = np.array([thing.x[0] for _, thing in panels]) - position[0]
    frames[:, 2] -= position
    frames[:, 2, 0] -= (starts + _BEHIND) // LENGTH * LENGTH
    frames = frames @ axes
    corners = np.array([[0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]]) @ frames

    # A corner behind the camera slides along each of its two edges until it is in front.
    outline = np.concatenate([_clip(corners, np.roll(corners, step, 1)) for step in (1, -1)], 1)
    rays = outline[..., :2] / outline[..., 2:]
    low, high = np.fmin.reduce(rays, 1), np.fmax.reduce(rays, 1)
    columns = _spans(np.fmin.reduce(view.x, 0), np.fmax.reduce(view.x, 0), low[:, 0], high[:, 0])
    rows = _spans(np.fmin.reduce(view.y, 1), np.fmax.reduce(view.y, 1), low[:, 1], high[:, 1])
    for index in np.argsort(corners[..., 2].mean(1)).tolist():
        if rows[index] and columns[index]:
            panel, thing = panels[index]
            yield panel, thing.label, frames[index], (slice(*rows[index]), slice(*columns[index]))


def _clip(points: Doubles, neighbours: Doubles) -> Doubles:
    depth, other = points[..., 2:], neighbours[..., 2:]
    share = np.where(other > _NEAREST, (_NEAREST - depth) / (other - depth), np.nan)
    return np.where(depth > _NEAREST, points, points + share * (neighbours - points))


def _spans(least: Floats, most: Floats, low: Doubles, high: Doubles) -> list[tuple[int, ...]]:
    """Give, for each panel, the run of rows or columns whose rays can meet it, if there is one."""
    meets = (most >= low[:, None]) & (least <= high[:, None])
    ends = len(least) - meets[:, ::-1].argmax(1)
    spans = zip(meets.argmax(1).tolist(), ends.tolist(), strict=True)
    return [span if meets[panel, span[0]] else () for panel, span in enumerate(spans)]


def _draw_panel(view: _View, panel: Panel, label: int, frame: Doubles, window: _Window) -> None:
    # A ray is (u across + v down + corner) / depth, so the inverse gives (u, v, 1) / depth.
    solvable, inverse = cv2.invert(frame.T)
    nearness = view.dot(inverse[2], window)
    seen = nearness > view.nearness[window]
    if not solvable or not seen.any():
        return
    picture = panel.reduced(_halvings(panel, frame, view.focal))
    height, width = picture.shape[:2]
    u = view.dot(inverse[0] * width - inverse[2] / 2, window) / nearness
    v = view.dot(inverse[1] * height - inverse[2] / 2, window) / nearness
    colour = _sample(picture, u, v, cv2.BORDER_REPLICATE)
    seen &= (u >= -0.5) & (u <= width - 0.5) & (v >= -0.5) & (v <= height - 0.5)
    seen &= colour[..., 3] >= _OPAQUE
    mask = seen.view(np.uint8)
    cv2.copyTo(colour, mask, view.colour[window])
    cv2.copyTo(nearness, mask, view.nearness[window])
    np.copyto(view.label[window], label, where=seen, casting="unsafe")


def _halvings(panel: Panel, frame: Doubles, focal: float) -> list[int]:
    """Count how often the picture can be halved along each edge before its pixels show."""
    across, down, corner = frame.tolist()
    x, y, z = (c + (a + d) / 2 for a, d, c in zip(across, down, corner, strict=True))
    z = max(z, 1.0)
    lengths = [
        np.hypot(e[0] - e[2] * x / z, e[1] - e[2] * y / z) * focal / z for e in (across, down)
    ]
    return [
        max(int(pixels / (length + 1)).bit_length() - 1, 0)
        for pixels, length in zip(panel.picture.shape[1::-1], lengths, strict=True)
    ]


def _sample(picture: Bytes, u: Floats, v: Floats, border: int = cv2.BORDER_REFLECT) -> Bytes:
    return np.asarray(cv2.remap(picture, u, v, cv2.INTER_LINEAR, borderMode=border), np.uint8)


def _develop(view: _View, street: Street) -> Bytes:
    """Add the haze of distance, the colour of the light and the softness of a lens."""
    haze = np.empty_like(view.colour)
    cv2.rectangle(haze, (0, 0), haze.shape[1::-1], _HAZE, cv2.FILLED)
    hazy = cv2.blendLinear(view.colour, haze, view.nearness * _HAZE_DISTANCE, np.ones_like(view.x))
    rgb = cv2.transform(cv2.cvtColor(hazy, cv2.COLOR_RGBA2RGB), np.diag(street.daylight) / 245)
    return np.asarray(cv2.GaussianBlur(rgb, (3, 3), 0.6), np.uint8)
