"""The ground and the sky, each as one picture that repeats."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from confseg_ros.arrays import Bytes, Size
from confseg_ros.scenes.panels import OBJECT, Colour, Point, Thing, pick, shade

LENGTH, WIDTH = 120.0, 32.0
"""The metres of ground that one picture covers; y = 0 runs along its middle."""

_ALONG, _ACROSS = 10, 24
_ASPHALT = ((92, 94, 100), (112, 112, 114), (74, 76, 82), (124, 120, 116))
_PAVING = ((172, 166, 156), (150, 150, 150), (168, 140, 122), (186, 180, 166))
_GRASS = ((88, 124, 60), (110, 132, 66), (72, 106, 56))
_SKIES = ((88, 146, 222), (112, 164, 226), (72, 128, 210), (176, 186, 200))


def ground(
    rng: np.random.Generator, road: Point, path: Point, things: Sequence[Thing], sun: Point
) -> Bytes:
    """Paint grass, pavements, the road and the shadows, which fall `sun` far for a metre up."""
    size = (round(WIDTH * _ACROSS), round(LENGTH * _ALONG))
    picture = np.empty((size[1], size[0], 4), np.uint8)

    def paint(x: Point, y: Point, colour: Colour) -> None:
        right, far = _at(x[1], y[1])
        cv2.rectangle(picture, _at(x[0], y[0]), (right - 1, far - 1), (*colour, 255), cv2.FILLED)

    whole, asphalt, paving = (0.0, LENGTH), pick(rng, _ASPHALT), pick(rng, _PAVING)
    paint(whole, (-WIDTH / 2, WIDTH / 2), pick(rng, _GRASS))
    paint(whole, path, paving)
    for joint in np.arange(0, LENGTH, 1.2):
        paint((joint, joint + 0.1), path, shade(paving, 0.92))
    for joint in np.arange(path[0] + 0.5, path[1] - 0.1, 0.75):
        paint(whole, (joint, joint + 0.04), shade(paving, 0.88))
    paint(whole, (road[0] - 0.25, road[1] + 0.25), (196, 194, 188))
    paint(whole, (road[0] - 0.08, road[1] + 0.08), shade(asphalt, 0.6))
    paint(whole, road, asphalt)
    for x, y, long, wide in rng.uniform((0, road[0], 1, 0.4), (LENGTH, road[1] - 2, 6, 2), (9, 4)):
        paint((x, x + long), (y, y + wide), shade(asphalt, rng.uniform(0.88, 1.08)))
    if rng.random() < 0.3:
        paint(whole, (-0.9, 0.9), pick(rng, ((146, 88, 80), (84, 122, 98))))
    if rng.random() < 0.85:
        white, crossing = shade((232, 230, 222), rng.uniform(0.8, 1)), rng.uniform(10, LENGTH - 10)
        for dash in np.arange(0, LENGTH, 6.0):
            paint((dash, dash + 2.5), (1.7, 1.83), white)
        paint(whole, (-1.42, -1.3), white if rng.random() < 0.7 else (218, 184, 70))
        paint((crossing - 1, crossing + 4), road, asphalt)
        for stripe in np.arange(road[0] + 0.3, road[1] - 0.5, 1.0):
            paint((crossing, crossing + 3), (stripe, stripe + 0.5), white)

    light = cv2.addWeighted(_shadows(things, sun, size), 0.86, _mottle(rng, (24, 90), size), 0.1, 0)
    light = cv2.addWeighted(light, 1, np.tile(_mottle(rng, (96, 120), (96, 120)), (10, 8)), 0.07, 0)
    lit = cv2.multiply(picture, cv2.cvtColor(light, cv2.COLOR_GRAY2RGBA), scale=1 / 240)
    return np.asarray(lit, np.uint8)


def _shadows(things: Sequence[Thing], sun: Point, size: Size) -> Bytes:
    light = np.full(size[::-1], 255, np.uint8)
    for thing in sorted(things, key=lambda thing: thing.label == OBJECT):
        foot = [(x, y) for x in (thing.x[0] - 0.1, thing.x[1] + 0.1) for y in thing.y]
        top = [(x + sun[0] * thing.height, y + sun[1] * thing.height) for x, y in foot]
        outline = cv2.convexHull(np.array([_at(*point) for point in foot + top], np.int32))
        cv2.fillConvexPoly(light, outline, (160 if thing.label == OBJECT else 182,))
    return np.asarray(cv2.blur(light, (5, 3)), np.uint8)


def sky(rng: np.random.Generator) -> Bytes:
    """Paint clouds on blue."""
    size = (256, 256)
    cloud = sum(_mottle(rng, (cells, cells), size) / (32 * cells) for cells in (8, 16, 32, 64))
    cover = np.clip((cloud - rng.uniform(0.7, 1.2)) * 2.2, 0, 1) * 255
    blue = (*pick(rng, _SKIES), 255)
    ramp = np.linspace(blue, (246, 246, 248, 255), 256).astype(np.uint8)
    return np.asarray(ramp[cover.astype(np.uint8)])


def _mottle(rng: np.random.Generator, cells: Size, size: Size) -> Bytes:
    noise = rng.integers(0, 256, cells[::-1], np.uint8)
    return np.asarray(cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC), np.uint8)


def _at(x: float, y: float) -> tuple[int, int]:
    return round((y + WIDTH / 2) * _ACROSS), round(x * _ALONG)
