"""The class thresholds of Eq. 15, and the ROS parameter file that holds them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from confseg_ros.arrays import Floats
from confseg_ros.errors import ConfsegError
from confseg_ros.files import write_atomically
from confseg_ros.model.info import Model
from confseg_ros.runtime.certificate import Certificate, read_certificate
from confseg_ros.runtime.fields import Fields
from confseg_ros.runtime.parameter_file import Value, format_parameters, read_parameters
from confseg_ros.runtime.refinement import LOWER_BINS, Refinement

BLOCKS = ("thresholds", "refinement", "certificate")
"""The top-level parameter names that belong to the thresholds file."""

ACCEPT_NONE = -1.0
ACCEPT_ALL = 8.0  # No score exceeds ln 254.
TEMPERATURES = (0.01, 100.0)

# Raise this when the same frame and file would give other masks, as after a change to the
# resizing or to the refinement: it voids every earlier certificate.
_PROCESSING_VERSION = 1

_HEADER = "# Written by `confseg calibrate`. Changing any value voids the certificate.\n"


@dataclass(frozen=True)
class Thresholds:
    """A pixel is accepted when both its scores are at most its predicted class's thresholds.

    Attributes:
        classes: The model's class names.
        aleatoric: For each class, in nats. A negative threshold rejects the whole class.
        epistemic: Likewise.
        temperature: Divides the logits before Eq. 5.
        refinement: Table 9's other options.
        lower_bins: With confidence bins, the (aleatoric, epistemic) pairs of each class's medium
            bin and then of each class's low bin. The two tuples above are then the high bin's.
        certificate: What calibration established, if it made these thresholds.
    """

    classes: tuple[str, ...]
    aleatoric: tuple[float, ...]
    epistemic: tuple[float, ...]
    temperature: float = 1.0
    refinement: Refinement = field(default_factory=Refinement)
    lower_bins: tuple[tuple[float, float], ...] = ()
    certificate: Certificate | None = None

    def __post_init__(self) -> None:
        count = len(self.classes)
        lengths = (len(self.aleatoric), len(self.epistemic), len(self.lower_bins))
        if lengths != (count, count, count * (self.refinement.bin_count - 1)):
            raise ConfsegError(f"Each of {', '.join(self.classes)} needs a pair of thresholds.")
        if not np.isfinite(self.pairs).all():
            raise ConfsegError("A threshold is not a finite number.")
        if not TEMPERATURES[0] <= self.temperature <= TEMPERATURES[1]:
            raise ConfsegError(
                f"`temperature` is {self.temperature}. Use {TEMPERATURES[0]} to {TEMPERATURES[1]}."
            )

    @classmethod
    def from_pairs(
        cls,
        classes: Sequence[str],
        pairs: Sequence[tuple[float, float]],
        temperature: float,
        refinement: Refinement,
    ) -> "Thresholds":
        """Build from one (aleatoric, epistemic) pair for each stratum."""
        aleatoric, epistemic = zip(*pairs[: len(classes)], strict=True)
        lower_bins = tuple(pairs[len(classes) :])
        return cls(tuple(classes), aleatoric, epistemic, temperature, refinement, lower_bins)

    @classmethod
    def accept_all(cls, classes: Sequence[str]) -> "Thresholds":
        """Return thresholds that reject only pixels whose logits are not finite."""
        return cls(tuple(classes), (ACCEPT_ALL,) * len(classes), (ACCEPT_ALL,) * len(classes))

    def table(self) -> Floats:
        """Return the aleatoric and the epistemic row, by stratum, as the scores meet them."""
        pairs = np.array(self.pairs)
        table = np.where(pairs < 0, ACCEPT_NONE, np.minimum(pairs, ACCEPT_ALL))
        return np.ascontiguousarray(table.T, np.float32)

    def graph_inputs(self) -> dict[str, Floats]:
        """Return the graph's inputs besides the image. With a refinement, `refine` is the judge."""
        judged = self.accept_all(self.classes) if self.refinement else self
        aleatoric, epistemic = judged.table()
        return {
            "aleatoric_threshold": aleatoric,
            "epistemic_threshold": epistemic,
            "temperature": np.array([self.temperature], np.float32),
        }

    def certified_by(self, certificate: Certificate) -> "Thresholds":
        """Attach a certificate, and seal both with its digest."""
        digest = replace(self, certificate=certificate).digest
        return replace(self, certificate=replace(certificate, digest=digest))

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of all that decides the masks, and of all that the certificate claims."""
        sealed = to_parameters(self) | {"certificate.digest": "", "processing": _PROCESSING_VERSION}
        return hashlib.sha256(json.dumps(sealed, sort_keys=True).encode()).hexdigest()

    @property
    def edited(self) -> bool:
        """Whether there is a certificate, and something has changed since it was made."""
        return self.certificate is not None and self.certificate.digest != self.digest

    @property
    def pairs(self) -> list[tuple[float, float]]:
        """The (aleatoric, epistemic) pair of each stratum."""
        return [*zip(self.aleatoric, self.epistemic, strict=True), *self.lower_bins]


def read_thresholds(path: Path, model: Model) -> Thresholds:
    """Read a thresholds file to the values that ROS would give the node."""
    return thresholds_from_parameters(read_parameters(path), model, source=str(path))


def thresholds_from_parameters(
    parameters: Mapping[str, object], model: Model, *, source: str
) -> Thresholds:
    """Validate dotted ROS parameters; those outside `BLOCKS` are left to their own readers.

    Raises:
        ConfsegError: A key is missing, unknown or of the wrong type, or the certificate is for
            another model. The message starts with `source`.
    """
    fields, classes = Fields(parameters, source), model.info.classes
    certificate = read_certificate(fields, model) if fields.has("certificate") else None
    temperature = fields.optional("refinement.temperature", 1.0)
    options = {
        name: fields.optional(f"refinement.{name}", off) for name, off in vars(Refinement()).items()
    }
    pairs = [
        (fields.required(f"{name}.aleatoric", 0.0), fields.required(f"{name}.epistemic", 0.0))
        for name in _stratum_names(classes, bins=options["bins"])
    ]
    fields.finish(BLOCKS)
    try:
        thresholds = Thresholds.from_pairs(classes, pairs, temperature, Refinement(**options))
    except ConfsegError as error:
        raise ConfsegError(f"{source}: {error}") from error
    return replace(thresholds, certificate=certificate)


def to_parameters(thresholds: Thresholds) -> dict[str, Value]:
    """Return dotted ROS parameters, from which `thresholds_from_parameters` gives the same."""
    parameters: dict[str, Value] = {}
    names = _stratum_names(thresholds.classes, bins=thresholds.refinement.bins)
    for name, (aleatoric, epistemic) in zip(names, thresholds.pairs, strict=True):
        parameters[f"{name}.aleatoric"] = float(aleatoric)
        parameters[f"{name}.epistemic"] = float(epistemic)
    if thresholds.temperature != 1:
        parameters["refinement.temperature"] = float(thresholds.temperature)
    parameters |= {
        f"refinement.{name}": on for name, on in vars(thresholds.refinement).items() if on
    }
    if thresholds.certificate:
        parameters |= thresholds.certificate.parameters(thresholds.classes)
    return parameters


def write_thresholds(path: Path, thresholds: Thresholds) -> None:
    """Write the file whole or not at all."""
    header = _HEADER if thresholds.certificate else ""
    write_atomically(path, header + format_parameters(to_parameters(thresholds)))


def _stratum_names(classes: tuple[str, ...], *, bins: bool) -> list[str]:
    suffixes = ["", *(f".{name}" for name in LOWER_BINS if bins)]
    return [f"thresholds.{name}{suffix}" for suffix in suffixes for name in classes]
