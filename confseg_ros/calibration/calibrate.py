"""A whole calibration: design, count, decide, and make out the certificate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import Doubles
from confseg_ros.calibration.certified import Split
from confseg_ros.calibration.decision import Decision, decide_by_paper, decide_certified
from confseg_ros.calibration.ladder import RUNGS, Ladder, Sketch, build_ladder, sketch
from confseg_ros.calibration.paper import FINE_RUNGS
from confseg_ros.calibration.rides import FEWEST_RIDES, ride_groups, ride_numbers
from confseg_ros.calibration.settings import RIDE, Settings
from confseg_ros.calibration.tally import Footage, tally
from confseg_ros.calibration.temperature import fit_temperature
from confseg_ros.io.dataset import Dataset, Sample
from confseg_ros.io.pictures import read_picture
from confseg_ros.navigation.drift import fit_reference
from confseg_ros.parallel import Pool
from confseg_ros.runtime import agreement
from confseg_ros.runtime.certificate import (
    ABSTAINS,
    CERTIFIED,
    OWN_FOOTAGE,
    PAPER,
    Certificate,
    Outcome,
)
from confseg_ros.runtime.parameter_file import Value
from confseg_ros.runtime.refinement import Refinement
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.runtime.thresholds import Thresholds

# Not an option: trying seeds until a class passes would spend delta again each time.
_SEED = 0
_DESIGN_FRAMES = 50
_DESIGN_RIDES = 5


@dataclass(frozen=True)
class Calibration:
    """The result.

    Attributes:
        thresholds: Sealed with `certificate`.
        certificate: What was established.
        decisions: One for each class.
        footage: What was noted of the frames.
        tested: How many units the figures come from.
        witness: The witness file's contents; empty if no device could ever be certified.
    """

    thresholds: Thresholds
    certificate: Certificate
    decisions: Sequence[Decision]
    footage: Footage
    tested: int
    witness: bytes


def calibrate(pools: Sequence[Pool], dataset: Dataset, settings: Settings) -> Calibration:
    """Choose thresholds that hold on each pool's back end; the first is the one reported on."""
    samples, segmenter = dataset.samples, pools[0].segmenter
    rides = np.array([sample.ride for sample in samples], object)
    random = np.random.default_rng(_SEED)
    by_ride = settings.unit == RIDE
    units = ride_numbers(rides.tolist()) if by_ride else np.arange(len(samples))
    design = design_units(int(units.max()) + 1, random, by_ride=by_ride)
    design_frames = random.permutation(np.flatnonzero(np.isin(units, design)))
    design_samples = [samples[index] for index in design_frames[: max(len(design), _DESIGN_FRAMES)]]
    ladder, temperature = _design(pools, design_samples, settings)

    if settings.method == PAPER:
        total, footage = tally(pools[0], samples, np.zeros_like(units), ladder, ())
        decisions, tested = decide_by_paper(total, ladder, settings), footage.kept
    else:
        counted = [tally(pool, samples, units, ladder, settings.obstacle_ids) for pool in pools]
        tallies, footage = [each for each, _ in counted], counted[0][1]
        tested = footage.kept[~np.isin(units[footage.kept], design)]
        split = split_units(design, units[tested], rides[tested].tolist(), random)
        decisions = [
            decide_certified(tallies, split, settings, c) for c in range(ladder.class_count)
        ]

    levels = np.array([decision.levels for decision in decisions]).T.ravel().tolist()
    segmenter.thresholds = ladder.thresholds(levels, settings.classes, temperature)
    witness = b""
    if settings.method == CERTIFIED and settings.footage == OWN_FOOTAGE and any(levels):
        frames = (read_picture(sample.image) for sample in design_samples[: agreement.FRAMES])
        witness = agreement.make_witness(segmenter, frames)
    sizes = [f"{width}x{height}" for width, height in footage.sizes]
    certificate = Certificate(
        model=segmenter.model.digest,
        method=settings.method,
        unit=settings.unit,
        delta=settings.delta,
        max_miss=settings.max_miss,
        drivable=settings.drivable,
        obstacles=settings.obstacles,
        runtimes=tuple(pool.segmenter.backend.identity for pool in pools),
        image_size=sizes[0] if len(sizes) == 1 else "mixed",
        frames=len(footage.kept),
        rides=len(set(rides[footage.kept])),
        other_rides=settings.method == CERTIFIED and len(set(rides[tested])) >= FEWEST_RIDES,
        footage=settings.footage,
        labels=dataset.labels,
        ignored=round(footage.ignored, 4),
        witness=agreement.witness_digest(witness) if witness else "",
        outcomes=_outcomes(decisions, settings),
        drift=_drift_reference(footage.statistics, rides[footage.kept].tolist()),
    )
    thresholds = segmenter.thresholds.certified_by(certificate)
    tested_units = len(np.unique(units[tested]))
    return Calibration(thresholds, certificate, decisions, footage, tested_units, witness)


