"""Dividing frames by ride, because neighbouring frames on two sides would flatter the model."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from confseg_ros.arrays import Bytes
from confseg_ros.errors import ConfsegError
from confseg_ros.io.dataset import Dataset, Sample, is_dataset, open_dataset, write_description
from confseg_ros.io.pictures import write_picture

HOLD_OUT = (10.0, 20.0)
"""The percentages of the frames that validate and calibrate, unless the data comes split."""


@dataclass(frozen=True)
class Split:
    """A run's frames.

    Attributes:
        train: To learn from.
        validation: To watch the run on, and to scale the temperature on.
        calibration: Kept for `confseg calibrate`.
        rough: To learn from once a teacher has completed their labels.
        origin: Where the calibration frames' labels came from, as dataset.yaml says it.
    """

    train: Sequence[Sample]
    validation: Sequence[Sample] = ()
    calibration: Sequence[Sample] = ()
    rough: Sequence[Sample] = ()
    origin: str = "checked"


def open_split(
    paths: Sequence[Path],
    classes: Sequence[str],
    *,
    mapping: str | None,
    validation: Sequence[Path],
    rough: Sequence[Path],
    hold_out: Sequence[float] | None,
    seed: int,
) -> Split:
    """Open a run's datasets, and hold out rides for the sides that the user did not give."""
    divided = [path for path in paths if not is_dataset(path) and is_dataset(path / "train")]
    validation = validation or _parts(divided, "val", "validation")
    calibration = _parts(divided, "calibration", "test")
    held = hold_out or ((0, 0) if validation or calibration else HOLD_OUT)
    if not (min(held) >= 0 and sum(held) < 100):
        raise ConfsegError("--hold-out takes two percentages that leave frames to train on.")
    for side, given, share in zip(
        ("validates", "calibrates"), (validation, calibration), held, strict=True
    ):
        if given and share:
            raise ConfsegError(f"{given[0]} {side} already. Give 0 for that side in --hold-out.")

    training = [path / "train" if path in divided else path for path in paths]
    dataset = open_dataset(training, classes, mapping=mapping)
    split = split_by_ride(dataset, validation=held[0] / 100, calibration=held[1] / 100, seed=seed)
    if rough:
        held_out = {sample.ride for sample in (*split.validation, *split.calibration)}
        samples = open_dataset(rough, classes, mapping=mapping).samples
        split = replace(split, rough=[one for one in samples if one.ride not in held_out])
    if validation:
        split = replace(
            split, validation=open_dataset(validation, classes, mapping=mapping).samples
        )
    if calibration:
        dataset = open_dataset(calibration, classes, mapping=mapping)
        split = replace(split, calibration=dataset.samples, origin=dataset.labels)
    return split


def _parts(folders: Sequence[Path], *names: str) -> list[Path]:
    """Give each folder's first dataset of these names."""
    found = ([folder / name for name in names if is_dataset(folder / name)] for folder in folders)
    return [parts[0] for parts in found if parts]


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
        # A COCO file names its own pictures, and so its rides, by any path at all.
        ride = [part for part in sample.ride.split("/") if not part.startswith(".")]
        # Numbered, because several datasets may use the same names.
        name = Path(*ride, f"{number:06d}_{sample.image.stem}")
        link = root / "images" / f"{name}{sample.image.suffix}"
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(sample.image)
        write_picture(root / "labels" / f"{name}.png", label_of(sample))
    write_description(root, labels=origin, classes=classes)
