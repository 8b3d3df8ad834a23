"""Writing a model file: only one that matches its source, and over nothing but an earlier one."""

from collections.abc import Sequence
from pathlib import Path

import onnx

from confseg_ros.arrays import Floats
from confseg_ros.errors import ConfsegError
from confseg_ros.export.verify import Agreement, probe_frames, verify
from confseg_ros.files import replacing
from confseg_ros.model.info import load_model


def check_destination(out: Path) -> None:
    """Replace an earlier model, but never the source, its weights or any other file."""
    if out.is_file() and out.stat().st_size:
        try:
            load_model(out)
        except ConfsegError as error:
            raise ConfsegError(
                f"{out} exists, and is not a confseg model. Name another file to write."
            ) from error


def write_verified(
    out: Path, proto: onnx.ModelProto, expected: Sequence[Floats], tolerance: float, advice: str
) -> Agreement:
    """Write a model if it gives the logits that its source gave for `probe_frames`."""
    with replacing(out) as temporary:
        temporary.write_bytes(proto.SerializeToString())
        model = load_model(temporary)
        try:
            return verify(model, probe_frames(model.info.size), expected, tolerance)
        except ConfsegError as error:
            raise ConfsegError(f"{error} Nothing was written. {advice}") from error