def design_units(
    count: int, random: np.random.Generator, *, by_ride: bool = False
) -> NDArray[np.int64]:
    """Draw the units that tune the test and so take no part in it.

    That is a fifth of a small set, and 1% of a very large one, where rare classes then show too.
    """
    usual = _DESIGN_RIDES if by_ride else _DESIGN_FRAMES
    size = max(min(usual, count // 5), min(count // 100, 10 * usual), 1)
    return random.permutation(count)[:size].astype(np.int64)


def split_units(
    design: NDArray[np.int64],
    units: NDArray[np.int64],
    rides: Sequence[str],
    random: np.random.Generator,
) -> Split:
    """Shuffle the tested units, given each tested frame's unit and ride in time order."""
    tested, first_frame = np.unique(units, return_index=True)
    groups = ride_groups([rides[frame] for frame in first_frame])
    order = random.permutation(len(tested))
    return Split(design, tested[order], groups[order])


def _design(
    pools: Sequence[Pool], samples: Sequence[Sample], settings: Settings
) -> tuple[Ladder, float]:
    """Fit the temperature and the ladder, and leave every segmenter ready to count."""
    open_wide = Thresholds.accept_all(settings.classes)
    pools[0].segmenter.thresholds = open_wide
    temperature = fit_temperature(pools[0], samples) if settings.fit_temperature else 1.0
    for pool in pools:
        pool.segmenter.thresholds = replace(open_wide, temperature=temperature)
    sketches = pools[0].map(partial(_sketch, settings.refinement), samples, title="Designing")
    height = FINE_RUNGS if settings.method == PAPER else RUNGS
    ladder = build_ladder(list(sketches), len(settings.classes), settings.refinement, height)
    return ladder, temperature


def _sketch(refinement: Refinement, segmenter: Segmenter, sample: Sample) -> Sketch:
    return sketch(segmenter(read_picture(sample.image)).native, refinement, len(segmenter.classes))


def _outcomes(decisions: Sequence[Decision], settings: Settings) -> tuple[Outcome, ...]:
    status = CERTIFIED if settings.method == CERTIFIED else "uncertified"
    return tuple(
        Outcome(
            alpha,
            status if any(decision.levels) else ABSTAINS,
            round(decision.coverage, 4),
            round(decision.risk, 5),
        )
        for alpha, decision in zip(settings.alphas, decisions, strict=True)
    )


def _drift_reference(statistics: Doubles, rides: Sequence[str]) -> tuple[tuple[str, Value], ...]:
    numbers = ride_numbers(rides)
    by_ride = statistics[np.argsort(numbers, kind="stable")]
    reference = fit_reference(np.split(by_ride, np.bincount(numbers).cumsum()[:-1]))
    parameters = reference.to_parameters() if reference else {}
    return tuple((k, tuple(v) if isinstance(v, list) else v) for k, v in sorted(parameters.items()))
