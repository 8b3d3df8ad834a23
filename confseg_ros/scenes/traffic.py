"""Cars and people: the things that are labelled `object`."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from confseg_ros.scenes.panels import OBJECT, Canvas, Colour, Panel, Thing, pick, shade

_PAINT = (
    *((178, 36, 40), (36, 72, 148), (226, 228, 230), (40, 43, 50), (156, 162, 170)),
    *((32, 98, 84), (222, 170, 48), (96, 140, 182), (92, 96, 104), (198, 96, 42)),
)
_TROUSERS = ((38, 48, 76), (34, 34, 38), (74, 98, 136), (134, 118, 92), (82, 82, 88))
_SKIN = ((236, 194, 164), (200, 150, 112), (142, 98, 68), (94, 64, 46))
_HAIR = ((30, 26, 24), (84, 56, 36), (184, 150, 90), (170, 170, 170))
_GLASS, _GLINT, _RUBBER = (38, 52, 66), (78, 100, 120), (20, 20, 23)


def car(rng: np.random.Generator, x: float, y: float, *, oncoming: bool = False) -> Thing:
    """Make a car whose near end is at `x` and whose middle is at `y`."""
    paint = pick(rng, _PAINT)
    length, width = rng.uniform(3.9, 4.7), rng.uniform(1.68, 1.88)
    roof = rng.uniform(1.38, 1.75)
    waist = 0.62 * roof
    boot, bonnet = (1.05, rng.uniform(0.05, 0.6)) if oncoming else (rng.uniform(0.05, 0.6), 1.05)
    profile = [
        *((0, 0), (0, waist - 0.08), (boot, waist), (boot + 0.55, roof)),
        *((length - bonnet - 0.6, roof), (length - bonnet, waist), (length, waist - 0.14)),
    ]

    side = Canvas(length, roof, 40, paint)
    side.shape([*profile, (length, 0)], shade(paint, 0.82))
    side.box(0, waist - 0.22, length, 0.04, paint)
    top, front = roof - 0.09, length - bonnet
    side.shape(
        [(boot + 0.2, waist), (boot + 0.62, top), (front - 0.66, top), (front - 0.2, waist)], _GLASS
    )
    side.box((boot + front) / 2, 0.3, 0.05, roof - 0.35, shade(paint, 0.6))
    side.box(0, 0, length, 0.22, _RUBBER)
    for axle in (0.8, length - 0.8):
        side.disc(axle, 0.33, 0.38, _RUBBER)
        side.disc(axle, 0.32, 0.2, (150, 154, 160))
        side.disc(axle, 0.32, 0.06, (70, 72, 76))

    window = Canvas(width, 0.6, 50, paint).fill(paint)
    window.shape([(0.1, 0.06), (0.2, 0.53), (width - 0.2, 0.53), (width - 0.1, 0.06)], _GLASS)
    window.shape([(0.45, 0.08), (0.7, 0.51), (1.0, 0.51), (0.75, 0.08)], _GLINT)
    metal = Canvas(1, 1, 1, paint).fill(shade(paint, 1.12))
    skins = (_car_end(width, waist - 0.08, paint, oncoming=oncoming), metal, window, metal)
    panels = [side.along_street(x, y + offset) for offset in (-width / 2, width / 2)]
    panels += [
        Panel(skin.picture, (x + x1, y + width / 2, z1), (0, -width, 0), (x0 - x1, 0, z0 - z1))
        for skin, ((x0, z0), (x1, z1)) in zip(skins, pairwise(profile), strict=False)
    ]
    return Thing(OBJECT, (x, x + length), (y - width / 2, y + width / 2), roof, tuple(panels))


def _car_end(width: float, height: float, paint: Colour, *, oncoming: bool) -> Canvas:
    end = Canvas(width, height, 60, paint).fill(shade(paint, 0.95))
    end.box(0, 0.22, width, 0.22, shade(paint, 0.7))
    end.box(0, 0, width, 0.26, (32, 32, 36))
    for left in (0.03, width - 0.27):
        end.box(left, 0, 0.24, 0.26, _RUBBER)
    for left in (0.05, width - 0.41):
        end.box(left, height - 0.2, 0.36, 0.13, (240, 238, 220) if oncoming else (196, 26, 30))
    if oncoming:
        end.box(0.5, height - 0.24, width - 1.0, 0.16, _RUBBER)
    end.box(width / 2 - 0.26, 0.36, 0.52, 0.11, (232, 230, 214))
    end.box(width / 2 - 0.2, 0.4, 0.4, 0.03, (90, 90, 90))
    return end


def person(rng: np.random.Generator, x: float, y: float) -> Thing:
    """Make someone who stands at (x, y)."""
    coat, trousers, skin = pick(rng, _PAINT), pick(rng, _TROUSERS), pick(rng, _SKIN)
    figure = Canvas(0.8, 1.8, 70, coat)
    stride = rng.uniform(0.07, 0.15)
    for side, light in ((-1, 1.0), (1, 0.8)):
        foot, hand = 0.4 + side * stride, (0.4 + side * rng.uniform(0.24, 0.32), 0.86)
        figure.line((0.4 + side * 0.08, 0.9), (foot, 0.1), 0.15, shade(trousers, light))
        figure.line((foot - 0.02, 0.03), (foot + 0.02, 0.03), 0.11, _RUBBER)
        figure.disc(hand[0], hand[1] - 0.07, 0.045, skin)
        figure.line((0.4 + side * 0.19, 1.41), hand, 0.1, shade(coat, 0.85 * light))
    hem = rng.uniform(0.68, 0.92)
    figure.line((0.4, 1.45), (0.4, 1.6), 0.08, shade(skin, 0.85))
    figure.shape([(0.22, hem), (0.21, 1.44), (0.4, 1.51), (0.59, 1.44), (0.58, hem)], coat)
    figure.shape([(0.48, hem), (0.51, 1.46), (0.59, 1.44), (0.58, hem)], shade(coat, 0.85))
    figure.disc(0.4, 1.68, 0.11, pick(rng, _HAIR))
    if rng.random() < 0.6:
        figure.disc(0.4, 1.63, 0.088, skin)
    size = rng.uniform(0.8, 1.05)
    figure.width, figure.height = 0.8 * size, 1.8 * size
    half = (stride + 0.07) * size
    return Thing(OBJECT, (x, x), (y - half, y + half), figure.height, (figure.across_street(x, y),))
