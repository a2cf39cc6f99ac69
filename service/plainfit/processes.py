"""What a process sets up for itself as it starts."""

import gc
import os
import signal
import threading
import time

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
