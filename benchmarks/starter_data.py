"""Gather the starter's training data: `python -m benchmarks.starter_data DATA OUT`.

DATA holds camvid/train, lums/plain, coco and video/highway.mp4. OUT gets one dataset for each, one
of generated streets, and `lums-held-back`, on which the starter never trains.
"""

import json
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from confseg_ros.arrays import CLASSES, IGNORED, Bytes
from confseg_ros.io.dataset import open_dataset, write_description, write_sample
from confseg_ros.io.sources import open_source
from confseg_ros.scenes.ride import random_views

LAST_LUMS_TRAINED, FIRST_LUMS_HELD_BACK = 339, 350
STREET_SEEDS = range(1000, 1060)

Frames = Iterator[tuple[str, str, Bytes, Bytes]]
"""Each frame's dataset, "ride/name", image and label."""


def streets(data: Path) -> Frames:
    """Yield CamVid's training split, and LUMS's one ride cut in two."""
    for sample in open_dataset(data / "camvid/train", CLASSES, mapping="camvid").samples:
        yield "camvid", sample.name, *sample.read()
    for sample in open_dataset(data / "lums/plain", CLASSES, mapping="lums").samples:
        number = int(sample.image.stem.partition("_")[0])
        if number <= LAST_LUMS_TRAINED:
            yield "lums", sample.name, *sample.read()
        elif number >= FIRST_LUMS_HELD_BACK:
            yield "lums-held-back", sample.name, *sample.read()


def photos(data: Path) -> Frames:
    """Yield the COCO photos whose licence allows derivatives."""
    coco = json.loads((data / "coco/instances.json").read_text())
    no_derivatives = {one["id"] for one in coco["licenses"] if "NoDerivs" in one["name"]}
    allowed = {one["file_name"] for one in coco["images"] if one["license"] not in no_derivatives}
    for sample in open_dataset(data / "coco", CLASSES).samples:
        if sample.image.name in allowed:
            yield "coco", f"photos/{sample.name}", *map(landscape, sample.read())


def landscape(picture: Bytes) -> Bytes:
    """Mirror a photo outwards until it is 4:3, so that the network's input does not distort it."""
    margin = max(0, picture.shape[0] * 4 // 3 - picture.shape[1]) // 2
    return cv2.copyMakeBorder(picture, 0, 0, margin, margin, cv2.BORDER_REFLECT)


def highway(data: Path) -> Frames:
    """Yield a few frames with no labels, for the teacher to fill."""
    for frame in islice(open_source(data / "video/highway.mp4"), 0, None, 15):
        unlabelled = np.full(frame.rgb.shape[:2], IGNORED, np.uint8)
        yield "highway", f"highway/{frame.name}", frame.rgb, unlabelled


def generated() -> Frames:
    """Yield two views of each generated street."""
    for seed in STREET_SEEDS:
        for number, view in enumerate(islice(random_views(seed, (640, 360)), 2)):
            yield "generated", f"street{seed}/{number}", *view


if __name__ == "__main__":
    data, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True)
    for frames in (streets(data), photos(data), highway(data), generated()):
        for dataset, name, rgb, label in frames:
            write_sample(out / dataset, name.partition("/")[0], name, rgb, label)
    write_description(out / "generated", labels="generated")
