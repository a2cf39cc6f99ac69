"""The job worker. It claims jobs, forks a child for each, and watches over them."""

import math
import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import NoReturn

import psutil

from plainfit.errors import Problem, unusable
from plainfit.jobs.attempt import out_of_memory, run_attempt
from plainfit.jobs.kernels import KernelLoader
from plainfit.logs import log, log_bug
from plainfit.monitoring import upkeep
from plainfit.processes import collect_rarely, die_with_parent
from plainfit.settings import Settings
from plainfit.store import Store, jobs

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
        """Put off taking jobs from silent trainers, who cannot renew a lease in an outage."""
        self.due[self._reap] = time.monotonic() + self.settings.lease_seconds

    def _warm(self) -> None:
        """Load the next kernels, unless a job runs, whose lease a slow step could let expire."""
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
                pid = self._fork(partial(run_attempt, attempt=attempt))
                self.children.append(
                    Child(attempt, psutil.Process(pid), time.monotonic(), inherited)
                )

    def _collect(self) -> None:
        """Record the ends of children. Each keeps its lease until its end is in the database."""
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
        """Fail or requeue a child's job, unless the child has ended the job itself."""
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
                return out_of_memory(settings)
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
