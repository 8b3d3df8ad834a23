"""Everything that an evaluation remembers: sums, and a few numbers for each frame."""

from array import array

import numpy as np

from confseg_ros.arrays import Doubles, Size
from confseg_ros.calibration.counts import Counts
from confseg_ros.evaluation.gallery import Candidate, Shortlist
from confseg_ros.evaluation.histograms import BINS, FIRST_CLASS
from confseg_ros.evaluation.measure import Labelled, Measurement
from confseg_ros.evaluation.metrics import overlaps
from confseg_ros.evaluation.verdicts import Bounds
from confseg_ros.io.dataset import Sample
from confseg_ros.io.fingerprint import Gallery
from confseg_ros.io.frames import Frame
from confseg_ros.model.info import ModelInfo

FOLDS = 5
REASONS = ("missed", "wrong", "rejected", "uncertain", "sudden")


class Totals:
    """Adds up measurements in the frames' order.

    Attributes:
        predicted: The sum of the frames' confusions before rejection.
        published: The same after it.
        scores: The sum of the score histograms.
        folds: The sums of the sweep's counts, over up to `FOLDS` sets of whole rides.
        rides: Each frame's.
        labelled: The positions of the frames with labels.
        trained_on: For each of those, whether the model was trained on it.
        overlaps: By labelled ride, each class's right, true and predicted pixels.
        sizes: The image sizes met.
        shortlist: The frames most worth a look.
    """

    def __init__(self, info: ModelInfo, bounds: Bounds, frames: int) -> None:
        count = len(info.classes)
        self.predicted = np.zeros((count + 1, count + 1), np.int64)
        self.published = np.zeros_like(self.predicted)
        self.scores = np.zeros((FIRST_CLASS + count, 2, BINS), np.int64)
        self.folds: dict[int, Counts] = {}
        self.rides: list[str] = []
        self.labelled: list[int] = []
        self.trained_on: list[bool] = []
        self.overlaps: dict[str, Counts] = {}
        self.sizes: set[Size] = set()
        self.shortlist = Shortlist(frames)
        self._training_frames = Gallery(info.trained_on)
        self._drivable = [info.classes.index(name) for name in bounds.drivable]
        self._obstacles = [info.classes.index(name) for name in bounds.obstacles]
        self._fold_of: dict[str, int] = {}
        self._course = array("d")
        self._claims = array("q")

    def add(self, item: Frame | Sample, measured: Measurement) -> None:
        """Count the next frame."""
        position = len(self.rides)
        self.predicted += measured.predicted
        self.published += measured.published
        self.sizes.add(measured.size)
        pixels = measured.size[0] * measured.size[1]
        rejected = measured.published[:, -1].sum() / pixels
        if measured.labelled:
            worst = self._add_claims(measured.published)
            self._add_scores(item.ride, measured.labelled)
            self.labelled.append(position)
            own = overlaps(measured.predicted[:-1, :-1])
            self.overlaps[item.ride] = own + self.overlaps.get(item.ride, 0)
            shares = {reason: count / pixels for reason, count in worst.items()}
        else:
            shares = {"rejected": rejected, "uncertain": measured.uncertainty}
            if self.rides[-1:] == [item.ride]:
                shares["sudden"] = measured.uncertainty - self._course[-2]
        for reason, share in shares.items():
            self.shortlist.offer(Candidate(reason, float(share), position, item))
        self.rides.append(item.ride)
        self._course.extend((rejected, measured.uncertainty, measured.seconds))

    def course(self) -> Doubles:
        """Each frame's rejected share, mean uncertainty and seconds, in three rows."""
        return np.array(self._course).reshape(-1, 3).T

    def claims(self) -> Counts:
        """[(bad, exposure), claim, labelled frame]: each class's risk, and last the miss rate."""
        return np.array(self._claims).reshape(len(self.labelled), 2, -1).transpose(1, 2, 0)

    def _add_claims(self, published: Counts) -> dict[str, int]:
        accepted = published[:-1, :-1].sum(0)
        wrong = accepted - published.diagonal()[:-1]
        obstacles = published[self._obstacles]
        missed = obstacles[:, self._drivable].sum()
        self._claims.extend([*wrong, missed, *accepted, obstacles.sum()])
        return {"missed": missed, "wrong": wrong.sum()}

    def _add_scores(self, ride: str, labelled: Labelled) -> None:
        self.scores += labelled.scores
        fold = self._fold_of.setdefault(ride, len(self._fold_of) % FOLDS)
        self.folds[fold] = labelled.levels + self.folds.get(fold, 0)
        self.trained_on.append(labelled.fingerprint in self._training_frames)
