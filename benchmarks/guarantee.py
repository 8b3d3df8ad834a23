"""The guarantee on real frames, with the starter: python -m benchmarks.guarantee DATA.

It prints both methods repeated on CamVid's val and test frames, the risk on footage unlike the
calibration frames, and what each of Table 9's options does for coverage.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.repeats import Population, certified_levels, repeat, row
from benchmarks.starter_data import FIRST_LUMS_HELD_BACK
from confseg_ros import Segmenter
from confseg_ros.arrays import CLASSES
from confseg_ros.calibration.calibrate import calibrate, prepare
from confseg_ros.calibration.counts import ACCEPTED, EVERYTHING, Counts
from confseg_ros.calibration.rides import ride_numbers
from confseg_ros.calibration.settings import MAX_MISS, Settings
from confseg_ros.calibration.tally import tally
from confseg_ros.io.dataset import Dataset, Sample, open_dataset
from confseg_ros.parallel.pool import Pool
from confseg_ros.runtime.certificate import PAPER
from confseg_ros.runtime.confusion import confusion
from confseg_ros.runtime.refinement import Refinement

SETTINGS = Settings(
    CLASSES, (0.02, 0.05, 0.02), max_miss=MAX_MISS, drivable=("path",), obstacles=("object",)
)
OPTIONS = {
    "none": {},
    "--fit-temperature": {"fit_temperature": True},
    "--median": {"refinement": Refinement(median=True)},
    "--bins": {"refinement": Refinement(bins=True)},
    "--opening 3 --min-area 25": {"refinement": Refinement(opening=3, min_area=25)},
    "--label-cap 1": {"refinement": Refinement(label_cap=1)},
}


def open_camvid(data: Path) -> Dataset:
    """Open the frames that the starter is calibrated on."""
    return open_dataset([data / "camvid/val", data / "camvid/test"], CLASSES, mapping="camvid")


def rates(table: Counts) -> list[float]:
    """Give each class's risk, and then the miss rate, from the published masks' `confusion`."""
    risks = 1 - table.diagonal()[:-1] / table[:-1, :-1].sum(axis=0)
    return [*risks, table[1, 0] / table[1].sum()]


def counted(pool: Pool, samples: Sequence[Sample], settings: Settings) -> Population:
    """Count every frame at every level."""
    ladder, _ = prepare([pool], samples[::7], settings)
    counts, _ = tally(pool, samples, np.arange(len(samples)), ladder, settings.obstacle_ids)
    return counts, ride_numbers([sample.ride for sample in samples])


def compare_methods(pool: Pool, samples: Sequence[Sample]) -> None:
    """Take the frames as the population, and draw as many again and again, with replacement."""
    known = counted(pool, samples, replace(SETTINGS, method=PAPER))
    for class_id, alpha in [(0, 0.01), (0, 0.02), (1, 0.02), (1, 0.05), (2, 0.01), (2, 0.02)]:
        settings = replace(SETTINGS, alphas=(alpha,) * len(CLASSES))
        comparison = repeat(known, settings, class_id, frames=len(samples))
        missing = [f"{record.missing:.1%}" for record in comparison[0].values()]
        print(row(f"{CLASSES[class_id]}, {alpha}", comparison), *missing * (class_id == 0))


def deploy(title: str, segment: Segmenter, samples: Sequence[Sample]) -> None:
    """Print each class's risk, the miss rate and the rejected share of the published masks."""
    frames = (sample.read() for sample in samples)
    table = sum(confusion(truth, segment(rgb).label, len(CLASSES)) for rgb, truth in frames)
    cells = [f"{rate:.1%}" for rate in (*rates(table), table[:, -1].sum() / table.sum())]
    print(f"| {title}, {len(samples)} frames | {' | '.join(cells)} |")


def compare_footage(pool: Pool, camvid: Dataset, data: Path) -> None:
    """Calibrate on CamVid, and deploy there and on a campus in another country."""
    pool.segmenter.thresholds = calibrate([pool], camvid, SETTINGS).thresholds
    lums = open_dataset(data / "lums/plain", CLASSES, mapping="lums").samples
    unseen = [s for s in lums if int(s.image.stem.partition("_")[0]) >= FIRST_LUMS_HELD_BACK]
    deploy("CamVid", pool.segmenter, camvid.samples)
    deploy("LUMS", pool.segmenter, unseen)


def compare_options(pool: Pool, samples: Sequence[Sample]) -> None:
    """Print each class's certified coverage, averaged over 200 draws."""
    for title, option in OPTIONS.items():
        settings, random = replace(SETTINGS, **option), np.random.default_rng(0)
        known, cells = counted(pool, samples, settings), []
        for class_id in range(len(CLASSES)):
            bins = known[0].counts[:, class_id :: len(CLASSES), :, ACCEPTED].sum(axis=0)
            draws = np.sort(random.integers(len(samples), size=(200, len(samples))))
            levels = [certified_levels(known, picks, settings, class_id, random) for picks in draws]
            accepted = bins[np.arange(len(bins)), np.array(levels)].sum(axis=1)
            coverage = accepted / bins[:, EVERYTHING].sum()
            cells.append(f"{coverage.mean():.3f} ± {coverage.std() / len(draws) ** 0.5:.3f}")
        print(f"| {title} | {' | '.join(cells)} | T = {pool.segmenter.thresholds.temperature}")


def main(data: Path) -> None:
    """Print the three tables."""
    camvid, pool = open_camvid(data), Pool(Segmenter(backend="cpu", probabilities=True))
    print(pool.segmenter.backend.identity)
    compare_methods(pool, camvid.samples)
    compare_footage(pool, camvid, data)
    compare_options(pool, camvid.samples)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
