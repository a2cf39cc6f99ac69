"""Saving a running job's progress."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from plainfit.errors import Problem
from plainfit.store import Store, jobs

_SAVE_SECONDS = 0.3


@contextmanager
def saved_progress(store: Store, attempt: jobs.Attempt) -> Iterator[Callable[[float, str], None]]:
    """Give a function that takes a fraction and a stage, and never waits for the database.

    A thread saves the latest report a few times a second. The fraction never falls.
    """
    latest = saved = (0.0, "")
    is_over = threading.Event()

    def report(fraction: float, stage: str) -> None:
        nonlocal latest
        latest = max(latest[0], round(fraction, 3)), stage

    def keep_saving() -> None:
        nonlocal saved
        while not is_over.wait(_SAVE_SECONDS):
            if (progress := latest) != saved:
                with suppress(Problem):
                    with store.database.open() as connection:
                        jobs.update(connection, attempt, fraction=progress[0], stage=progress[1])
                    saved = progress

    threading.Thread(target=keep_saving, daemon=True).start()
    try:
        yield report
    finally:
        is_over.set()
