"""The pool that every other extends: one segmenter, in this process."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from tqdm import tqdm

from confseg_ros.io.background import map_in_threads
from confseg_ros.runtime.segmenter import Segmenter

Item = TypeVar("Item")
Result = TypeVar("Result")


class Pool:
    """Runs `function(segmenter, item)` in this process.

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
