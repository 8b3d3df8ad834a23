"""The scan's error on true labels: python -m benchmarks.scan_geometry."""

import math
from dataclasses import replace

import numpy as np

from confseg_ros.arrays import Doubles
from confseg_ros.camera import Camera, Tilt
from confseg_ros.navigation.scan import Scanner
from confseg_ros.navigation.stop import Scan
from confseg_ros.scenes.panels import PATH
from confseg_ros.scenes.render import HANDLEBAR, Pose, render
from confseg_ros.scenes.roadside import pole
from confseg_ros.scenes.street import Street, random_street
from confseg_ros.scenes.traffic import car

SIZE, CENTRE = (640, 360), (316.0, 183.0)
LENSES = {
    "plumb bob": Camera(SIZE, (440, 438), CENTRE, (-0.3, 0.09, 0.001, -0.002, 0.0)),
    "rational": Camera(SIZE, (380, 381), CENTRE, (0.6, 0.05, 0.001, 0.002, 0.001, 0.9, 0.15, 0.01)),
    "fisheye": Camera(SIZE, (250, 249), CENTRE, (0.03, -0.01, 0.002, -0.001), fisheye=True),
}
FURTHEST = 10.0


def solid_street(seed: int) -> Street:
    """Keep a street's ground, and put on it only things that fill their footprints."""
    rng = np.random.default_rng(seed)
    things = [car(rng, rng.uniform(4, 10), side * rng.uniform(1, 3)) for side in (-1, 1)]
    things.append(pole(rng, rng.uniform(3, 9), rng.uniform(-1, 1)))
    return replace(random_street(seed), things=tuple(things))


def true_ranges(street: Street, lean: float, bearings: Doubles) -> Doubles:
    """Find on the street's plan the first ground that is off the path, taken or hidden."""
    steps = np.geomspace(0.5, 20, 1000)
    x, y = np.cos(bearings)[:, None] * steps, np.sin(bearings)[:, None] * steps
    eye = 1e-9 - HANDLEBAR.height * math.sin(lean)
    blocked = (y < street.path[0]) | (y > street.path[1])
    for thing in street.things:
        right, left = (thing.y[0] - eye) / (y - eye), (thing.y[1] - eye) / (y - eye)
        enters = np.maximum(thing.x[0] / x, np.minimum(right, left))
        blocked |= enters <= np.minimum(np.minimum(thing.x[1] / x, np.maximum(right, left)), 1)
    return np.where(blocked.any(1), steps[blocked.argmax(1)], np.inf)


def judge(scan: Scan, street: Street, camera: Camera, lean: float) -> tuple[Doubles, Doubles]:
    """Give each beam's relative error, and whether it is within 3% or one pixel's footprint.

    Beams count if their true end is in the image and no further than `FURTHEST`.
    """
    bearings = scan.bearings.astype(float)
    truth = true_ranges(street, lean, bearings)
    reach = np.minimum(truth, 20)
    axes, eye = HANDLEBAR.placed(Tilt(lean))

    def pixel(ranges: Doubles, bearings: Doubles) -> Doubles:
        ground = np.stack([ranges * np.cos(bearings), ranges * np.sin(bearings), 0 * ranges], 1)
        x, y, z = ((ground - eye) @ axes).T
        return np.array(camera.project(x / z, y / z))

    end = pixel(reach, bearings)
    deep = 1e-3 / np.hypot(*(pixel(reach * 1.001, bearings) - end))
    wide = 1e-3 / np.hypot(*(pixel(reach, bearings + 1e-3) - end))
    beside = [truth, *(true_ranges(street, lean, bearings + side * wide) for side in (-1, 1))]
    slack, found = np.maximum(deep, 0.03), np.minimum(scan.ranges, scan.range_max)
    within = (found >= np.min(beside, 0) * (1 - slack)) & (found <= np.max(beside, 0) * (1 + slack))
    inside = (end > 3).all(0) & (np.subtract(camera.size, 4) > end.T).all(1)
    counted = inside & (truth <= FURTHEST) & (np.abs(bearings) < math.radians(75))
    return np.abs(found / truth - 1)[counted], within[counted]


def main() -> None:
    """Print a row for each lens and lean."""
    streets = [solid_street(seed) for seed in range(20)]
    print("lens | lean | beams | within | median error | 95th percentile")
    for name, camera in LENSES.items():
        scanner = Scanner(camera, HANDLEBAR, drivable=(PATH,))
        for degrees in (0, 25, -25):
            tilt, results = Tilt(math.radians(degrees)), []
            for street in streets:
                _, label = render(street, camera, Pose(tilt=tilt))
                results.append(judge(scanner(label, tilt), street, camera, tilt.lean))
            errors, within = np.concatenate(results, axis=1)
            print(
                f"{name} | {degrees} | {len(errors)} | {within.mean():.2%} | "
                f"{np.nanmedian(errors):.1%} | {np.nanquantile(errors, 0.95):.1%}"
            )


if __name__ == "__main__":
    main()
