"""What a calibration established, and every reason why it may not apply to this vehicle."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from confseg_ros.arrays import Size
from confseg_ros.errors import ConfsegError
from confseg_ros.files import cache_folder
from confseg_ros.model.info import Model
from confseg_ros.runtime.fields import Fields
from confseg_ros.runtime.parameter_file import Value

if TYPE_CHECKING:
    from confseg_ros.runtime.thresholds import Thresholds

FORMAT_VERSION = 1
CERTIFIED = "certified"
PAPER = "paper"
ABSTAINS = "abstains"
OWN_FOOTAGE = "own"
OTHERS_FOOTAGE = "other people's"


@dataclass(frozen=True)
class Outcome:
    """One class's result.

    Attributes:
        alpha: The bound on the share of wrong pixels among those accepted as this class.
        status: "certified", "abstains", or "uncertified" under the paper's method.
        coverage: The accepted share of the pixels predicted as this class, in calibration.
        risk: The wrong share of the accepted pixels, in calibration (Eq. 13).
    """

    alpha: float
    status: str
    coverage: float
    risk: float


@dataclass(frozen=True, kw_only=True)
class Certificate:
    """The `certificate:` block of a thresholds file.

    Attributes:
        model: The model file's SHA-256.
        digest: Of everything else in the file, so that any edit shows.
        method: "certified" or "paper".
        unit: What is taken as a random draw: "frame" or "ride".
        delta: The chance, for each class, that its bound does not hold.
        max_miss: The bound on true `obstacles` pixels accepted as any `drivable` class; 1 is none.
        runtimes: The back ends whose decisions were counted.
        image_size: The camera's, as "1280x720", or "mixed".
        other_rides: Whether enough rides, all new to the model, were there to say anything
            about new ones.
        footage: "own" or "other people's".
        labels: "checked", "model-labelled" or "generated".
        ignored: The share of pixels that had no label, about which nothing is claimed.
        witness: The SHA-256 of the file against which another back end is checked.
        outcomes: One for each class, in the model's order.
        drift: The drift monitor's reference, as parameters.
    """

    model: str
    digest: str = ""
    method: str
    unit: str
    delta: float
    max_miss: float
    drivable: tuple[str, ...] = ()
    obstacles: tuple[str, ...] = ()
    runtimes: tuple[str, ...]
    image_size: str
    frames: int
    rides: int
    other_rides: bool
    footage: str
    labels: str
    ignored: float
    witness: str = ""
    outcomes: tuple[Outcome, ...]
    drift: tuple[tuple[str, Value], ...] = ()

    def parameters(self, classes: tuple[str, ...]) -> dict[str, Value]:
        """Return the block as dotted names. ROS has no empty list, so those are left out."""
        plain = {"format": FORMAT_VERSION, **vars(self), "outcomes": (), "drift": ()}
        for name, outcome in zip(classes, self.outcomes, strict=True):
            plain |= {f"classes.{name}.{key}": value for key, value in vars(outcome).items()}
        plain |= {f"drift.{name}": value for name, value in self.drift}
        return {f"certificate.{name}": value for name, value in plain.items() if value != ()}


def read_certificate(fields: Fields, model: Model) -> Certificate:
    """Take the certificate out of a file's parameters, and refuse one for another model."""
    version = fields.required("certificate.format", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise ConfsegError(
            f"{fields.source} has certificate format {version}, and this release reads "
            f"{FORMAT_VERSION}. Upgrade confseg_ros, or run `confseg calibrate` again."
        )
    certified_model = fields.required("certificate.model", model.digest)
    if certified_model != model.digest:
        raise ConfsegError(
            f"{fields.source} is certified for the model with SHA-256 {certified_model:.12}, not "
            f"for {model.path} ({model.digest:.12}). Give this model's own thresholds, or make "
            f"them with `confseg calibrate DATASET --model {model.path} --out thresholds.yaml`."
        )
    return Certificate(
        model=certified_model,
        digest=fields.required("certificate.digest", ""),
        method=fields.required("certificate.method", ""),
        unit=fields.required("certificate.unit", ""),
        delta=fields.required("certificate.delta", 0.0),
        max_miss=fields.required("certificate.max_miss", 0.0),
        drivable=fields.optional("certificate.drivable", ()),
        obstacles=fields.optional("certificate.obstacles", ()),
        runtimes=fields.required("certificate.runtimes", ()),
        image_size=fields.required("certificate.image_size", ""),
        frames=fields.required("certificate.frames", 0),
        rides=fields.required("certificate.rides", 0),
        other_rides=fields.required("certificate.other_rides", example=False),
        footage=fields.required("certificate.footage", ""),
        labels=fields.required("certificate.labels", ""),
        ignored=fields.required("certificate.ignored", 0.0),
        witness=fields.required("certificate.witness", ""),
        outcomes=tuple(
            Outcome(
                alpha=fields.required(f"certificate.classes.{name}.alpha", 0.0),
                status=fields.required(f"certificate.classes.{name}.status", ""),
                coverage=fields.required(f"certificate.classes.{name}.coverage", 0.0),
                risk=fields.required(f"certificate.classes.{name}.risk", 0.0),
            )
            for name in model.info.classes
        ),
        drift=fields.block("certificate.drift"),
    )


def doubts(thresholds: "Thresholds", *, runtime: str, size: Size | None) -> list[str]:
    """Give every reason why the thresholds are not certified here; none means that they are.

    Args:
        thresholds: Those in force.
        runtime: The back end's identity.
        size: The camera's image size, or None while it is not known.
    """
    certificate = thresholds.certificate
    if certificate is None:
        return ["the thresholds have no certificate: run `confseg calibrate` on your own rides"]
    found = []
    if thresholds.edited:
        found.append("the thresholds or their certificate were edited after calibration")
    if certificate.method != CERTIFIED:
        found.append("the thresholds come from the paper's rule, which certifies nothing")
    if certificate.footage != OWN_FOOTAGE:
        found.append(
            "the thresholds were calibrated on other people's footage: run `confseg calibrate` "
            "on your own rides"
        )
    if certificate.labels != "checked":
        found.append(f"the calibration labels are {certificate.labels}, not checked by a person")
    if size and certificate.image_size != (camera := f"{size[0]}x{size[1]}"):
        found.append(
            f"the camera's image size is {camera}, and calibration's was {certificate.image_size}"
        )
    if runtime not in certificate.runtimes and not _has_agreed(certificate, runtime):
        advice = ": run `confseg doctor` on this device" if certificate.witness else ""
        found.append(
            f"the back end ({runtime}) has not been shown to agree with the calibrated one{advice}"
        )
    return found


def _has_agreed(certificate: Certificate, runtime: str) -> bool:
    # Unlike Path.exists, this does not raise when the home folder cannot be read.
    return os.path.exists(agreement_record(certificate, runtime))  # noqa: PTH110


def agreement_record(certificate: Certificate, runtime: str) -> Path:
    """Name the file whose presence says that this back end passed the check on this device."""
    key = hashlib.sha256(f"{certificate.digest} {runtime}".encode()).hexdigest()
    return cache_folder() / "agreement" / f"v{FORMAT_VERSION}-{key}.json"
