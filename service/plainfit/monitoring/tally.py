"""One web worker's counts, which it keeps in memory and saves to rows of its own."""

import secrets
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from plainfit.errors import Problem
from plainfit.logs import log
from plainfit.monitoring.baselines import Baseline, find_baseline
from plainfit.monitoring.bins import count
from plainfit.monitoring.traffic import Traffic
from plainfit.settings import MIB
from plainfit.store import Store, counts
from plainfit.store.counts import Key
from plainfit_models.core.table import Array

_MOST_UNBINNED_BYTES = 64 * MIB
_IDLE_SECONDS = 60
_IDLE_TOTALS_SECONDS = 600
"""Longer than for bins, since a call after its totals are forgotten takes a new row to store."""


@dataclass
class _Totals:
    """An hour's counts. `bins` has each column's in turn, and last those of the answers.

    `writer` is new each time, so totals that were forgotten here are never saved over.
    """

    writer: str = field(default_factory=lambda: secrets.token_hex(8))
    row_count: int = 0
    dropped: int = 0
    bins: Array | None = None


def count_traffic(baseline: Baseline, traffic: Traffic) -> Array:
    cells = traffic.cells.by_column(traffic.schema)
    pairs = zip(baseline["columns"], traffic.schema.features, strict=True)
    columns = [count(bins, column, cells[column.name]) for bins, column in pairs]
    answers = count(baseline["predictions"], traffic.answer_column, traffic.answers)
    return np.concatenate([*columns, answers])


class Tally:
    """Counts traffic in each version's bins.

    Only `write` waits for a store. A version's first rows wait until that has its bins.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._baselines: dict[tuple[str, int], Baseline] = {}
        self._counted_at: dict[tuple[str, int], float] = {}
        self._unbinned = defaultdict[tuple[str, int], list[tuple[Key, Traffic]]](list)
        self._totals = defaultdict[Key, _Totals](_Totals)
        self._saved: dict[Key, tuple[int, int]] = {}
        self._saved_at: dict[Key, float] = {}

    def add(self, key: Key, traffic: Traffic) -> None:
        with self._lock:
            if key[:2] in self._baselines:
                self._count(key, traffic)
            elif self._unbinned_bytes() < _MOST_UNBINNED_BYTES:
                self._unbinned[key[:2]].append((key, traffic))
            else:
                log("rows_uncounted", "warning", model=key.name, rows=traffic.row_count)

    def add_dropped(self, key: Key, row_count: int) -> None:
        """Count rows that the log had no room for."""
        with self._lock:
            self._totals[key].dropped += row_count

    def _unbinned_bytes(self) -> int:
        return sum(each.cells.size for waiting in self._unbinned.values() for _, each in waiting)

    def _count(self, key: Key, traffic: Traffic) -> None:
        totals, found = self._totals[key], count_traffic(self._baselines[key[:2]], traffic)
        totals.row_count += traffic.row_count
        totals.bins = found if totals.bins is None else totals.bins + found
        self._counted_at[key[:2]] = time.monotonic()

    def write(self) -> None:
        try:
            for name, version in list(self._unbinned):
                self._fetch_baseline(name, version)
        finally:
            self._save()
        self._forget_idle_totals()
        self._forget_idle_baselines()

    def _fetch_baseline(self, name: str, version: int) -> None:
        """Get a version's bins, and count the rows that waited for them.

        Only an outage is waited out, so a version that cannot have bins holds up no other.
        """
        try:
            baseline = find_baseline(self._store, name, version)
        except Exception as error:
            code = error.code if isinstance(error, Problem) else None
            if code != "unavailable":
                with self._lock:
                    del self._unbinned[name, version]
            if code == "not_found":  # It has been deleted.
                return
            raise
        with self._lock:
            self._baselines[name, version] = baseline
            for key, traffic in self._unbinned.pop((name, version)):
                self._count(key, traffic)

    def _unsaved(self) -> dict[Key, _Totals]:
        return {
            key: replace(totals)
            for key, totals in self._totals.items()
            if self._saved.get(key) != (totals.row_count, totals.dropped)
        }

    def _save(self) -> None:
        with self._lock:
            unsaved = self._unsaved()
        if not unsaved:
            return
        self._store.disk.check()  # The last room on a disk is for deleting.
        with self._store.database.open() as connection:
            for key, totals in unsaved.items():
                counts.save(connection, key, **vars(totals))
        self._saved |= {key: (each.row_count, each.dropped) for key, each in unsaved.items()}
        self._saved_at |= dict.fromkeys(unsaved, time.monotonic())

    def _forget_idle_totals(self) -> None:
        with self._lock:
            for key in self._totals.keys() - self._unsaved().keys():
                if time.monotonic() - self._saved_at[key] > _IDLE_TOTALS_SECONDS:
                    del self._totals[key], self._saved[key], self._saved_at[key]

    def _forget_idle_baselines(self) -> None:
        """Or the bins of versions that have been replaced would pile up, outside any limit."""
        with self._lock:
            for version, counted_at in list(self._counted_at.items()):
                if time.monotonic() - counted_at > _IDLE_SECONDS:
                    del self._baselines[version], self._counted_at[version]
