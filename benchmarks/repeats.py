"""How often each method breaks its bound, when calibration is repeated on a known population.

python -m benchmarks.repeats
"""

from dataclasses import dataclass, replace

import numpy as np

from confseg_ros.calibration.counts import ACCEPTED, EVERYTHING, MISSED, WRONG
from confseg_ros.calibration.decision import decide_certified
from confseg_ros.calibration.ladder import RUNGS
from confseg_ros.calibration.paper import FINE_RUNGS, loosest_level
from confseg_ros.calibration.settings import RIDE, Settings
from confseg_ros.calibration.split import split_units
from confseg_ros.calibration.tally import Tally


@dataclass(frozen=True)
class Record:
    """One method's results for one class, as shares of the repeats and mean coverage."""

    broken: float
    missing: float
    abstained: float
    coverage: float


Population = tuple[Tally, np.ndarray]
"""Every frame's counts, and its ride."""

Comparison = tuple[dict[str, Record], float]
"""Each method's record, and the best coverage that any threshold within alpha gives."""


def population(
    rides: int = 50, frames: int = 200, blunders: tuple[float, float] = (0.5, 1.0)
) -> Population:
    """Make counts for a large class with 5% raw error and a rare one with 15%.

    Error rates vary by ride and by frame, most errors sit among the uncertain pixels, and in one
    frame in 200 a share within `blunders` of the pixels is wrong, however certain.
    """
    random = np.random.default_rng(0)
    total = rides * frames
    hardness = np.repeat(random.lognormal(0, 0.5, rides), frames) * random.lognormal(0, 0.7, total)
    blunder = (random.permutation(total) < total // 200) * random.uniform(*blunders, total)
    edges = np.linspace(0, 1, FINE_RUNGS + 1)
    counts = np.zeros((total, 2, FINE_RUNGS + 2, 3), np.int32)
    large = random.lognormal(np.log(60_000), 0.4, total)
    rare = random.lognormal(np.log(2_000), 1.0, total) * (random.random(total) < 0.5)
    for index, (size, raw, steepness) in enumerate([(large, 0.05, 5), (rare, 0.15, 3)]):
        # A harder frame has more of its pixels at the uncertain levels.
        pixels = (size[:, None] * np.diff(edges ** hardness[:, None] ** 0.3)).astype(np.int64)
        shape = hardness[:, None] ** 0.7 * edges[1:] ** steepness
        scale = raw
        for _ in range(8):
            chance = np.clip(scale * shape, blunder[:, None], 1)
            scale *= raw * pixels.sum() / (chance * pixels).sum()
        steps = np.stack([pixels, random.binomial(pixels, chance)], axis=-1)
        counts[:, index, 1:EVERYTHING, :MISSED] = steps.cumsum(axis=1)
    counts[:, :, EVERYTHING] = counts[:, :, FINE_RUNGS]
    return Tally(counts, np.zeros(total, np.int64)), np.repeat(np.arange(rides), frames)


def certified_levels(
    known: Population,
    picks: np.ndarray,
    settings: Settings,
    class_id: int,
    random: np.random.Generator,
) -> tuple[int, ...]:
    """Decide as `confseg calibrate` would on these frames, which are in time order."""
    (everything, ride_of), by_ride = known, settings.unit == RIDE
    drawn = Tally(everything.counts[picks], everything.obstacle_pixels[picks])
    units = np.arange(len(picks))
    if by_ride:
        _, starts, units = np.unique(ride_of[picks], return_index=True, return_inverse=True)
        drawn = Tally(*(np.add.reduceat(each, starts) for each in vars(drawn).values()))
    order = random.permutation(len(drawn.counts))
    split = split_units(order, units, ride_of[picks].tolist(), by_ride=by_ride)
    return decide_certified([drawn], split, settings, class_id).levels


def repeat(
    known: Population,
    settings: Settings,
    class_id: int,
    *,
    frames: int,
    rides: int = 0,
    repeats: int = 1000,
) -> Comparison:
    """Calibrate on random frames (of a few random rides, if given), and judge on all frames.

    The counts are on the paper's fine ladder, of which the certified method's is every fifth rung.
    """
    everything, ride_of = known
    stride = FINE_RUNGS // RUNGS
    rungs = [*range(0, FINE_RUNGS + 1, stride), EVERYTHING]
    coarse = replace(everything, counts=everything.counts[:, :, rungs]), ride_of
    truth = everything.counts[:, class_id].sum(axis=0)
    risk = truth[:, WRONG] / np.maximum(truth[:, ACCEPTED], 1)
    miss = truth[:, MISSED] / max(everything.obstacle_pixels.sum(), 1)
    coverage = truth[:, ACCEPTED] / truth[EVERYTHING, ACCEPTED]
    alpha, random = settings.alphas[class_id], np.random.default_rng(1)
    levels = {"certified": [], "paper": []}
    for _ in range(repeats):
        offered = random.permutation(np.unique(ride_of))[: rides or None]
        picks = np.sort(random.choice(np.flatnonzero(np.isin(ride_of, offered)), frames))
        (level,) = certified_levels(coarse, picks, settings, class_id, random)
        levels["certified"].append(stride * level)
        totals = everything.counts[picks, class_id, :EVERYTHING].sum(axis=0)
        levels["paper"].append(loosest_level(totals, alpha))
    records = {
        method: Record(
            broken=np.mean(risk[chosen] > alpha),
            missing=np.mean(miss[chosen] > settings.max_miss),
            abstained=np.mean(np.equal(chosen, 0)),
            coverage=np.mean(coverage[chosen]),
        )
        for method, chosen in levels.items()
    }
    return records, coverage[:EVERYTHING][risk[:EVERYTHING] <= alpha].max()


def row(title: str, comparison: Comparison) -> str:
    """Format the results as a line of a Markdown table."""
    records, best = comparison
    cells = [f"{r.broken:.1%}, {r.coverage:.2f}" for r in records.values()]
    return f"| {title} | {' | '.join(cells)} | {records['certified'].abstained:.0%} | {best:.2f} |"


def main() -> None:
    """Print both methods' broken share and coverage, the abstentions, and the best coverage."""
    settings = Settings(("large", "rare"), (0.02, 0.05))
    known = population()
    for class_id, name in enumerate(settings.classes):
        for frames in (300, 1000, 3000):
            print(row(f"{name}, {frames} frames", repeat(known, settings, class_id, frames=frames)))
    harsh = population(blunders=(1, 1))
    print(row("large, blunders wholly wrong", repeat(harsh, settings, 0, frames=1000)))
    wide = population(rides=400, frames=100)
    for rides in (3, 5, 10, 50):
        print(row(f"large, {rides} rides", repeat(wide, settings, 0, frames=1000, rides=rides)))
    by_ride = replace(settings, unit=RIDE)
    for rides in (60, 100, 200):
        comparison = repeat(wide, by_ride, 1, frames=1000, rides=rides)
        print(row(f"rare, by ride, {rides} rides", comparison))


if __name__ == "__main__":
    main()
