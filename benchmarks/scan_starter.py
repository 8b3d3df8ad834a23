"""Missed obstacles and false stops with the starter's own masks.

python -m benchmarks.scan_starter DATA [PICTURE]
"""

import math
import sys
from dataclasses import replace
from functools import partial
from itertools import pairwise, product
from pathlib import Path

import cv2
import numpy as np

from confseg_ros.arrays import IGNORED, Bytes
from confseg_ros.camera import UPRIGHT, Camera, Mount, Tilt
from confseg_ros.io.dataset import open_dataset
from confseg_ros.io.drawing import overlay
from confseg_ros.io.pictures import write_picture
from confseg_ros.navigation.scan import Scanner
from confseg_ros.navigation.stop import Scan
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.scenes.panels import BACKGROUND, PATH
from confseg_ros.scenes.render import HANDLEBAR, Pose, render
from confseg_ros.scenes.roadside import pole
from confseg_ros.scenes.street import Street, random_street
from confseg_ros.scenes.traffic import car, person

SEEDS, DISTANCES = range(7000, 7030), (3, 5, 7, 10)
STOP_ZONE, SLOW_ZONE = (3.5, 0.45), (7.0, 0.6)
DASHBOARD = (0.0, 0.94, 1.0, 1.0)
GENERATED = Scanner(Camera.pinhole((640, 360)), HANDLEBAR, drivable=(PATH,))
# CamVid's frames come without a calibration, so this is a guess and its metres are nominal.
camvid_scanner = partial(
    Scanner, Camera.pinhole((480, 360), math.radians(60)), Mount(1.1), masked=DASHBOARD
)
CAMVID = camvid_scanner(drivable=(PATH,))


def beams_in(scan: Scan, far: float, half_width: float, middle: float = 0.0) -> int:
    """Count the beams that end in a strip ahead. The shipped zones act on two."""
    hit = np.isfinite(scan.ranges)
    ends = scan.ranges[hit] * np.exp(1j * scan.bearings[hit])
    return int(((ends.real < far) & (np.abs(ends.imag - middle) < half_width)).sum())


def drawn(rgb: Bytes, label: Bytes, scanner: Scanner, tilt: Tilt = UPRIGHT) -> Bytes:
    """Draw the scan back on the image: red where a beam ends, white where it is free."""
    scan, picture = scanner(label, tilt), overlay(rgb, label)
    seen = ~np.isnan(scan.ranges)
    ends = np.minimum(scan.ranges[seen], scan.range_max) * np.exp(1j * scan.bearings[seen])
    axes, position = scanner.mount.placed(tilt)
    x, y, z = ((np.stack([ends.real, ends.imag, 0 * ends.real], 1) - position) @ axes).T
    pixels = np.rint(scanner.camera.project(x / z, y / z)).astype(int).T.tolist()
    for pixel, free in zip(pixels, np.isinf(scan.ranges[seen]), strict=True):
        cv2.circle(picture, pixel, 2, (255, 255, 255) if free else (255, 30, 30), cv2.FILLED)
    return picture


def on_generated_streets(segment: Segmenter) -> None:
    """Put one obstacle in the lane, or none. It is missed unless marked within 20% beyond it."""
    rng = np.random.default_rng(0)

    def scan_of(street: Street, x: float = 0.0) -> Scan:
        tilt = Tilt(rng.uniform(-0.25, 0.25))
        rgb, _ = render(street, GENERATED.camera, Pose(x, tilt=tilt))
        return GENERATED(segment(rgb).native.label, tilt)

    streets = [random_street(seed) for seed in SEEDS]
    for make, distance in product((car, person, pole), DISTANCES):
        missed = 0
        for street in streets:
            thing = make(rng, distance, middle := rng.uniform(-0.3, 0.3))
            scan = scan_of(replace(street, things=(*street.things, thing)))
            missed += beams_in(scan, 1.2 * distance, 0.3, middle) < 2
        print(f"{make.__name__} at {distance} m: {missed} of {len(streets)} missed")
    clear = [scan_of(street, x) for street, x in product(streets, range(0, 120, 8))]
    for zone in (STOP_ZONE, SLOW_ZONE):
        false = sum(beams_in(scan, *zone) >= 2 for scan in clear)
        print(f"clear lane, zone to {zone[0]} m: set off in {false} of {len(clear)} frames")


def on_camvid(segment: Segmenter, data: Path, picture: Path | None) -> None:
    """Compare the scan of the masks with the scan of the labels, beam by beam."""
    samples = open_dataset(data / "camvid/test", segment.classes, mapping="camvid").samples
    objects = camvid_scanner(drivable=(PATH, BACKGROUND))
    pairs, to_objects, pictures = [], [], []
    for sample in samples:
        rgb, truth = sample.read()
        masks = segment(rgb)
        # Where CamVid has no label the masks stand in, so that it counts neither way.
        truth = np.where(truth == IGNORED, masks.label, truth)
        pairs.append((CAMVID(masks.native.label), CAMVID(truth)))
        to_objects.append(objects(truth).ranges)
        pictures.append(drawn(rgb, masks.label, CAMVID))
    found, true = (np.array([pair[side].ranges for pair in pairs]) for side in (0, 1))
    ends = {"an object": true == to_objects, "the path's edge": true != to_objects}
    for (name, kind), (near, far) in product(ends.items(), pairwise((0, *DISTANCES[1:]))):
        blocked = kind & (true > near) & (true <= far)
        missed = np.count_nonzero(~(found[blocked] <= 1.2 * true[blocked]))
        print(f"CamVid, {name} at {near} to {far} m: {missed} of {blocked.sum()} beams missed")
    for zone in (STOP_ZONE, SLOW_ZONE):
        acts, should = np.array([[beams_in(scan, *zone) >= 2 for scan in p] for p in pairs]).T
        print(
            f"CamVid, zone to {zone[0]} m: set off in {acts[~should].sum()} of {(~should).sum()} "
            f"clear frames and {acts[should].sum()} of {should.sum()} blocked ones"
        )
    if picture:
        chosen = pictures[:: len(pictures) // 12][:12]
        write_picture(picture, np.vstack([np.hstack(chosen[at : at + 3]) for at in (0, 3, 6, 9)]))


if __name__ == "__main__":
    starter = Segmenter()
    print(starter.backend.identity)
    on_generated_streets(starter)
    on_camvid(starter, Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else None)
