"""Merging the small segments that web workers write each second, so that a log is quick to read."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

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
        compact(store, name)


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
    """Merge segments. A damaged one stays as it is, since its file may yet be put back."""
    whole, losses = {}, segments.Losses()
    for segment in run:
        with losses.skipping(segment):
            truths = segments.read_truths(store, segment)
            whole[segment] = segments.read_entries(store, segment), truths
    if len(whole) < 2:
        return
    entries = Entries.joined([entries for entries, _ in whole.values()])
    truths = segments.Truths(*np.hstack([truths for _, truths in whole.values()]))
    merged = segments.save(store, run[0].name, run[0].version, entries, compressed=True)
    segments.swap(store, list(whole), segments.with_outcomes(store, merged, entries, truths))
