"""Shares of a web worker's threads, so that slow requests leave the rest to quick ones."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from plainfit.errors import Problem

_LONGEST_WAIT = 5


class ThreadQuota:
    """A limit, of at least one, on the threads that requests of one kind may hold."""

    def __init__(self, count: int) -> None:
        self._free = threading.Semaphore(max(count, 1))

    @contextmanager
    def taken(self, wait: float = 0) -> Iterator[bool]:
        """Try to hold a slot for the block. Yields whether one was free within `wait` seconds."""
        found = self._free.acquire(timeout=wait)
        try:
            yield found
        finally:
            if found:
                self._free.release()


class CostlyQuota:
    """Limits costly predictions to a quarter of the threads: half to work, and half to wait."""

    def __init__(self, threads: int) -> None:
        self._admitted, self._working = ThreadQuota(threads // 4), ThreadQuota(threads // 8)

    @contextmanager
    def turn(self) -> Iterator[None]:
        busy = Problem(429, "busy", "Too many large predictions are under way. Try again shortly.")
        with self._admitted.taken() as admitted:
            if not admitted:
                raise busy
            with self._working.taken(_LONGEST_WAIT) as working:
                if not working:
                    raise busy
                yield
