"""Built engines on disk, each valid for one graph, TensorRT, GPU, CUDA and set of options."""

import hashlib
import json
import logging
from pathlib import Path

from confseg_ros import files
from confseg_ros.runtime.tensorrt.build import Recipe

FORMAT = 1

_log = logging.getLogger(__name__)


def engine_path(recipe: Recipe, *, library: str, device: str) -> Path:
    """Return where this engine is kept. The format is in the key, so no other version reads it."""
    graph = hashlib.sha256(recipe.graph).hexdigest()
    key = json.dumps([FORMAT, graph, recipe.network_flag, recipe.builder_flags, library, device])
    return files.cache_folder() / "engines" / f"{hashlib.sha256(key.encode()).hexdigest()}.engine"


def read_plan(path: Path) -> bytes | None:
    """Return the engine kept at a path, or None if there is none or it is damaged.

    TensorRT does not notice a changed weight, and may crash on other damage.
    """
    try:
        header, _, plan = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    if header != _header(plan):
        _log.warning("The cached engine %s is damaged.", path)
        return None
    return plan


def keep_plan(path: Path, plan: bytes) -> bool:
    """Store an engine atomically, and tell whether that worked. A vehicle can drive without."""
    try:
        files.write_atomically(path, _header(plan) + b"\n" + plan)
    except OSError as error:
        _log.warning(
            "The engine cannot be kept (%s), so every start will build it again. "
            "Set XDG_CACHE_HOME to a folder that can be written.",
            error,
        )
        return False
    return True


def _header(plan: bytes) -> bytes:
    return f"confseg engine {FORMAT} sha256:{hashlib.sha256(plan).hexdigest()}".encode()
