"""A pool whose workers each build a segmenter like the caller's, wherever they run."""

import os
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from confseg_ros.errors import ConfsegError
from confseg_ros.io.background import in_order
from confseg_ros.model.info import Model
from confseg_ros.parallel.pool import Item, Pool, Result
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.runtime.thresholds import Thresholds

_worker = threading.local()  # A Dask worker runs tasks on several threads; each gets a segmenter.


@dataclass(frozen=True)
class _Recipe:
    """What a worker needs to build a segmenter like the caller's."""

    pool: str
    digest: str
    backend: str
    precision: str
    probabilities: bool
    identity: str


class WorkerPool(Pool):
    """Hands out tasks through `submit`, which calls each with the model and gives a future."""

    def __init__(self, segmenter: Segmenter, submit: Callable[..., Any], workers: int) -> None:
        super().__init__(segmenter)
        backend = segmenter.backend
        self._recipe = _Recipe(
            uuid.uuid4().hex,
            segmenter.model.digest,
            backend.name,
            backend.precision,
            segmenter.probabilities,
            backend.identity,
        )
        self._submit = submit
        self._ahead = 4 * workers

    def _results(
        self,
        function: Callable[[Segmenter, Item], Result],
        items: Iterable[Item],
        *,
        timed: bool,  # noqa: ARG002 (a worker's segmenter is never shared)
    ) -> Iterator[Result]:
        task = partial(_work, self._recipe, self.segmenter.thresholds, function)
        # Wrapped, or Dask would look for tasks and keys inside the item.
        return in_order((self._submit(partial(task, item)) for item in items), ahead=self._ahead)


def _work(
    recipe: _Recipe,
    thresholds: Thresholds,
    function: Callable[[Segmenter, Item], Result],
    item: Item,
    model: Model | Path,
) -> Result:
    if getattr(_worker, "recipe", None) != recipe:
        earlier = getattr(_worker, "segmenter", None)
        _worker.segmenter, _worker.recipe = _build(recipe, model, thresholds), recipe
        if earlier:
            earlier.close()
    _worker.segmenter.thresholds = thresholds
    return function(_worker.segmenter, item)


def _build(recipe: _Recipe, model: Model | Path, thresholds: Thresholds) -> Segmenter:
    """Build the worker's segmenter, and refuse one that might decide a pixel differently."""
    segmenter = Segmenter(
        model,
        thresholds,
        recipe.backend,
        precision=recipe.precision,
        probabilities=recipe.probabilities,
        threads=1,
    )
    if segmenter.model.digest != recipe.digest:
        raise ConfsegError(f"{segmenter.model_path} changed while in use. Run the command again.")
    if segmenter.backend.identity != recipe.identity:
        raise ConfsegError(
            f"A worker on {os.uname().nodename} runs {segmenter.backend.identity}, but this "
            f"command runs {recipe.identity}. Counts from different runtimes must not be mixed: "
            "use workers with the same software and kind of device as this machine."
        )
    return segmenter
