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
    with ThreadPoolExecutor(threads) as pool:
        yield from in_order((pool.submit(function, item) for item in items), ahead=threads)


def in_order(futures: Iterable[Future[R]], *, ahead: int) -> Iterator[R]:
    """Yield the results of futures that start as they are drawn, drawing only so many ahead."""
    running: deque[Future[R]] = deque()
    for future in futures:
        running.append(future)
        if len(running) > ahead:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()
