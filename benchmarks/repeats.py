"""How often each method breaks its bound, when calibration is repeated on a known population.

python -m benchmarks.repeats
"""

from dataclasses import dataclass

import numpy as np

from confseg_ros.calibration.calibrate import design_units, split_units
from confseg_ros.calibration.counts import ACCEPTED, EVERYTHING, MISSED, WRONG
from confseg_ros.calibration.decision import decide_certified
from confseg_ros.calibration.ladder import RUNGS
from confseg_ros.calibration.paper import FINE_RUNGS, loosest_level
from confseg_ros.calibration.settings import Settings
from confseg_ros.calibration.tally import Tally


@dataclass(frozen=True)
class Record:
    """One method's results for one class, as shares of the repeats and mean coverage."""

    broken: float
    missing: float
    abstained: float
    coverage: float


def population(rides=50, frames=200, blunders=(0.5, 1.0)):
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


def repeat(everything, rides, settings, class_id, *, draw, repeats=1000):
    """Calibrate on `draw(random)`'s frames again and again, and judge on the whole population.

    The counts are on the paper's fine ladder, of which the certified method's is every fifth rung.
    """
    stride = FINE_RUNGS // RUNGS
    coarse = everything.counts[:, :, [*range(0, FINE_RUNGS + 1, stride), EVERYTHING]]
    truth = everything.counts[:, class_id].sum(axis=0)
    risk = truth[:, WRONG] / np.maximum(truth[:, ACCEPTED], 1)
    miss = truth[:, MISSED] / max(everything.obstacle_pixels.sum(), 1)
    coverage = truth[:, ACCEPTED] / truth[EVERYTHING, ACCEPTED]
    alpha, random = settings.alphas[class_id], np.random.default_rng(1)
    levels = {"certified": [], "paper": []}
    for _ in range(repeats):
        frames = np.sort(draw(random))
        drawn = Tally(coarse[frames], everything.obstacle_pixels[frames])
        design = design_units(len(frames), random)
        tested = np.setdiff1d(np.arange(len(frames)), design)
        split = split_units(design, tested, rides[frames[tested]].tolist(), random)
        (level,) = decide_certified([drawn], split, settings, class_id).levels
        levels["certified"].append(stride * level)
        totals = everything.counts[frames, class_id, :EVERYTHING].sum(axis=0)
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


def row(title, records, best):
    """Format the results as a line of a Markdown table."""
    cells = [f"{r.broken:.1%}, {r.coverage:.2f}" for r in records.values()]
    return f"| {title} | {' | '.join(cells)} | {records['certified'].abstained:.0%} | {best:.2f} |"


def main():
    """Print both methods' broken share and coverage, the abstentions, and the best coverage."""
    everything, rides = population()
    for class_id, alpha in [(0, 0.02), (1, 0.05)]:
        settings = Settings(("large", "rare"), (alpha, alpha))
        for frames in (300, 1000, 3000):
            draw = lambda random, n=frames: random.integers(len(rides), size=n)  # noqa: E731
            title = f"{settings.classes[class_id]}, {alpha}, {frames} frames"
            print(row(title, *repeat(everything, rides, settings, class_id, draw=draw)))

    settings = Settings(("large", "rare"), (0.02, 0.02))
    everything, rides = population(blunders=(1, 1))
    draw = lambda random: random.integers(len(rides), size=1000)  # noqa: E731
    title = "large, 0.02, 1000 frames, blunders wholly wrong"
    print(row(title, *repeat(everything, rides, settings, 0, draw=draw)))

    everything, rides = population(rides=400, frames=100)
    for count in (3, 5, 10, 50):

        def draw(random, count=count):
            chosen = random.choice(400, count, replace=False)
            return random.choice(np.flatnonzero(np.isin(rides, chosen)), 1000)

        title = f"large, 0.02, 1000 frames from {count} of 400 rides"
        print(row(title, *repeat(everything, rides, settings, 0, draw=draw)))


if __name__ == "__main__":
    main()
