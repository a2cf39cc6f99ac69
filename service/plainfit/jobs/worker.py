"""The job worker. It claims jobs, forks a child for each, and watches over them."""

import math
import os
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from typing import NoReturn

import duckdb
import joblib
import psutil
from threadpoolctl import threadpool_limits

from plainfit.errors import Outage, Problem, unavailable, unusable
from plainfit.jobs.kernels import KernelLoader
from plainfit.jobs.perform import perform
from plainfit.jobs.progress import saved_progress
from plainfit.logs import log, log_bug
from plainfit.monitoring import upkeep
from plainfit.processes import collect_rarely, die_with_parent
from plainfit.settings import MIB, Settings
from plainfit.store import Store, jobs
from plainfit_models.core.errors import Refusal
from plainfit_models.core.run import Run

_TICK, _SWEEP_SECONDS = 0.02, 600
_MET_AN_OUTAGE = os.EX_TEMPFAIL
"""A child's exit status."""


@dataclass
class Child:
    attempt: jobs.Attempt
    process: psutil.Process
    started: float
    inherited_bytes: int
    broken_limit: Problem | None = None
    exit_status: int | None = None


class Worker:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.store = settings, Store(settings)
        self.children: list[Child] = []
        self.sweeper: int | None = None
        self.due: dict[Callable[[], None], float] = {}
        self.kernels = KernelLoader(lambda work: self._fork(lambda _: work()))
        self.stopping = False
        if settings.dask_url:  # Dask is slow to import, so every job inherits it.
            import_module("plainfit.jobs.cluster")

    def run(self) -> None:
        os.nice(10)
        for stop in (signal.SIGTERM, signal.SIGINT):
            signal.signal(stop, lambda *_: setattr(self, "stopping", True))
        self._wait_for_renewals()
        chores = {
            self._collect: 0,
            self._start: 0,
            self._watch: 0.2,
            self._renew: self.settings.lease_seconds / 5,
            self._reap: 1,
            self._resend: 1,
            self._sweep: _SWEEP_SECONDS,
            self._warm: 0,
        }
        while not self.stopping:
            for chore, seconds in chores.items():
                self._do(chore, seconds)
            is_warming = self.kernels.has_a_step_ready and self.due[self._warm] <= time.monotonic()
            if self.children or not is_warming:
                time.sleep(_TICK)
        self.kernels.stop()
        self._hand_back()

    def _do(self, chore: Callable[[], None], seconds: float) -> None:
        if time.monotonic() >= self.due.get(chore, 0):
            self.due[chore] = time.monotonic() + seconds
            try:
                chore()
            except (Problem, OSError) as outage:
                log("outage", "warning", detail=str(outage))
                self.due[chore] = time.monotonic() + 1
                self._wait_for_renewals()

    def _wait_for_renewals(self) -> None:
        """No trainer can renew a lease during an outage, so each gets time to do so afterwards."""
        self.due[self._reap] = time.monotonic() + self.settings.lease_seconds

    def _warm(self) -> None:
        """Only while no job runs, since a slow step would hold up the renewal of its lease."""
        if not self.children:
            self.kernels.step()
        if self.kernels.is_done:
            self.due[self._warm] = math.inf
            log("trainers_warm")

    def _fork(self, work: Callable[[Store], None]) -> int:
        self.store.database.engine.dispose()  # No connection may cross a fork.
        parent = os.getpid()
        if not (pid := os.fork()):
            self._as_child(work, parent)
        return pid

    def _as_child(self, work: Callable[[Store], None], parent: int) -> NoReturn:
        status = 0
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            die_with_parent(parent)
            collect_rarely()
            work(Store(self.settings))
        except (Problem, OSError) as outage:
            log("outage", "warning", detail=str(outage))
            status = _MET_AN_OUTAGE
        except Exception as error:
            log_bug(error)
        finally:
            os._exit(status)

    def _start(self) -> None:
        while len(self.children) < self.settings.trainers and (id := self.store.queue.receive()):
            with self.store.database.open() as connection:
                attempt = jobs.claim(connection, id, self.settings.lease_seconds)
            if attempt:
                inherited = psutil.Process().memory_info().rss
                pid = self._fork(lambda store, attempt=attempt: _attempt(store, attempt))  # type: ignore[misc]
                self.children.append(
                    Child(attempt, psutil.Process(pid), time.monotonic(), inherited)
                )

    def _collect(self) -> None:
        """A child stays on the list, and keeps its lease, until its end is in the database."""
        if self.sweeper and os.waitpid(self.sweeper, os.WNOHANG)[0]:
            self.sweeper = None
        for child in list(self.children):
            if child.exit_status is None:
                ended, status = os.waitpid(child.process.pid, os.WNOHANG)
                child.exit_status = os.waitstatus_to_exitcode(status) if ended else None
            if child.exit_status is not None:
                self._record_end(child)
                self.children.remove(child)

    def _record_end(self, child: Child) -> None:
        """None of this changes a job that the child itself has ended."""
        attempt = child.attempt
        with self.store.database.write() as connection:
            if child.broken_limit:
                jobs.fail(connection, attempt, child.broken_limit)
            elif child.exit_status == _MET_AN_OUTAGE:
                jobs.hand_back(connection, attempt, stage="waiting for a store")
                self.due[self._start] = time.monotonic() + self.settings.lease_seconds / 3
            else:
                jobs.reap(connection, attempt)
            state = jobs.state_of(connection, attempt.job)
        log("job", id=attempt.job, state=state, seconds=round(time.monotonic() - child.started, 3))

    def _alive(self) -> list[Child]:
        return [child for child in self.children if child.exit_status is None]

    def _watch(self) -> None:
        for child in self._alive():
            child.broken_limit = child.broken_limit or self._broken_limit(child)
            if child.broken_limit:
                child.process.kill()
        for child in self._alive():
            with self.store.database.open() as connection:
                if not jobs.holds(connection, child.attempt):
                    child.process.kill()

    def _broken_limit(self, child: Child) -> Problem | None:
        settings = self.settings
        if time.monotonic() - child.started > settings.job_seconds:
            detail = (
                f"The job ran past its {settings.job_seconds:,} seconds, which "
                "PLAINFIT_JOB_SECONDS sets."
            )
            return unusable("time_limit", detail)
        with suppress(psutil.Error):
            if child.process.memory_info().rss - child.inherited_bytes > settings.job_memory_bytes:
                return _out_of_memory(settings)
        return None

    def _renew(self) -> None:
        for child in self.children:
            with self.store.database.open() as connection:
                jobs.update(
                    connection, child.attempt, lease_until=time.time() + self.settings.lease_seconds
                )

    def _reap(self) -> None:
        with self.store.database.open() as connection:
            jobs.reap(connection)

    def _resend(self) -> None:
        with self.store.database.open() as connection:
            waiting = jobs.queued(connection)
        for id in waiting if waiting and not self.store.queue.size() else ():
            self.store.queue.send(id)

    def _sweep(self) -> None:
        self.sweeper = self.sweeper or self._fork(upkeep.sweep)

    def _hand_back(self) -> None:
        for child in self._alive():
            child.process.kill()
            child.process.wait()
        for child in self.children:
            with suppress(Problem), self.store.database.open() as connection:
                jobs.hand_back(connection, child.attempt)


