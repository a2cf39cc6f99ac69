"""What a fit carries with it: its seed, progress, trace, warnings, deadline and cores."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from plainfit_models.core.errors import DataWarning, OutOfTime

Item = TypeVar("Item")
Result = TypeVar("Result")
Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


def _tell_no_one(fraction: float, stage: str) -> None:
    pass


@dataclass
class Run:
    """One fit, or one evaluation.

    `map` may use a thread for each of the `cores`, and must keep its items' order. `deadline` is
    on the monotonic clock; long loops notice it by calling `steps` or `progress`.
    """

    seed: int = 0
    full_trace: bool = False
    deadline: float | None = None
    map: Map = map
    report: Callable[[float, str], None] = _tell_no_one
    traced: list[dict[str, Any]] = field(default_factory=list)
    warnings: list[DataWarning] = field(default_factory=list)
    cores: int = 1

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def trace(self, **figures: Any) -> None:
        """Record one step of the working, as plain values. Steps count from 1 unless given."""
        self.traced.append({"step": len(self.traced) + 1, **figures})

    def warn(self, warning: DataWarning) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def progress(self, fraction: float, stage: str) -> None:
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

    def quiet(self) -> "Run":
        """This run's cores and deadline, without its progress, trace or warnings."""
        return Run(self.seed, deadline=self.deadline, map=self.map, cores=self.cores)

    def aside(self) -> "Run":
        """A run on one core whose progress, trace and warnings are not this one's: a fold's."""
        return Run(self.seed, deadline=self.deadline)

    def each(
        self, work: Callable[[Item, "Run"], Result], items: Sequence[Item], noun: str
    ) -> list[Result]:
        """`work(item, a run aside)` for every item, on all of this run's cores."""
        if len(items) == 1:
            return [work(items[0], replace(self, full_trace=False, traced=[], warnings=[]))]
        results = []
        self.progress(0, f"{noun} 1 of {len(items)}")
        for result in self.map(lambda place: work(items[place], self.aside()), range(len(items))):
            results.append(result)
            current = min(len(results) + 1, len(items))
            self.progress(len(results) / len(items), f"{noun} {current} of {len(items)}")
        return results
