"""Buildings, trees and poles: the things that are labelled `background`."""

from __future__ import annotations

import math

import numpy as np

from confseg_ros.scenes.panels import BACKGROUND, Canvas, Colour, Point, Thing, pick, shade

_WALLS = (
    *((176, 98, 76), (222, 204, 170), (200, 196, 188), (146, 84, 68), (230, 196, 132)),
    *((164, 182, 190), (226, 220, 206), (206, 148, 118), (150, 146, 140)),
)
_SHOPS = ((34, 76, 64), (124, 38, 42), (36, 54, 92), (52, 50, 52), (196, 150, 62))
_LEAVES = ((74, 118, 52), (58, 100, 54), (104, 136, 56), (82, 124, 66), (168, 132, 52))
_METAL = ((58, 64, 68), (122, 128, 132), (36, 50, 46))
_STOREY = 3.1


def building(rng: np.random.Generator, x: Point, y: float, light: float) -> Thing:
    """Make a house whose front runs along `x` at `y`, under that much light."""
    wall, storeys, depth = pick(rng, _WALLS), int(rng.integers(2, 6)), math.copysign(9, y)
    front = _facade(rng, x[1] - x[0], storeys, wall, light).along_street(x[0], y)
    gable = _facade(rng, abs(depth), storeys, wall, 0.86).across_street(x[0], y + depth / 2)
    span = (min(y, y + depth), max(y, y + depth))
    return Thing(BACKGROUND, x, span, storeys * _STOREY, (front, gable))


def _facade(
    rng: np.random.Generator, width: float, storeys: int, wall: Colour, light: float
) -> Canvas:
    wall, trim = shade(wall, light), shade((236, 232, 222), light)
    face = Canvas(width, storeys * _STOREY + 0.6, 14, wall).fill(wall)
    face.box(0, 0, width, 0.45, shade(wall, 0.66))
    face.box(0, face.height - 0.55, width, 0.15, shade(wall, 0.6))
    face.box(0, face.height - 0.4, width, 0.4, trim)
    face.box(0, _STOREY, width, 0.12, trim)
    bays = max(int(width / rng.uniform(2.2, 3.0)), 1)
    bay, tall = width / bays, rng.uniform(1.3, 1.8)
    for storey, column in np.ndindex(storeys, bays):
        left, sill = (column + 0.5) * bay - 0.55, storey * _STOREY + 0.95
        face.box(left - 0.1, sill - 0.14, 1.3, tall + 0.26, trim)
        face.box(left, sill, 1.1, tall, shade((58, 76, 96), 0.6 + 0.9 * rng.random()))
        face.box(left, sill + 0.62 * tall, 1.1, 0.02, trim)
    paint = shade(pick(rng, _SHOPS), light)
    if rng.random() < 0.5:
        face.box(0.3, 0, width - 0.6, 3.0, paint)
        for column in range(bays):
            face.box(column * bay + 0.45, 0.5, bay - 0.9, 1.8, shade((84, 104, 116), light))
        face.box(0.3 * width, 2.6, 0.4 * width, 0.16, trim)
    else:
        face.box((rng.integers(bays) + 0.5) * bay - 0.58, 0, 1.16, 2.5, paint)
    return face


def tree(rng: np.random.Generator, x: float, y: float) -> Thing:
    """Make a tree whose trunk stands at (x, y)."""
    leaves, bark = pick(rng, _LEAVES), (76, 60, 46)
    radius, fork = rng.uniform(1.4, 2.3), rng.uniform(2.3, 3.0)
    middle, crown = radius + 0.4, fork + radius
    picture = Canvas(2 * middle, crown + middle, 28, shade(leaves, 0.7))
    picture.box(middle - 0.14, 0, 0.28, crown, bark)
    picture.box(middle + 0.05, 0, 0.09, crown, shade(bark, 0.7))
    for side in (-1, 1):
        picture.line((middle, fork - 0.4), (middle + side * radius / 2, crown), 0.11, bark)
    picture.disc(middle, crown, 0.8 * radius, shade(leaves, 0.55))
    for turn, out, size, tone in rng.random((130, 4)).tolist():
        right, up = out**0.4 * math.cos(math.tau * turn), out**0.4 * math.sin(math.tau * turn)
        colour = shade(leaves, 0.72 + 0.3 * up - 0.12 * right + 0.36 * tone)
        picture.disc(middle + radius * right, crown + radius * up, 0.1 + 0.26 * size, colour)
    span = (y - 0.14, y + 0.14)
    return Thing(BACKGROUND, (x, x), span, picture.height, (picture.across_street(x, y),))


def pole(
    rng: np.random.Generator, x: float, y: float, *, width: float = 0.1, height: float = 2.6
) -> Thing:
    """Make a bare pole."""
    metal = pick(rng, _METAL)
    post = Canvas(width, height, 40, metal).fill(metal)
    post.box(0.6 * width, 0, width, height, shade(metal, 0.7))
    span = (y - width / 2, y + width / 2)
    return Thing(BACKGROUND, (x, x), span, height, (post.across_street(x, y),))


def lamp_or_sign(rng: np.random.Generator, x: float, y: float) -> Thing:
    """Make a pole that carries a street lamp or a road sign."""
    if rng.random() < 0.6:
        post = pole(rng, x, y, width=0.13, height=5.6)
        head, out = Canvas(2.6, 6.0, 30, _METAL[0]), math.copysign(1, y)
        head.line((1.3, 5.55), (1.3 + 0.8 * out, 5.85), 0.07, _METAL[0])
        head.line((1.3 + 0.7 * out, 5.83), (1.3 + 1.15 * out, 5.83), 0.15, _METAL[1])
    else:
        post, head = pole(rng, x, y, width=0.08), Canvas(0.7, 3.1, 50, _METAL[1])
        head.disc(0.35, 2.75, 0.32, pick(rng, ((196, 36, 40), (32, 84, 170))))
        head.disc(0.35, 2.75, 0.2, (236, 236, 232))
    panels = (*post.panels, head.across_street(x - 0.01, y))
    return Thing(BACKGROUND, post.x, post.y, post.height, panels)