def _out_of_memory(settings: Settings) -> Problem:
    limit = f"{settings.job_memory_bytes / MIB:,.0f} MiB"
    return unusable(
        "memory_limit",
        f"The job needed more memory than its {limit}, which PLAINFIT_JOB_MEMORY_BYTES sets.",
    )


@contextmanager
def _job_run(settings: Settings, report: Callable[[float, str], None]) -> Iterator[Run]:
    """A run with this machine's cores, and with the cluster if there is one."""
    cores = settings.job_cores or joblib.cpu_count()
    with threadpool_limits(1), ThreadPoolExecutor(cores) as pool, ExitStack() as stack:
        run = Run(map=pool.map if cores > 1 else map, cores=cores, report=report)
        if settings.dask_url:
            from plainfit.jobs.cluster import DaskCluster

            run.cluster = stack.enter_context(closing(DaskCluster(settings, run.warn)))
        yield run


def _attempt(store: Store, attempt: jobs.Attempt) -> None:
    """An outage is raised, so that the job goes back to the queue at no cost."""
    store.disk.check()
    try:
        with saved_progress(store, attempt) as report, _job_run(store.settings, report) as run:
            perform(store, attempt, run)
        return
    except Outage:
        raise
    except Refusal as refusal:
        problem = unusable(refusal.code, refusal.detail, refusal.field)
    except (MemoryError, duckdb.OutOfMemoryException):
        problem = _out_of_memory(store.settings)
    except (Problem, OSError, duckdb.IOException) as error:
        problem = (
            error
            if isinstance(error, Problem)
            else unavailable("The disk is full or cannot be written.")
        )
        if problem.code == "unavailable":
            # The job's own files are gone by now. If there is room, they may be what filled it.
            store.disk.check()
            time.sleep(store.settings.lease_seconds / 3)
            with store.database.open() as connection:
                if jobs.find(connection, attempt.job)["attempts"] < jobs.MOST_ATTEMPTS:
                    return
    except Exception as error:
        log_bug(error, job=attempt.job)
        problem = Problem(
            500, "internal_error", "The job met a bug in plainfit. Its log says where."
        )
    with store.database.open() as connection:
        jobs.fail(connection, attempt, problem)
