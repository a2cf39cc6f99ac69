"""One web worker's entries on their way to the log."""

import secrets
import threading
import time
from collections import deque
from dataclasses import dataclass, field

from plainfit.monitoring import segments
from plainfit.monitoring.traffic import Entries
from plainfit.settings import MIB
from plainfit.store import Store, loose_blobs, prediction_log, sweeping
from plainfit.store.counts import Key
from plainfit.store.prediction_log import Segment

MOST_WAITING_BYTES = 64 * MIB


@dataclass
class _Unwritten:
    """A segment to be. Once its blobs are `saved`, a later attempt only adds its record."""

    key: Key
    parts: list[Entries] = field(default_factory=list)
    saved: Segment | None = None
    saved_at: float = 0


class LogWriter:
    """Buffers entries and writes them as segments. Only `write` waits for a store.

    The database keeps the number of each writer's last segment, so a commit whose reply was lost
    is not made again.
    """

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._open: dict[Key, _Unwritten] = {}
        self._closed: deque[_Unwritten] = deque()
        self._waiting_bytes = 0
        self._name, self._next_number = secrets.token_hex(8), 1

    def add(self, key: Key, entries: Entries) -> bool:
        """Buffer entries. False if they are dropped, because the store is too far behind."""
        with self._lock:
            if self._waiting_bytes >= MOST_WAITING_BYTES:
                return False
            self._waiting_bytes += entries.size
            if key not in self._open:
                self._open[key] = _Unwritten(key)
            self._open[key].parts.append(entries)
            if sum(part.size for part in self._open[key].parts) >= segments.FULL_BYTES:
                self._closed.append(self._open.pop(key))
        return True

    def write(self) -> None:
        self._write_closed()
        self._close_all()
        self._write_closed()

    def abandon(self) -> list[tuple[Key, int]]:
        """Give up on what is unwritten, and say how many rows that is."""
        self._close_all()
        return [(each.key, len(part.ids)) for each in self._closed for part in each.parts]

    def _close_all(self) -> None:
        with self._lock:
            self._closed += self._open.values()
            self._open.clear()

    def _write_closed(self) -> None:
        while self._closed:
            self._commit(self._saved(unwritten := self._closed[0]))
            self._next_number += 1
            with self._lock:
                self._closed.popleft()
                self._waiting_bytes -= sum(part.size for part in unwritten.parts)

    def _saved(self, unwritten: _Unwritten) -> Segment:
        """Write its blobs, unless an earlier attempt's are still safe from the sweeper."""
        self._store.disk.check()  # The last room on a disk is for deleting.
        is_fresh = time.time() - unwritten.saved_at < loose_blobs.IN_FLIGHT_SECONDS / 2
        if not (unwritten.saved and is_fresh):
            key, entries, now = unwritten.key, Entries.joined(unwritten.parts), time.time()
            unwritten.saved = segments.save(self._store, key.name, key.version, entries)
            unwritten.saved_at = now
        return unwritten.saved

    def _commit(self, segment: Segment) -> None:
        with self._store.database.write() as connection:
            if prediction_log.is_written(connection, self._name, self._next_number):
                return
            prediction_log.mark_written(connection, self._name, self._next_number)
            is_added = prediction_log.add(connection, segment)
        if not is_added:
            sweeping.discard(self._store, segment.blobs)
