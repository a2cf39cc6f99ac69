"""One job's use of a Dask cluster. Only a service that has `PLAINFIT_DASK_URL` imports this.

Dask places the tasks, repeats those of a worker that dies, and drops all that a job had there when
its connection closes. Whatever else goes wrong, the units that are left are done locally. They are
pure, so one that failed by its own fault then fails in the same way, under the job's own limits.
"""

import pickle
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from itertools import chain, islice
from typing import Any

import distributed
from distributed.client import ClosedClientError

from plainfit.jobs.cluster_task import RELEASE, Reply, Terms, perform
from plainfit.logs import log
from plainfit.settings import Settings
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.run import Run

_CONNECTING_SECONDS, _ANSWERING_SECONDS = 5, 20
_SURVEY_SECONDS = _DELIVERY_SECONDS = _LATE_SECONDS = 1
# For each of the cluster's threads, a job has this many tasks there, so that other jobs get a turn,
# and holds this many units, counting those whose results wait for an earlier one.
_TASKS_A_THREAD, _UNITS_A_THREAD = 2, 8

warnings.filterwarnings("ignore", "Sending large graph", module="distributed")


@dataclass
class _Unit:
    item: Any
    task: Future[Reply] | None = None

    @property
    def error(self) -> str:
        """Why its task came to nothing, if it did."""
        if not (self.task and self.task.done()):
            return ""
        if self.task.cancelled():
            return "cancelled"
        error = self.task.exception()
        return type(error).__name__ if error else self.task.result().error

    @property
    def has_result(self) -> bool:
        return bool(self.task and self.task.done() and not self.error)

    def result(self) -> Any:
        assert self.task
        return pickle.loads(self.task.result().result)


class _Client(distributed.Client):
    def start(self, **options: Any) -> None:
        """Connect, with a timeout of our own.

        Dask's own timeout misses a scheduler that takes the connection and then says nothing.
        """
        timeout_seconds = _CONNECTING_SECONDS + _LATE_SECONDS
        super().start(callback_timeout=timeout_seconds, **options)  # type: ignore[no-untyped-call]


