"""Prometheus's counts for each version, which every web worker keeps in a file of its own.

They are not prometheus_client's counters, since those would hold 3 KB of a worker's memory for
every version that it has ever served.
"""

import os
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np
from prometheus_client.core import CounterMetricFamily

from plainfit.prediction.model_cache import LoadedModel
from plainfit.tabular.row_reader import Batch

_RECORD = np.dtype([("name", "S64"), ("version", "i8"), ("rows", "i8"), ("unseen", "i8")])
_METRICS = {
    "rows": ("plainfit_predictions", "Rows predicted."),
    "unseen": ("plainfit_unseen_values", "Categories that training never held."),
}
_MOST_REMEMBERED = 1000


class PredictionCounts:
    """The file has a record for each version. It is mapped, so counting makes no system call."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / f"{os.getpid()}.predictions"
        self._lock = threading.Lock()
        self._use(np.zeros(0, _RECORD))
        self._index_of = lru_cache(_MOST_REMEMBERED)(self._find_or_append)

    def observe(self, loaded: LoadedModel, batch: Batch, *_: object) -> None:
        """An observer of the predictor. A full disk loses the count, and fails no request."""
        with self._lock, suppress(OSError):
            index = self._index_of(loaded.name, loaded.version)
            self._rows[index] += len(batch.table)
            if batch.unseen:
                self._unseen[index] += sum(map(len, batch.unseen.values()))

    def _use(self, records: np.ndarray) -> None:
        self._records, self._rows, self._unseen = records, records["rows"], records["unseen"]

    def _find_or_append(self, name: str, version: int) -> int:
        is_own = (self._records["version"] == version) & (self._records["name"] == name.encode())
        if is_own.any():
            return int(is_own.argmax())
        with self._path.open("ab") as file:
            index = file.tell() // _RECORD.itemsize
            file.truncate(index * _RECORD.itemsize)  # A full disk may have left part of a record.
            file.write(np.array((name, version, 0, 0), _RECORD).tobytes())
        self._use(np.asarray(np.memmap(self._path, _RECORD, "r+")))
        return index

    def collect(self) -> Iterator[CounterMetricFamily]:
        """The sums over this machine's workers, with those that have ended."""
        files = [np.fromfile(path, _RECORD) for path in self._path.parent.glob("*.predictions")]
        for field, (metric, help) in _METRICS.items():
            sums = Counter[tuple[bytes, int]]()
            for records in files:
                for name, version, count in records[["name", "version", field]].tolist():
                    sums[name, version] += count
            family = CounterMetricFamily(metric, help, labels=["model", "version"])
            for (name, version), count in sums.items():
                family.add_metric([name.decode(), str(version)], count)
            yield family
