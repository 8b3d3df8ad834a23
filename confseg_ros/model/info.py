"""What a model file says about itself, and opening one."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError

from confseg_ros.arrays import Size
from confseg_ros.errors import ConfsegError

FORMAT_VERSION = 1
MAX_CLASSES = 254
MAX_INPUT_SIDE = 4096
MAX_FILE_BYTES = 2**31 - 1  # Protobuf's own limit.

_METADATA_KEY = "confseg"
# A name becomes part of a ROS parameter's, in which a dot nests.
_CLASS_NAME = re.compile(r"(?! )[^.\x00-\x1f]{1,64}(?<! )")


@dataclass(frozen=True)
class ModelInfo:
    """A model's metadata.

    Attributes:
        classes: Class names; a class's id is its position.
        size: The network's input size, at which the scores are computed.
        trained_on: Fingerprints of the training frames, which calibration must not use.
    """

    classes: tuple[str, ...]
    size: Size
    trained_on: tuple[str, ...] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if not 2 <= len(self.classes) <= MAX_CLASSES:
            raise ConfsegError(f"A model has 2 to {MAX_CLASSES} classes, not {len(self.classes)}.")
        for name in self.classes:
            if not _CLASS_NAME.fullmatch(name):
                raise ConfsegError(
                    f"{name!r} cannot name a class. Use 1 to 64 characters, with no dot and no "
                    "space at either end."
                )
            if self.classes.count(name) > 1:
                raise ConfsegError(f"Two classes are named {name!r}. Give each its own name.")
        width, height = self.size
        if not (0 < width <= MAX_INPUT_SIDE and 0 < height <= MAX_INPUT_SIDE):
            raise ConfsegError(
                f"A network's input has 1 to {MAX_INPUT_SIDE} pixels a side, not {width}x{height}."
            )

    def store(self, proto: onnx.ModelProto) -> None:
        """Write this as the model's metadata."""
        fields = {"format": FORMAT_VERSION, **vars(self)}
        onnx.helper.set_model_props(proto, {_METADATA_KEY: json.dumps(fields)})


@dataclass(frozen=True)
class Model:
    """An opened model file; `digest` is the file's SHA-256, which a certificate records."""

    path: Path
    digest: str
    info: ModelInfo
    proto: onnx.ModelProto = field(repr=False, compare=False)


def load_model(path: Path) -> Model:
    """Open a model file that `confseg export` or `confseg train` wrote."""
    if not path.is_file():
        raise ConfsegError(f"There is no model file at {path}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ConfsegError(f"{path} is larger than the 2 GiB that a model file can hold.")
    data = path.read_bytes()
    try:
        proto = onnx.ModelProto.FromString(data)
    except DecodeError as error:
        raise ConfsegError(f"{path} is not an ONNX file, or it is cut short.") from error
    return Model(path, hashlib.sha256(data).hexdigest(), _read_info(proto, path), proto)


def _read_info(proto: onnx.ModelProto, path: Path) -> ModelInfo:
    metadata = {entry.key: entry.value for entry in proto.metadata_props}
    if _METADATA_KEY not in metadata:
        raise ConfsegError(
            f"{path} is not a confseg model. If it is a network that gives logits, make one with "
            f"`confseg export --from-onnx {path} --classes ... --out model.onnx`."
        )
    try:
        fields = json.loads(metadata[_METADATA_KEY])
        if fields["format"] > FORMAT_VERSION:
            raise ConfsegError(
                f"{path} has model format {fields['format']}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade confseg_ros."
            )
        width, height = fields["size"]
        return ModelInfo(tuple(fields["classes"]), (width, height), tuple(fields["trained_on"]))
    except (KeyError, TypeError, ValueError) as error:
        raise ConfsegError(f"The metadata of {path} is damaged. Export it again.") from error
