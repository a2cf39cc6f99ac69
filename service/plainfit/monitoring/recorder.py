"""Counting and logging every prediction, at almost no cost to its request.

A request only adds references to a buffer. One thread joins them into columns and bins them, and
never waits for a store. The counts and the log each have a thread of their own to write them.
"""

import secrets
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from itertools import count
from typing import Any

from plainfit.errors import Problem
from plainfit.logs import log, log_bug
from plainfit.monitoring.log_writer import LogWriter
from plainfit.monitoring.tally import Tally
from plainfit.monitoring.traffic import Entries, Request, Traffic
from plainfit.prediction.answers import Answers, indices_among
from plainfit.prediction.model_cache import LoadedModel, ModelCache
from plainfit.prediction.options import Options
from plainfit.prediction.predictor import Caller
from plainfit.settings import MIB
from plainfit.store.counts import HOUR, Key
from plainfit.tabular.row_reader import Batch

WRITE_SECONDS = 1.0
_CELL_BYTES, _ARRAY_BYTES = 8, 120
_BULK_BYTES_A_COLUMN = 2**16
"""So much waiting is worth a turn of the binning thread, and holds up no request for long."""
_MOST_WAITING_BYTES = 32 * MIB


def wait_for_entries(until: float) -> None:
    """Let every web worker write what it answered before then, if its store keeps up."""
    time.sleep(max(until + 2 * WRITE_SECONDS - time.time(), 0))


class Recorder:
    def __init__(self, cache: ModelCache) -> None:
        self._cache = cache
        self._tally, self._log = Tally(cache.store), LogWriter(cache.store)
        self._waiting: deque[tuple[Any, ...]] = deque()
        self._waiting_bytes = 0
        self._id_prefix, self._request_numbers = f"p{secrets.token_hex(6)}", count()
        self._binning = threading.Lock()
        self._is_due, self._is_stopping = threading.Event(), threading.Event()
        self._threads = [
            threading.Thread(target=self._bin_when_due, daemon=True),
            threading.Thread(target=self._write_often, args=[self._tally.write], daemon=True),
            threading.Thread(target=self._write_often, args=[self._log.write], daemon=True),
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Stop the threads, once all that waits is written or its store has failed."""
        self._is_stopping.set()
        self._is_due.set()
        for thread in self._threads:
            thread.join()
        # Last, since the counts say how many rows the log has dropped.
        for key, row_count in self._log.abandon():
            self._tally.add_dropped(key, row_count)
        _attempt(self._tally.write)

    def observe(
        self, loaded: LoadedModel, batch: Batch, answers: Answers, options: Options, caller: Caller
    ) -> None:
        """An observer of the predictor. It gives the answers their ids, if the model is logged."""
        if caller.is_trying:
            return
        table, ids = batch.table, None
        if loaded.name in self._cache.latest.logged_names():
            ids = self._identify(batch, answers, options)
        if not (row_count := len(table.rows)):
            return
        has_own_threshold = options.threshold is not None
        self._waiting.append(
            (time.time(), loaded, batch, answers.found, ids, caller.key_name, has_own_threshold)
        )
        # Threads may race to add to this, which only makes a turn come a little late.
        width = len(table.columns) + 1
        cell_count = row_count * (width + len(loaded.labels))
        self._waiting_bytes += _ARRAY_BYTES * width + _CELL_BYTES * cell_count
        if self._waiting_bytes > _MOST_WAITING_BYTES:
            _attempt(self._bin)  # The thread cannot keep up, so its work is shared.
        elif self._waiting_bytes > _BULK_BYTES_A_COLUMN * width and not self._is_due.is_set():
            self._is_due.set()

    def _identify(self, batch: Batch, answers: Answers, options: Options) -> list[str]:
        """Put an id for each answered row in the answers. Returns them in the table's order."""
        table, ids = batch.table, list[Any](options.ids or ())
        if not ids:
            start = f"{self._id_prefix}-{next(self._request_numbers):x}-"
            ids = [f"{start}{row}" for row in range(batch.count)]
        if len(table.rows) == batch.count and table.offsets is None:
            answers.ids = ids
            return ids
        indices = indices_among(table.rows, batch.count).tolist()
        answers.ids = [id if index >= 0 else None for id, index in zip(ids, indices, strict=True)]
        return [ids[row] for row in table.rows.tolist()]

    def _bin(self) -> None:
        with self._binning:
            self._waiting_bytes = 0
            groups = defaultdict[tuple[str, int, float, bool], list[Request]](list)
            for _ in range(len(self._waiting)):
                request = Request._make(self._waiting.popleft())
                at, loaded, _, _, ids, _, _ = request
                groups[loaded.name, loaded.version, at // HOUR, ids is not None].append(request)
            for (name, version, hour, is_logged), requests in groups.items():
                key, traffic = Key(name, version, int(hour)), Traffic.of(requests)
                self._tally.add(key, traffic)
                if is_logged and not self._log.add(key, Entries.of(requests, traffic.cells)):
                    self._tally.add_dropped(key, traffic.row_count)

    def _bin_when_due(self) -> None:
        while not self._is_stopping.is_set():
            self._is_due.wait()
            self._is_due.clear()
            _attempt(self._bin)

    def _write_often(self, write: Callable[[], None]) -> None:
        is_last = False
        while not is_last:
            is_last = self._is_stopping.wait(WRITE_SECONDS)
            _attempt(self._bin)
            _attempt(write)


def _attempt(work: Callable[[], None]) -> None:
    """Do some work, and log its failure. What a store did not take is kept for the next time."""
    try:
        work()
    except (Problem, OSError) as error:
        log("monitoring_delayed", "warning", cause=str(error))
    except Exception as error:
        log_bug(error)
