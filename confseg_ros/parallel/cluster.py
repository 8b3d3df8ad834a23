"""Workers of a running Dask scheduler."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, distribution, version
from typing import Any

from confseg_ros.errors import ConfsegError
from confseg_ros.parallel.pool import Pool
from confseg_ros.parallel.workers import WorkerPool
from confseg_ros.runtime.segmenter import Segmenter

PATIENCE_S = 20
_PACKAGE = "confseg_ros"


@contextmanager
def on_cluster(segmenter: Segmenter, address: str) -> Iterator[Pool]:
    """Give a pool of the workers of the scheduler at `address`."""
    try:
        from distributed.client import Client, ClosedClientError  # noqa: PLC0415 (an extra)
        from distributed.scheduler import KilledWorker  # noqa: PLC0415
    except ImportError as error:
        raise ConfsegError(
            "--cluster needs Dask, which is not installed. Install the 'cluster' extra."
        ) from error
    try:
        client = Client(address, timeout=PATIENCE_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConfsegError(
            f"No Dask scheduler answers at {address} ({error}). "
            "Give the address that `dask scheduler` printed."
        ) from error
    with client:
        _check_cluster(client, address)
        [model] = client.scatter([segmenter.model], broadcast=True, hash=False)
        try:
            yield WorkerPool(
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
        client.wait_for_workers(1, timeout=PATIENCE_S)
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
