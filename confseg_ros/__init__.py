"""Semantic segmentation that says which pixels a robot may act on."""

from importlib import import_module
from typing import TYPE_CHECKING

from confseg_ros.errors import ConfsegError

if TYPE_CHECKING:
    from confseg_ros.runtime.masks import Masks
    from confseg_ros.runtime.segmenter import Segmenter

__all__ = ["ConfsegError", "Masks", "Segmenter"]


def __getattr__(name: str) -> object:
    """Import the runtime on first use, so that the watchdog and `--help` start at once."""
    if name in __all__:
        return getattr(import_module(f"confseg_ros.runtime.{name.lower()}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
