"""What is evaluated: labelled datasets, or recordings in which some frames may have labels."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from confseg_ros.errors import ConfsegError
from confseg_ros.io.background import read_ahead
from confseg_ros.io.dataset import Sample, is_dataset, open_dataset
from confseg_ros.io.frames import Findings, Frame
from confseg_ros.io.mapping import describe
from confseg_ros.io.sources import Source, open_source
from confseg_ros.io.sparse import labelled_frames

DESIGN_FRAMES = 24


@dataclass(frozen=True)
class Footage:
    """Frames to be read once.

    Attributes:
        paths: The inputs.
        frames: In order. A dataset's are still on disk, so that workers share the decoding.
        count: How many there should be.
        design: A few at random, whose scores space the alpha sweep's candidate thresholds.
        labels: Where the labels came from, or None without labels.
        findings: What went wrong in reading; complete once `frames` is used up.
    """

    paths: tuple[Path, ...]
    frames: Iterable[Frame | Sample]
    count: int
    design: Iterable[Frame | Sample]
    labels: str | None
    findings: Findings = field(default_factory=Findings)


def open_footage(
    paths: Sequence[Path],
    classes: Sequence[str],
    *,
    mapping: str | None = None,
    topic: str | None = None,
    encoding: str | None = None,
    label_folder: Path | None = None,
    label_topic: str | None = None,
    skip: Sequence[Path] = (),
) -> Footage:
    """Open datasets, or else bags, videos and pictures with labels from a folder or a topic."""
    sparse = bool(label_folder or label_topic)
    if not sparse and any(map(is_dataset, paths)):
        dataset = open_dataset(paths, classes, mapping=mapping)
        samples = dataset.samples
        design = random.Random(0).sample(samples, min(DESIGN_FRAMES, len(samples)))  # noqa: S311
        return Footage(tuple(paths), samples, len(samples), design, dataset.labels)
    if mapping and not sparse:
        raise ConfsegError(
            f"--mapping says what labels mean, and {paths[0]} has none. Give a dataset "
            "(images/ with labels/), --labels or --label-topic."
        )
    skip = [*skip, label_folder] if label_folder else skip
    source = open_source(paths, topic=topic, encoding=encoding, label_topic=label_topic, skip=skip)
    frames = read_ahead(labelled_frames(source, classes, folder=label_folder, mapping=mapping))
    if not sparse:
        return Footage(tuple(paths), frames, source.count, (), None, source.findings)
    drawn = Source(source.recordings, Findings()).draw(DESIGN_FRAMES, seed=0)
    labels = describe(label_folder or paths[0], mapping).labels
    return Footage(tuple(paths), frames, source.count, drawn, labels, source.findings)


def load(item: Frame | Sample) -> Frame:
    """Read a dataset's sample from disk; a recording's frame is here already."""
    if isinstance(item, Frame):
        return item
    rgb, label = item.read()
    return Frame(item.name, item.ride, 0, rgb, label=label)
