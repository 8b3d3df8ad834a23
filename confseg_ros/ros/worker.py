"""A thread that always works on the newest item, so that slow work builds up no lag."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

_Item = TypeVar("_Item")


class Worker(Generic[_Item]):
    """Calls `work` on its own thread, with at most one item waiting.

    Attributes:
        failure: The exception that ended the thread, for the owner to raise.
    """

    def __init__(self, work: Callable[[_Item], None]) -> None:
        self.failure: Exception | None = None
        self._work = work
        self._waiting: _Item | None = None
        self._stopping = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="segment", daemon=True)
        self._thread.start()

    def offer(self, item: _Item) -> bool:
        """Queue an item, and return whether it pushed an older one out."""
        with self._changed:
            dropped, self._waiting = self._waiting, item
            self._changed.notify()
        return dropped is not None

    def stop(self, timeout: float) -> bool:
        """Drop what waits, and return whether the work in hand ended in time."""
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _run(self) -> None:
        try:
            while (item := self._next()) is not None:
                self._work(item)
        except Exception as error:  # noqa: BLE001
            self.failure = error

    def _next(self) -> _Item | None:
        with self._changed:
            self._changed.wait_for(lambda: self._stopping or self._waiting is not None)
            item, self._waiting = self._waiting, None
            return None if self._stopping else item
