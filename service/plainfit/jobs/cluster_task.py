"""What runs on a Dask worker. Values travel as pickles, which the scheduler never opens."""

import pickle
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import version
from typing import Any

import psutil
from distributed import Worker, get_worker
from threadpoolctl import threadpool_limits

from plainfit.processes import collect_rarely
from plainfit_models.core.run import Run
from plainfit_models.warming import warm

RELEASE = version("plainfit")
_WATCH_SECONDS = 0.1


@dataclass(frozen=True)
class Terms:
    """What a job asks of each of its tasks.

    `deadline` is on the wall clock, since no two machines share a monotonic one.
    """

    release: str
    seed: int
    deadline: float | None
    memory_bytes: int


@dataclass(frozen=True)
class Reply:
    """A pickled result, or else the kind of error. Dask would log an error's message, and rows."""

    result: bytes = b""
    error: str = ""


class Interrupted(Exception):
    """The task's job has ended, or the task has passed the job's memory limit."""


def dask_setup(worker: Worker) -> None:
    """Dask calls this in a worker that has `--preload`, so that no job waits for the kernels."""
    warm()
    _prepare_process()


@cache
def _prepare_process() -> None:
    """Limit BLAS to one thread, as in a job.

    Sums depend on BLAS's threads. SciPy brings a BLAS of its own.
    """
    import_module("scipy.linalg")
    threadpool_limits(1)
    collect_rarely()


def perform(terms: Terms, work: Callable[[Any, Any, Run], Any], shared: Any, item: bytes) -> Reply:
    if terms.release != RELEASE:  # This worker has joined since the job last looked.
        return Reply(error=f"plainfit {RELEASE}")
    _prepare_process()
    deadline = terms.deadline and terms.deadline - time.time() + time.monotonic()
    try:
        with _watched(terms.memory_bytes) as interrupt:
            run = Run(terms.seed, deadline=deadline, interrupt=interrupt)
            result = work(shared, pickle.loads(item), run)
            interrupt()
        return Reply(pickle.dumps(result))
    except Exception as error:
        return Reply(error=type(error).__name__)


@contextmanager
def _watched(memory_bytes: int) -> Iterator[Callable[[], None]]:
    """A function that raises once this task should stop. Dask cannot stop a running one itself."""
    worker, process = get_worker(), psutil.Process()
    task = worker.state.tasks[worker.get_current_task()]
    most_bytes = process.memory_info().rss + memory_bytes * worker.state.nthreads
    ended, too_large = threading.Event(), threading.Event()

    def watch_memory() -> None:
        while not ended.wait(_WATCH_SECONDS):
            if process.memory_info().rss > most_bytes:
                too_large.set()

    def interrupt() -> None:
        if task.state == "cancelled" or too_large.is_set():
            raise Interrupted

    threading.Thread(target=watch_memory, daemon=True).start()
    try:
        yield interrupt
    finally:
        ended.set()
