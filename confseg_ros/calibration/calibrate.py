"""A whole calibration: design, count, decide, and make out the certificate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from confseg_ros.arrays import Doubles
from confseg_ros.calibration.decision import Decision, decide_by_paper, decide_certified
from confseg_ros.calibration.ladder import RUNGS, Ladder, Sketch, build_ladder, sketch
from confseg_ros.calibration.paper import FINE_RUNGS
from confseg_ros.calibration.rides import FEWEST_RIDES, ride_numbers
from confseg_ros.calibration.settings import RIDE, Settings
from confseg_ros.calibration.split import DESIGN_FRAMES, design_units, split_units
from confseg_ros.calibration.tally import Footage, tally
from confseg_ros.calibration.temperature import fit_temperature
from confseg_ros.errors import ConfsegError
from confseg_ros.io.dataset import Dataset, Sample
from confseg_ros.io.pictures import read_picture
from confseg_ros.navigation.drift import fit_reference
from confseg_ros.parallel.pool import Pool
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


@dataclass(frozen=True)
class Calibration:
    """The result.

    Attributes:
        thresholds: Sealed with `certificate`.
        certificate: What was established.
        decisions: One for each class.
        footage: What was noted of the frames.
        familiar: How many rides hold both counted frames and some that the model was trained on.
        tested: How many units the figures come from.
        witness: The witness file's contents; empty if no device could ever be certified.
    """

    thresholds: Thresholds
    certificate: Certificate
    decisions: Sequence[Decision]
    footage: Footage
    familiar: int
    tested: int
    witness: bytes


def calibrate(pools: Sequence[Pool], dataset: Dataset, settings: Settings) -> Calibration:
    """Choose thresholds that hold on each pool's back end; the first is the one reported on."""
    samples, segmenter = dataset.samples, pools[0].segmenter
    names = [sample.ride for sample in samples]
    rides, by_ride = ride_numbers(names), settings.unit == RIDE
    units = rides if by_ride else np.arange(len(samples))
    random = np.random.default_rng(_SEED)
    order = random.permutation(int(units.max()) + 1)
    design = design_units(order, by_ride=by_ride)
    design_frames = random.permutation(np.flatnonzero(np.isin(units, design)))
    design_samples = [samples[index] for index in design_frames[: max(len(design), DESIGN_FRAMES)]]
    ladder, temperature = prepare(pools, design_samples, settings)

    if settings.method == PAPER:
        total, footage = tally(pools[0], samples, np.zeros_like(units), ladder, ())
        decisions = decide_by_paper(total, ladder, settings)
        usable = tested = footage.kept
    else:
        counted = [tally(pool, samples, units, ladder, settings.obstacle_ids) for pool in pools]
        tallies, footage = [each for each, _ in counted], counted[0][1]
        usable = _usable(footage, units)
        split = split_units(order, units[usable], [names[i] for i in usable], by_ride=by_ride)
        tested = usable[np.isin(units[usable], split.tested)]
        decisions = [
            decide_certified(tallies, split, settings, c) for c in range(ladder.class_count)
        ]
    # The model has learnt from a familiar ride, which therefore says nothing of new ones.
    familiar, tested_rides = set(rides[footage.trained_on]), set(rides[tested])
    other_rides = len(tested_rides) >= FEWEST_RIDES and not familiar & tested_rides

    levels = np.array([decision.levels for decision in decisions]).T.ravel().tolist()
    segmenter.thresholds = ladder.thresholds(levels, settings.classes, temperature)
    witness = b""
    if settings.method == CERTIFIED and settings.footage == OWN_FOOTAGE and any(levels):
        frames = (sample.read() for sample in design_samples[: agreement.FRAMES])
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
        frames=len(usable),
        rides=len(set(rides[usable])),
        other_rides=settings.method == CERTIFIED and other_rides,
        footage=settings.footage,
        labels=dataset.labels,
        ignored=round(footage.ignored, 4),
        witness=agreement.witness_digest(witness) if witness else "",
        outcomes=_outcomes(decisions, settings),
        drift=_drift_reference(footage.statistics, rides[footage.kept]),
    )
    thresholds = segmenter.thresholds.certified_by(certificate)
    shared = len(familiar & set(rides[footage.kept]))
    return Calibration(
        thresholds, certificate, decisions, footage, shared, len(set(units[tested])), witness
    )


def prepare(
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


def _usable(footage: Footage, units: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the counted frames of the units that the model has seen no part of."""
    usable = footage.kept[~np.isin(units[footage.kept], units[footage.trained_on])]
    if not len(usable):
        raise ConfsegError(
            "The model was trained on part of every one of these rides, so they say nothing of "
            "new ones. Calibrate on rides that were held back from training, or use --unit frame."
        )
    return np.asarray(usable)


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


def _drift_reference(
    statistics: Doubles, rides: NDArray[np.int64]
) -> tuple[tuple[str, Value], ...]:
    by_ride = statistics[np.argsort(rides, kind="stable")]
    reference = fit_reference(np.split(by_ride, np.bincount(rides).cumsum()[:-1]))
    parameters = reference.to_parameters() if reference else {}
    return tuple((k, tuple(v) if isinstance(v, list) else v) for k, v in sorted(parameters.items()))
