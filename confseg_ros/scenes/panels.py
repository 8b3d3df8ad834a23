"""What a scene is built from: flat painted panels, grouped into things."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from confseg_ros.arrays import Bytes, Doubles, Size

PATH, OBJECT, BACKGROUND = 0, 1, 2

Colour = tuple[float, float, float]
Point = tuple[float, float]
Vector = tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Panel:
    """An RGBA picture stretched over a parallelogram, from its top left corner."""

    picture: Bytes
    corner: Vector
    across: Vector
    down: Vector
    _reduced: dict[Size, Bytes] = field(default_factory=dict, repr=False)

    def reduced(self, halvings: Sequence[int]) -> Bytes:
        """Give the picture halved so often across and down, so that it does not shimmer afar."""
        height, width = self.picture.shape[:2]
        size = (max(width >> halvings[0], 1), max(height >> halvings[1], 1))
        if size not in self._reduced:
            picture = cv2.resize(self.picture, size, interpolation=cv2.INTER_AREA)
            self._reduced[size] = np.asarray(picture, np.uint8)
        return self._reduced[size]


@dataclass(frozen=True, eq=False)
class Thing:
    """Something that stands on the ground from `x[0]` to `x[1]` and from `y[0]` to `y[1]`."""

    label: int
    x: Point
    y: Point
    height: float
    panels: tuple[Panel, ...]


class Canvas:
    """A transparent picture that is painted in metres from its bottom left corner."""

    def __init__(self, width: float, height: float, scale: float, colour: Colour) -> None:
        """Give it `scale` pixels a metre; `colour` is what bleeds into the edges of shapes."""
        self.width, self.height, self._scale = width, height, scale
        shape = (max(round(height * scale), 1), max(round(width * scale), 1))
        self.picture: Bytes = np.empty((*shape, 4), np.uint8)
        cv2.rectangle(self.picture, (0, 0), shape[::-1], (*colour, 0), cv2.FILLED)

    def fill(self, colour: Colour) -> Canvas:
        """Paint all of it."""
        self.box(-1, -1, self.width + 2, self.height + 2, colour)
        return self

    def box(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        """Paint a rectangle."""
        corners = self._at(x, y), self._at(x + width, y + height)
        cv2.rectangle(self.picture, *corners, (*colour, 255), cv2.FILLED)

    def disc(self, x: float, y: float, radius: float, colour: Colour) -> None:
        """Paint a circle."""
        pixels = round(radius * self._scale)
        cv2.circle(self.picture, self._at(x, y), pixels, (*colour, 255), cv2.FILLED)

    def line(self, start: Point, end: Point, width: float, colour: Colour) -> None:
        """Paint a stroke with round ends."""
        pixels = max(round(width * self._scale), 1)
        cv2.line(self.picture, self._at(*start), self._at(*end), (*colour, 255), pixels)

    def shape(self, points: Sequence[Point], colour: Colour) -> None:
        """Paint a polygon."""
        outline = np.array([self._at(*point) for point in points], np.int32)
        cv2.fillPoly(self.picture, [outline], (*colour, 255))

    def across_street(self, x: float, y: float) -> Panel:
        """Stand it on the ground, facing the rider, with its middle at (x, y)."""
        corner = (x, y + self.width / 2, self.height)
        return Panel(self.picture, corner, (0, -self.width, 0), (0, 0, -self.height))

    def along_street(self, x: float, y: float) -> Panel:
        """Stand it on the ground, running ahead from (x, y)."""
        return Panel(self.picture, (x, y, self.height), (self.width, 0, 0), (0, 0, -self.height))

    def _at(self, x: float, y: float) -> tuple[int, int]:
        return int(x * self._scale), int((self.height - y) * self._scale)


def shade(colour: Colour, light: float) -> Colour:
    """Give the colour under that much light."""
    return colour[0] * light, colour[1] * light, colour[2] * light


def pick(rng: np.random.Generator, palette: Sequence[Colour]) -> Colour:
    """Draw a colour near one of the palette's."""
    colour: Doubles = np.array(palette[int(rng.integers(len(palette)))]) * rng.uniform(0.88, 1.08)
    red, green, blue = np.clip(colour + rng.uniform(-2, 2, 3), 0, 255).tolist()
    return red, green, blue
