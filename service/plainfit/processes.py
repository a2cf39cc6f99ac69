"""What a process sets up for itself as it starts, and how its parent notices it dying."""

import atexit
import gc
import os
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path


class CrashLoop:
    """Keeps the file `flag` in being while a child process keeps dying soon after it starts."""

    DEATHS, SETTLED_SECONDS = 3, 60

    def __init__(self, flag: Path) -> None:
        self._flag, self._deaths, self._started_at = flag, 0, time.monotonic()

    def note_restart(self) -> None:
        self._deaths, self._started_at = self._deaths + 1, time.monotonic()
        self.update_flag()

    def update_flag(self) -> None:
        if time.monotonic() - self._started_at > self.SETTLED_SECONDS:
            self._deaths = 0
        with suppress(OSError):  # A full disk is reported in its own right.
            if self._deaths >= self.DEATHS:
                self._flag.touch()
            else:
                self._flag.unlink(missing_ok=True)


THREAD_LIMITS = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",  # For macOS's own BLAS.
    "MALLOC_ARENA_MAX": "2",
}
"""For a child's environment, or BLAS oversubscribes the cores and each thread hoards memory."""


def die_with_parent(parent: int, signal_number: int = signal.SIGKILL) -> None:
    """Signal this process as soon as its parent is no longer `parent`."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os.kill(os.getpid(), signal_number)

    threading.Thread(target=watch, daemon=True).start()


def collect_rarely() -> None:
    """Spare the collector all that is loaded. Rows and trees are many objects, and no cycle."""
    gc.freeze()
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)  # Or leaving would walk every object again, several times.
