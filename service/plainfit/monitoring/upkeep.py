"""Merging the small segments that web workers write each second, so that a log is quick to read."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from plainfit.errors import Problem
from plainfit.logs import log
from plainfit.monitoring import segments
from plainfit.monitoring.traffic import Entries
from plainfit.store import Store, ownership, prediction_log, sweeping
from plainfit.store.counts import DAY
from plainfit.store.prediction_log import Segment

_MOST_MERGED = 500
"""Segments at once, so that replacing their records keeps no other writer waiting long."""


def sweep(store: Store) -> None:
    """Delete from the stores what is no longer wanted, and then tidy every log."""
    ownership.verify(store)
    sweeping.sweep(store)
    with store.database.open() as connection:
        names = prediction_log.names(connection)
    for name in names:
        try:
            compact(store, name)
        except Problem as problem:  # One log's damaged file must not leave the others unmerged.
            log("log_not_merged", "warning", model=name, cause=problem.detail)


def compact(store: Store, name: str, fewest: int = 2) -> None:
    """Merge wherever at least the `fewest` segments fit into one."""
    with store.database.open() as connection:
        found = prediction_log.between(connection, name, -math.inf, math.inf)
    for run in _runs(found):
        if len(run) >= fewest:
            with suppress(segments.Superseded):
                _merge(store, run)


def _runs(found: list[Segment]) -> Iterator[list[Segment]]:
    """Segments of one version and one day, which together are no more than a full one."""
    runs = defaultdict[tuple[int, float], list[Segment]](list)
    for segment in found:
        run = runs[segment.version, segment.first_at // DAY]
        size = segment.size + sum(each.size for each in run)
        if size > segments.FULL_BYTES or len(run) == _MOST_MERGED:
            yield run.copy()
            run.clear()
        run.append(segment)
    yield from runs.values()


def _merge(store: Store, run: list[Segment]) -> None:
    entries = Entries.joined([segments.read_entries(store, each) for each in run])
    truths = np.concatenate([segments.read_truths(store, each) for each in run])
    first = run[0]
    merged = segments.save(store, first.name, first.version, entries, compressed=True)
    segments.swap(store, run, segments.with_outcomes(store, merged, entries, truths))
