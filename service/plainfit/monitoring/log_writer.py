"""One web worker's entries on their way to the log."""

import secrets
import threading
from collections import deque
from typing import NamedTuple

from plainfit.monitoring import segments
from plainfit.monitoring.traffic import Entries
from plainfit.settings import MIB
from plainfit.store import Store, prediction_log, sweeping
from plainfit.store.counts import Key

MOST_WAITING_BYTES = 64 * MIB


class _Unwritten(NamedTuple):
    """The `id` stays the same from one attempt to the next, so no row is ever logged twice."""

    id: str
    key: Key
    parts: list[Entries]


class LogWriter:
    """Only `write` waits for a store."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._open: dict[Key, _Unwritten] = {}
        self._closed: deque[_Unwritten] = deque()
        self._waiting_bytes = 0

    def add(self, key: Key, entries: Entries) -> bool:
        """False if they are dropped, because the store has fallen too far behind."""
        with self._lock:
            if self._waiting_bytes >= MOST_WAITING_BYTES:
                return False
            self._waiting_bytes += entries.size
            if key not in self._open:
                self._open[key] = _Unwritten(secrets.token_hex(16), key, [])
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
        return [(key, len(part.ids)) for _, key, parts in self._closed for part in parts]

    def _close_all(self) -> None:
        with self._lock:
            self._closed += self._open.values()
            self._open.clear()

    def _write_closed(self) -> None:
        while self._closed:
            id, key, parts = self._closed[0]
            self._store.disk.check()  # The last room on a disk is for deleting.
            segment = segments.save(self._store, id, key.name, key.version, Entries.joined(parts))
            with self._store.database.open() as connection:
                is_added = prediction_log.add(connection, segment)
            with self._lock:
                self._closed.popleft()
                self._waiting_bytes -= sum(part.size for part in parts)
            if not is_added:
                sweeping.discard(self._store, segment.blobs)
