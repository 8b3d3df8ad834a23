"""Map a function of a segmenter over frames: here, on this machine's cores or on a cluster."""

import multiprocessing
import os
import signal
import threading
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Future,
    ProcessPoolExecutor,
)
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import PackageNotFoundError, distribution, version
from multiprocessing.queues import SimpleQueue
from pathlib import Path
from typing import Any, TypeVar

import cv2
from tqdm import tqdm

from confseg_ros.errors import ConfsegError
from confseg_ros.io.background import map_in_threads
from confseg_ros.model.info import Model
from confseg_ros.runtime.segmenter import Segmenter
from confseg_ros.runtime.tensorrt import probe
from confseg_ros.runtime.thresholds import Thresholds

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_JOBS = 256
CLUSTER_PATIENCE_S = 20
_PACKAGE = "confseg_ros"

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


class Pool:
    """Runs `function(segmenter, item)` in this process; `open_pool` gives one with workers.

    The segmenter takes one frame at a time, and other threads decode and count meanwhile.
    """

    def __init__(self, segmenter: Segmenter) -> None:
        """Use `segmenter`, with whatever thresholds it has when `map` is called."""
        self.segmenter = segmenter

    def map(
        self,
        function: Callable[[Segmenter, Item], Result],
        items: Iterable[Item],
        *,
        total: int | None = None,
        title: str = "Counting",
        timed: bool = False,
    ) -> Iterator[Result]:
        """Yield each item's result in the items' order, with a progress bar on a terminal.

        Args:
            function: Picklable, so a module's function or a `partial` of one.
            items: Read only a little ahead of the results, so a stream stays a stream.
            total: How many items there are, where `items` has no length.
            title: The progress bar's title.
            timed: `function` times the segmenter, so no other item may share that meanwhile.
        """
        if isinstance(items, (list, tuple)):
            total = len(items)
        with tqdm(desc=title, total=total, unit=" frames", disable=None, leave=False) as progress:
            for result in self._results(function, items, timed=timed):
                yield result
                progress.update()

    def _results(
        self, function: Callable[[Segmenter, Item], Result], items: Iterable[Item], *, timed: bool
    ) -> Iterator[Result]:
        apply = partial(function, self.segmenter)
        return map(apply, items) if timed else map_in_threads(apply, items)


class _WorkerPool(Pool):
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
        pending: deque[Future[Result]] = deque()
        for item in items:
            # Wrapped, or Dask would look for tasks and keys inside the item.
            pending.append(self._submit(partial(task, item)))
            if len(pending) > self._ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def open_pool(segmenter: Segmenter, *, jobs: int = 1, cluster: str | None = None) -> Iterator[Pool]:
    """Give a pool of `jobs` processes, or of the workers of the Dask scheduler at `cluster`."""
    if not 1 <= jobs <= MAX_JOBS:
        raise ConfsegError(f"--jobs is {jobs}; give a number from 1 to {MAX_JOBS}.")
    if cluster is not None:
        with _on_cluster(segmenter, cluster) as pool:
            yield pool
    elif jobs > 1:
        with _on_processes(segmenter, jobs) as pool:
            yield pool
    else:
        yield Pool(segmenter)


@contextmanager
def _on_processes(segmenter: Segmenter, jobs: int) -> Iterator[Pool]:
    # Neither CUDA nor the CPU runtime's thread pool survives a fork.
    context = multiprocessing.get_context("spawn")
    gpus: SimpleQueue[str | None] = context.SimpleQueue()
    for gpu in deal_gpus(jobs) if segmenter.backend.name == "tensorrt" else [None] * jobs:
        gpus.put(gpu)
    executor = ProcessPoolExecutor(jobs, context, _start_process, (gpus,))
    try:
        yield _WorkerPool(segmenter, lambda task: executor.submit(task, segmenter.model_path), jobs)
    except BrokenExecutor as error:
        raise ConfsegError(
            f"One of the {jobs} worker processes died, most often for lack of memory. "
            "Try fewer --jobs."
        ) from error
    finally:
        executor.shutdown(cancel_futures=True)


def deal_gpus(jobs: int) -> list[str]:
    """Name a GPU for each job, in turn, among those that this process may see."""
    count = probe.count_gpus()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    names = visible.split(",") if visible else [str(index) for index in range(count)]
    return [names[job % count] for job in range(jobs)]


def _start_process(gpus: "SimpleQueue[str | None]") -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to report.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    cv2.setNumThreads(1)
    if (gpu := gpus.get()) is not None:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpu


def _exit_with_parent() -> None:
    """Keep a killed command from leaving workers that hold a GPU for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


@contextmanager
def _on_cluster(segmenter: Segmenter, address: str) -> Iterator[Pool]:
    try:
        from distributed.client import Client, ClosedClientError  # noqa: PLC0415 (an extra)
        from distributed.scheduler import KilledWorker  # noqa: PLC0415
    except ImportError as error:
        raise ConfsegError(
            "--cluster needs Dask, which is not installed. Install the 'cluster' extra."
        ) from error
    try:
        client = Client(address, timeout=CLUSTER_PATIENCE_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConfsegError(
            f"No Dask scheduler answers at {address} ({error}). "
            "Give the address that `dask scheduler` printed."
        ) from error
    with client:
        _check_cluster(client, address)
        [model] = client.scatter([segmenter.model], broadcast=True, hash=False)
        try:
            yield _WorkerPool(
                segmenter,
                lambda task: client.submit(task, model, pure=False),
                sum(client.nthreads().values()),
            )
        except KilledWorker as error:
            raise ConfsegError(
                f"Workers at {address} keep dying on one frame; their logs say why. "
                "Each needs memory for one model a thread."
            ) from error
        except (CancelledError, ClosedClientError) as error:
            raise ConfsegError(
                f"The cluster at {address} lost its scheduler or its workers. Start it again."
            ) from error


def _check_cluster(client: Any, address: str) -> None:  # noqa: ANN401 (Dask is untyped)
    try:
        client.wait_for_workers(1, timeout=CLUSTER_PATIENCE_S)
    except TimeoutError as error:
        raise ConfsegError(
            f"The cluster at {address} has no workers. Start some with `dask worker {address}`."
        ) from error
    # The scheduler unpickles every task too. `version` is Python's own, so it runs anywhere.
    ours = distribution(_PACKAGE).version
    try:
        theirs = {
            client.run_on_scheduler(version, _PACKAGE),
            *client.run(version, _PACKAGE).values(),
        }
    except PackageNotFoundError:
        theirs = {"none"}
    if theirs != {ours}:
        raise ConfsegError(
            f"The scheduler at {address} and every worker need {_PACKAGE} {ours}, and some have "
            f"{', '.join(sorted(theirs - {ours}))}. Install it there."
        )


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