class DaskCluster:
    """A `Cluster` on Dask. It connects when it is first needed, and serves one thread."""

    def __init__(self, settings: Settings, warn: Callable[[DataWarning], None]) -> None:
        self._settings, self._warn = settings, warn
        self._client: Any = None
        self._is_lost = False
        self._is_ours: dict[str, bool] = {}
        self._usable: dict[str, int] = {}
        self._refused: list[str] = []
        self._shared: tuple[Any, distributed.Future[Any]] | None = None

    def close(self) -> None:
        if self._client:
            with suppress(OSError):
                self._client.close(timeout=_CONNECTING_SECONDS)

    def threads(self) -> int:
        if self._is_lost:
            return 0
        try:
            self._survey()
        except (OSError, ValueError, RuntimeError) as error:
            log("outage", "warning", detail=f"Dask: {error!r}")
            self._is_lost, self._usable = True, {}
            self._fall_back("The Dask scheduler was out of reach")
            return 0
        if not self._usable:
            self._fall_back(f"The Dask scheduler had no worker with plainfit {RELEASE}")
        return sum(self._usable.values())

    def _survey(self) -> None:
        """Find the workers that have this release, by their addresses, and their threads."""
        self._client = self._client or _Client(  # type: ignore[no-untyped-call]
            self._settings.dask_url, timeout=_CONNECTING_SECONDS, set_as_default=False
        )
        if self._client.status != "running":
            raise ConnectionError("The connection was lost.")
        workers = self._ask(self._client.scheduler.identity, n_workers=-1)["workers"]
        if new := [address for address in workers if address not in self._is_ours]:
            releases = self._ask(
                self._client.run, version, "plainfit", workers=new, on_error="return"
            )
            for address, release in releases.items():
                if not isinstance(release, OSError):  # It has died since it was listed.
                    self._admit(address, workers[address]["name"], release)
        self._usable = {a: each["nthreads"] for a, each in workers.items() if self._is_ours.get(a)}
        self._refused = [address for address in workers if address not in self._usable]

    def _ask(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """Call a method of the client, which by itself would wait for ever."""
        return self._client.sync(method, *arguments, callback_timeout=_ANSWERING_SECONDS, **options)

    def _admit(self, address: str, name: str, release: str | Exception) -> None:
        self._is_ours[address] = release == RELEASE
        if release != RELEASE:
            found = f"plainfit {release}" if isinstance(release, str) else "no plainfit"
            detail = f'The Dask worker "{name}" was given no work: it has {found}, not {RELEASE}.'
            self._warn({"code": "worker_refused", "detail": detail})

    def _fall_back(self, cause: str) -> None:
        self._shared = None  # The cluster may have lost it.
        detail = f"{cause}, so work that was meant for the cluster ran on the job's own machine."
        self._warn({"code": "cluster_unavailable", "detail": detail})

    def map(
        self, work: Callable[[Any, Any, Run], Any], shared: Any, items: Iterable[Any], run: Run
    ) -> Iterator[Any]:
        waiting, sent = map(_Unit, items), deque[_Unit]()
        try:
            if self._usable:
                yield from self._on_workers(work, shared, waiting, sent, run)
        except (CancelledError, ClosedClientError):  # The connection broke between two tasks.
            self._can_go_on(None, "cancelled")
        finally:
            _cancel(unit.task for unit in sent if unit.task)

        def at_home(unit: _Unit) -> Any:
            return unit.result() if unit.has_result else work(shared, unit.item, run.child())

        yield from run.map(at_home, chain(sent, waiting))

    def _on_workers(
        self, work: Any, shared: Any, waiting: Iterator[_Unit], sent: deque[_Unit], run: Run
    ) -> Iterator[Any]:
        """Results in order, for as long as the cluster gives them. Other units stay in `sent`."""
        allowed = list(self._usable) if self._refused else None
        deadline = run.deadline and run.deadline - time.monotonic() + time.time()
        terms = Terms(RELEASE, run.seed, deadline, self._settings.job_memory_bytes)
        if not self._shared or self._shared[0] is not shared:
            self._shared = shared, self._send(shared, allowed)
        arguments = terms, self._send(work, allowed), self._shared[1]
        self._deliver(self._shared[1])
        executor = self._client.get_executor(pure=False, workers=allowed)
        survey_due = time.monotonic() + _SURVEY_SECONDS
        while not (deadline and time.time() > deadline + _LATE_SECONDS):
            for unit in islice(waiting, self._room(sent)):
                sent.append(unit)
                unit.task = executor.submit(perform, *arguments, pickle.dumps(unit.item))
            if not sent:
                return
            if sent[0].has_result:
                yield sent.popleft().result()
                continue
            wait(_unfinished(sent), _SURVEY_SECONDS / 4, FIRST_COMPLETED)
            error = next((unit.error for unit in sent if unit.error), "")
            if error or time.monotonic() > survey_due:
                if not self._can_go_on(allowed, error):
                    return
                survey_due = time.monotonic() + _SURVEY_SECONDS

    def _room(self, sent: deque[_Unit]) -> int:
        threads = sum(self._usable.values())
        tasks = _TASKS_A_THREAD * threads - len(_unfinished(sent))
        return max(min(tasks, _UNITS_A_THREAD * threads - len(sent)), 0)

    def _can_go_on(self, allowed: list[str] | None, error: str) -> bool:
        if not self.threads():
            return False
        if error:
            self._fall_back(f"A task failed on the Dask cluster ({error})")
            return False
        if allowed and self._usable.keys().isdisjoint(allowed):
            self._fall_back("The job's Dask workers were all lost")
            return False
        return True

    def _send(self, value: Any, allowed: list[str] | None) -> "distributed.Future[Any]":
        """Put a value on the cluster.

        As a task and not by `scatter`, so that it outlives the workers that hold it.
        """
        sent: distributed.Future[Any] = self._client.submit(
            pickle.loads, pickle.dumps(value), pure=False, workers=allowed
        )
        return sent

    def _deliver(self, sent: "distributed.Future[Any]") -> None:
        """Have each worker fetch a copy, since Dask places a few tasks only where their data is."""
        executors = (self._client.get_executor(pure=False, workers=[a]) for a in self._usable)
        fetches = [executor.submit(id, sent) for executor in executors]
        _cancel(wait(fetches, _DELIVERY_SECONDS).not_done)


def _unfinished(units: Iterable[_Unit]) -> list[Future[Reply]]:
    return [unit.task for unit in units if unit.task and not unit.task.done()]


def _cancel(tasks: Iterable[Future[Any]]) -> None:
    for task in tasks:
        task.cancel()
