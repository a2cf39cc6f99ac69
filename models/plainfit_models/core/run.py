"""What a fit carries with it: its seed, progress, trace, warnings, deadline and cores."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from plainfit_models.core.errors import DataWarning, OutOfTime
from plainfit_models.core.stored import Stored

Item = TypeVar("Item")
Result = TypeVar("Result")
Shared = TypeVar("Shared")
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]

# Work of fewer seconds on one core gains nothing from other machines.
_LEAST_SECONDS_TO_SEND = 0.5
# Shorter units travel several to a task, as long as each thread still gets a few tasks.
_SECONDS_A_TASK, _TASKS_A_THREAD = 0.1, 4


class Cluster(Protocol):
    """Other machines that can do units of work."""

    def threads(self) -> int:
        """How many units they can do at once just now, which may be none."""

    def map(
        self,
        work: Callable[[Shared, Item, "Run"], Result],
        shared: Shared,
        items: Iterable[Item],
        run: "Run",
    ) -> Iterator[Result]:
        """`work(shared, item, run.child())` for each item, in order.

        `work` is pure, and everything can be pickled. `shared` is sent only once for successive
        calls. Whatever the machines have not done by the run's deadline, or cannot do, is done
        here by `run.map`.
        """


def _report_nothing(fraction: float, stage: str) -> None:
    pass


def _never_interrupt() -> None:
    pass


@dataclass
class Run:
    """One fit, or one evaluation.

    `map` may use a thread for each of the `cores`, and must keep its items' order. `deadline` is
    on the monotonic clock; long loops notice it by calling `steps` or `progress`. Those also call
    `interrupt`, which raises an error if the work is no longer wanted. `encoder` is the sentence
    encoder that learners may use. It does not travel, so a run that has one has no cluster.

    `earlier_clusters` is the cluster that the version before gives to each row of the dataset, or
    -1, so that a clusterer can keep that version's numbers.
    """

    seed: int = 0
    full_trace: bool = False
    deadline: float | None = None
    map: Map = map
    report: Callable[[float, str], None] = _report_nothing
    traced: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[DataWarning] = field(default_factory=list)
    cores: int = 1
    cluster: Cluster | None = None
    interrupt: Callable[[], None] = _never_interrupt
    encoder: Stored | None = None
    earlier_clusters: NDArray[Any] | None = None

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def trace(self, **figures: Any) -> None:
        """Record one step of training, as plain values. Steps count from 1 unless given."""
        self.traced.append({"step": len(self.traced) + 1, **figures})

    def warn(self, warning: DataWarning) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def progress(self, fraction: float, stage: str) -> None:
        self.interrupt()
        if self.deadline is not None and time.monotonic() > self.deadline:
            raise OutOfTime
        self.report(fraction, stage)

    def steps(self, count: int, noun: str) -> Iterator[int]:
        """`range(count)`, reporting "<noun> 3 of 10" on the way."""
        for step in range(count):
            self.progress(step / count, f"{noun} {step + 1} of {count}")
            yield step

    def part(self, start: float, end: float) -> "Run":
        """This run afresh from its seed, for the stretch of its progress from `start` to `end`."""

        def report(fraction: float, stage: str) -> None:
            self.report(start + fraction * (end - start), stage)

        return replace(self, report=report)

    def child(self, parallel: bool = False) -> "Run":
        """A run for inner work, such as a fold, with its own progress, trace and warnings.

        It shares this run's seed and deadline. It has one core, or with `parallel` this run's
        cores and cluster.
        """
        child = Run(
            self.seed, deadline=self.deadline, interrupt=self.interrupt, encoder=self.encoder
        )
        if parallel:
            return replace(child, map=self.map, cores=self.cores, cluster=self.cluster)
        return child

    def each(
        self, work: Callable[[Item, "Run"], Result], items: Sequence[Item], noun: str
    ) -> list[Result]:
        """`work(item, a child run)` for every item, on all of this run's cores."""
        if len(items) == 1:
            return [work(items[0], replace(self, full_trace=False, traced=[], warnings=[]))]
        results = self.map(lambda index: work(items[index], self.child()), range(len(items)))
        return self._collect(results, len(items), noun)

    def cluster_threads(self, seconds: float) -> int:
        """The cluster's threads for work that would take one core so long. 0 means to stay here."""
        return self.cluster.threads() if self.cluster and seconds >= _LEAST_SECONDS_TO_SEND else 0

    def distribute(
        self,
        work: Callable[[Shared, Item, "Run"], Result],
        shared: Shared,
        items: Sequence[Item],
        noun: str,
        seconds: float,
    ) -> list[Result]:
        """Like `each`, but on the cluster if the items, at about `seconds` each, are worth sending.

        See `Cluster.map` for what `work` must be.
        """
        count = len(items)
        threads = self.cluster_threads(seconds * count) if count > 1 else 0
        if not (self.cluster and threads):
            return self.each(partial(work, shared), items, noun)
        size = max(min(int(_SECONDS_A_TASK / seconds), count // (_TASKS_A_THREAD * threads)), 1)
        batches = (range(count)[start : start + size] for start in range(0, count, size))
        results = self.cluster.map(partial(_do_batch, work, items), shared, batches, self)
        return self._collect(chain.from_iterable(results), count, noun)

    def _collect(self, results: Iterable[Result], count: int, noun: str) -> list[Result]:
        collected = []
        self.progress(0, f"{noun} 1 of {count}")
        for result in results:
            collected.append(result)
            current = min(len(collected) + 1, count)
            self.progress(len(collected) / count, f"{noun} {current} of {count}")
        return collected


def _do_batch(
    work: Callable[[Shared, Item, Run], Result],
    items: Sequence[Item],
    shared: Shared,
    indices: range,
    run: Run,
) -> list[Result]:
    return [work(shared, items[index], run.child()) for index in indices]
