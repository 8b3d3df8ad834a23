"""Writing a calibration's two files without harm to any other."""

import tempfile
from contextlib import suppress
from pathlib import Path

from confseg_ros.calibration.calibrate import Calibration
from confseg_ros.errors import ConfsegError
from confseg_ros.files import replacing
from confseg_ros.runtime.agreement import witness_path
from confseg_ros.runtime.parameter_file import read_parameters
from confseg_ros.runtime.thresholds import BLOCKS, write_thresholds


def check_destination(path: Path) -> None:
    """Refuse, before the long work, a place that cannot be written or that holds something else."""
    if path.exists() and not _holds_only_thresholds(path):
        raise ConfsegError(
            f"{path} exists and is not just a thresholds file, so it is left alone. Give another "
            "--out."
        )
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise ConfsegError(f"{path} cannot be written: {error.strerror}.") from error


def save(path: Path, result: Calibration) -> None:
    """Write the thresholds and their witness. If either cannot be written, both old ones stay."""
    if not result.witness:
        write_thresholds(path, result.thresholds)
        witness_path(path).unlink(missing_ok=True)  # It belonged to the replaced thresholds.
        return
    with replacing(witness_path(path)) as temporary:
        temporary.write_bytes(result.witness)
        write_thresholds(path, result.thresholds)


def _holds_only_thresholds(path: Path) -> bool:
    with suppress(ConfsegError):
        return all(name.split(".")[0] in BLOCKS for name in read_parameters(path))
    return False
