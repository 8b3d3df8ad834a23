"""Where the package's files are, and how to write a user's files whole or not at all."""

import errno
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from confseg_ros.errors import ConfsegError

CONFIG = Path(__file__).parent / "config"
STARTER_MODEL = Path(__file__).parent / "starter" / "model.onnx"
STARTER_THRESHOLDS = CONFIG / "thresholds.yaml"

_MANIFEST_VERSION = 1
_PARTIAL = ".partial-"
_NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}


def cache_folder() -> Path:
    """Return the folder for what can be made again, such as engines. It may not exist yet."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "confseg_ros"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary file's path; the file takes the place of `path` if the block succeeds."""
    if path.is_dir():
        raise ConfsegError(f"{path} is a folder. Name a file to write.")
    target = path.resolve()  # Write through a link, as colcon's --symlink-install makes them.
    with _scratch(target.parent, path) as scratch:
        temporary = scratch / target.name
        yield temporary
        with temporary.open("rb") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)


def write_atomically(path: Path, data: bytes | str) -> None:
    """Write a file so that a full disk, a kill or a power cut leaves the old one whole."""
    with replacing(path) as temporary:
        temporary.write_bytes(data.encode() if isinstance(data, str) else data)


@contextmanager
def output_folder(folder: Path, *entries: str) -> Iterator[Path]:
    """Yield a staging folder whose contents move into `folder` if the block succeeds.

    Args:
        folder: The user's output folder. Whatever else it holds is left alone.
        entries: Every file or folder name that the command may write there. An earlier run's are
            all removed, so that two runs never mix.

    Raises:
        ConfsegError: One of the entries holds a file that no earlier run wrote, or that has been
            edited since.
    """
    if folder.exists() and not folder.is_dir():
        raise ConfsegError(f"{folder} is a file. Name a folder to write into.")
    manifest = f".{entries[0]}.confseg"
    _refuse_users_files(folder, entries, folder / manifest)
    place = folder.resolve()
    with _scratch(place, folder) as staging, _scratch(place, folder) as replaced:
        yield staging
        written = {"format": _MANIFEST_VERSION, "files": _files(staging, entries)}
        (staging / manifest).write_text(json.dumps(written))
        for name in (*entries, manifest):
            if (folder / name).exists():
                (folder / name).rename(replaced / name)
        for path in sorted(staging.iterdir()):
            path.rename(folder / path.name)


@contextmanager
def _scratch(parent: Path, destination: Path) -> Iterator[Path]:
    """Yield a hidden folder in `parent`, where renames are atomic. Failures name `destination`."""
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=_PARTIAL, dir=parent) as name:
            yield Path(name)
    except OSError as error:
        # A write to a full disk names no file, and the hidden folder's name would help nobody.
        unnamed = error.filename is None and error.errno in _NO_ROOM
        if unnamed or str(error.filename).startswith(str(parent / _PARTIAL)):
            raise OSError(error.errno, error.strerror, str(destination)) from error
        raise


def _files(folder: Path, entries: tuple[str, ...]) -> list[str]:
    paths = (path for name in entries for path in (folder / name, *(folder / name).rglob("*")))
    return [path.relative_to(folder).as_posix() for path in paths if path.is_file()]


def _refuse_users_files(folder: Path, entries: tuple[str, ...], manifest: Path) -> None:
    try:
        ours, finished = set(json.loads(manifest.read_text())["files"]), manifest.stat().st_mtime
    except (FileNotFoundError, ValueError):
        ours, finished = set(), 0.0
    for name in _files(folder, entries):
        if name not in ours or (folder / name).stat().st_mtime > finished:
            raise ConfsegError(
                f"{folder / name} is not as an earlier run left it, and this run would replace "
                "it. Move it away, or name another output folder."
            )
