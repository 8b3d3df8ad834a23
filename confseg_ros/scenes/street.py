"""A straight street that repeats every `LENGTH` metres, laid out from a seed."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from confseg_ros.arrays import Bytes
from confseg_ros.scenes.ground import LENGTH, ground, sky
from confseg_ros.scenes.panels import Colour, Point, Thing, pick
from confseg_ros.scenes.roadside import building, lamp_or_sign, tree
from confseg_ros.scenes.traffic import car, person

_DAYLIGHT = ((255, 250, 240), (250, 252, 255), (255, 240, 218), (222, 228, 240))


@dataclass(frozen=True, eq=False)
class Street:
    """A street along x. The lane from y = -1.4 to 1.4 holds only the obstacles asked for.

    Attributes:
        path: The y of the right and left edges of what is drivable: road and pavements.
        things: Whatever stands on the ground.
        ground: The ground seen from above, with x down the rows.
        sky: The clouds seen from below.
        daylight: The colour that white takes.
    """

    path: Point
    things: tuple[Thing, ...]
    ground: Bytes
    sky: Bytes
    daylight: Colour


def random_street(seed: int, *, obstacles: Sequence[Thing] = ()) -> Street:
    """Lay out the street of that seed, with those obstacles added to it."""
    rng = np.random.default_rng(seed)
    road = (-rng.uniform(3.6, 4.0), rng.uniform(4.6, 6.0))
    # Whole pixels of the ground's picture, so that what is seen and what is labelled agree.
    path = (round(2 * road[0] - rng.uniform(4, 6)) / 2, round(2 * road[1] + rng.uniform(4, 6)) / 2)
    sun = (rng.uniform(-0.5, 0.5), rng.uniform(-0.55, 0.55))
    things = [
        *_roadside(rng, road[0], path[0], 0.86 - 0.3 * sun[1]),
        *_roadside(rng, road[1], path[1], 0.86 + 0.3 * sun[1]),
        *(car(rng, x, road[0] + 1.1) for x in _spaced(rng, 5.6, rng.uniform(10, 30))),
        *(car(rng, x, road[1] - 1.5, oncoming=True) for x in _spaced(rng, 9, 45)),
        *(person(rng, x, rng.uniform(1.8, 2.0)) for x in _spaced(rng, 20, 100)),
        *obstacles,
    ]
    return Street(
        path, tuple(things), ground(rng, road, path, things, sun), sky(rng), pick(rng, _DAYLIGHT)
    )


def _roadside(rng: np.random.Generator, kerb: float, edge: float, light: float) -> Iterator[Thing]:
    out = float(np.sign(kerb))
    front, built_up = edge + out * rng.choice([0, 0, 2.5]), rng.choice([0.95, 0.85, 0.3])
    x = 0.0
    while x < LENGTH:
        end = x + rng.uniform(8, 15)
        end = LENGTH if end > LENGTH - 5 else end
        if rng.random() < built_up:
            yield building(rng, (x, end), front, light)
        else:
            yield tree(rng, rng.uniform(x + 1, end - 1), edge + out * rng.uniform(2, 7))
        x = end
    yield from (tree(rng, x, kerb + out * 0.7) for x in _spaced(rng, 11, rng.uniform(20, 60)))
    yield from (lamp_or_sign(rng, x, kerb + out * 0.4) for x in _spaced(rng, 16, 34))
    for x in _spaced(rng, 2, 28):
        yield person(rng, x, kerb + out * rng.uniform(0.8, abs(edge - kerb) - 0.4))


def _spaced(rng: np.random.Generator, least: float, most: float) -> Iterator[float]:
    x = rng.uniform(0, most)
    while x < LENGTH - 5:
        yield x
        x += rng.uniform(least, most)
