"""Dividing frames by ride, because neighbouring frames on two sides would flatter the model."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from confseg_ros.arrays import Bytes
from confseg_ros.io.dataset import Dataset, Sample, is_dataset, write_description
from confseg_ros.io.pictures import write_picture

DATASET_ENTRIES = ("images", "labels", "dataset.yaml")


@dataclass(frozen=True)
class Split:
    """A run's frames.

    Attributes:
        train: To learn from.
        validation: To watch the run on, and to scale the temperature on.
        calibration: Kept for `confseg calibrate`.
        rough: To learn from once a teacher has completed their labels.
        origin: Where the labels of the first three came from, as dataset.yaml says it.
    """

    train: Sequence[Sample]
    validation: Sequence[Sample] = ()
    calibration: Sequence[Sample] = ()
    rough: Sequence[Sample] = ()
    origin: str = "checked"


def given_split(paths: Sequence[Path]) -> tuple[list[Path], list[Path]]:
    """Give the training and validation datasets, looking into folders that hold train and val."""
    train, validation = [], []
    for path in paths:
        divided = not is_dataset(path) and is_dataset(path / "train")
        train.append(path / "train" if divided else path)
        if divided:
            validation += [path / name for name in ("val", "validation") if is_dataset(path / name)]
    return train, validation


def split_by_ride(dataset: Dataset, *, validation: float, calibration: float, seed: int) -> Split:
    """Hold out whole rides, up to about the given shares of the frames.

    The longest ride always trains. Calibration is served first, and a side that has a share gets
    at least one ride while there is one.
    """
    samples = dataset.samples
    lengths = Counter(sample.ride for sample in samples)
    free = sorted(lengths, key=lambda ride: (-lengths[ride], ride))[1:]
    random.Random(seed).shuffle(free)  # noqa: S311
    sides: dict[str, str] = {}
    for side, share in (("calibration", calibration), ("validation", validation)):
        taken, wanted = [], share * len(samples)
        for ride in free:
            if lengths[ride] / 2 < wanted:  # Taking it comes closer than leaving it.
                taken.append(ride)
                wanted -= lengths[ride]
        if share and not taken:
            taken = sorted(free, key=lengths.__getitem__)[:1]
        sides |= dict.fromkeys(taken, side)
        free = [ride for ride in free if ride not in sides]
    names = ("train", "validation", "calibration")
    parts = {name: [s for s in samples if sides.get(s.ride, "train") == name] for name in names}
    return Split(**parts, origin=dataset.labels)


def link_dataset(
    root: Path,
    samples: Sequence[Sample],
    label_of: Callable[[Sample], Bytes],
    classes: Sequence[str],
    origin: str,
) -> None:
    """Make a dataset of some frames: links to their images, and labels in the model's ids."""
    for number, sample in enumerate(tqdm(samples, "Labelling", unit="frame", disable=None)):
        # Numbered, because several datasets may use the same names.
        name = Path(sample.ride, f"{number:06d}_{sample.image.stem}")
        link = root / "images" / f"{name}{sample.image.suffix}"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(sample.image)
        write_picture(root / "labels" / f"{name}.png", label_of(sample))
    write_description(root, labels=origin, classes=classes)
