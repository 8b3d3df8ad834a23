"""What a calibration is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from confseg_ros.calibration.paper import MIN_SUPPORT
from confseg_ros.errors import ConfsegError
from confseg_ros.runtime.certificate import CERTIFIED, OWN_FOOTAGE
from confseg_ros.runtime.refinement import Refinement

ALPHA = 0.05
MAX_MISS = 0.05
NO_BOUND = 1.0
DRIVABLE = ("path",)
OBSTACLES = ("object",)
FRAME, RIDE = UNITS = ("frame", "ride")

_SMALLEST_SHARE = 1e-6


@dataclass(frozen=True)
class Settings:
    """See `Certificate` for the attributes that it records, and `confseg calibrate --help`."""

    classes: tuple[str, ...]
    alphas: tuple[float, ...]
    method: str = CERTIFIED
    unit: str = FRAME
    delta: float = 0.1
    max_miss: float = NO_BOUND
    drivable: tuple[str, ...] = ()
    obstacles: tuple[str, ...] = ()
    fit_temperature: bool = False
    refinement: Refinement = field(default_factory=Refinement)
    min_support: int = MIN_SUPPORT
    footage: str = OWN_FOOTAGE

    def __post_init__(self) -> None:
        shares = [("--alpha", alpha) for alpha in self.alphas] + [("--delta", self.delta)]
        if self.max_miss != NO_BOUND:
            shares.append(("--max-miss", self.max_miss))
        for option, share in shares:
            if not _SMALLEST_SHARE <= share < 1:
                raise ConfsegError(
                    f"{option} is {share:g}. Give a share between 0 and 1, such as 0.05 for 5%."
                )
        _check_names("--drivable", self.drivable, self.classes)
        _check_names("--obstacles", self.obstacles, self.classes)
        if both := set(self.drivable) & set(self.obstacles):
            raise ConfsegError(f"{min(both)!r} is both drivable and an obstacle. Make it one.")
        if self.max_miss != NO_BOUND and not (self.drivable and self.obstacles):
            raise ConfsegError(
                f"The miss bound needs --drivable and --obstacles, among {', '.join(self.classes)}."
            )

    @property
    def obstacle_ids(self) -> tuple[int, ...]:
        """The ids of the classes that must not be missed."""
        return tuple(self.classes.index(name) for name in self.obstacles)


def parse_alphas(texts: Sequence[str], classes: tuple[str, ...]) -> tuple[float, ...]:
    """Give each class its alpha from texts such as "0.05" and "path=0.02,object=0.1"."""
    typed = typed_alphas(texts, classes)
    return tuple(typed.get(name, ALPHA) for name in classes)


def typed_alphas(texts: Sequence[str], classes: tuple[str, ...]) -> dict[str, float]:
    """Give the alphas of just those classes that the texts cover."""
    given: dict[str, float] = {}
    for text in texts:
        for part in text.split(","):
            name, _, number = (piece.strip() for piece in part.rpartition("="))
            try:
                alpha = float(number)
            except ValueError:
                alpha = None
            if alpha is None or name in given:
                raise ConfsegError(
                    f"--alpha {text} is not understood. Give one share for all classes, one for a "
                    f"class, or both: --alpha 0.05,{classes[0]}=0.02"
                )
            given[name] = alpha
    _check_names("--alpha", [name for name in given if name], classes)
    every = dict.fromkeys(classes, given.pop("")) if "" in given else {}
    return every | given


def _check_names(option: str, names: Sequence[str], classes: tuple[str, ...]) -> None:
    for name in names:
        if name not in classes:
            raise ConfsegError(
                f"{option} names {name!r}, and the model's classes are {', '.join(classes)}."
            )
