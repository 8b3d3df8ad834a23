"""Reading and writing on other threads, so that neither holds up the model."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
_THREADS = min(os.cpu_count() or 1, 8)


def read_ahead(items: Iterable[T]) -> Iterator[T]:
    """Fetch the next item while the caller works on this one."""
    iterator = iter(items)
    with ThreadPoolExecutor(1) as pool:
        upcoming = pool.submit(next, iterator, None)
        while (item := upcoming.result()) is not None:
            upcoming = pool.submit(next, iterator, None)
            yield item


def map_in_threads(
    function: Callable[[T], R], items: Iterable[T], *, threads: int = _THREADS
) -> Generator[R, None, None]:
    """Map in order. Unlike `Executor.map`, it takes only a few items ahead, so memory is flat.

    Closing it waits for the calls that have begun.
    """
    running: deque[Future[R]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
