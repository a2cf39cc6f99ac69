"""The queue of job ids, on Huey's storage in SQLite or Redis.

The jobs table is the truth, so a lost message costs only time.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import orjson

from plainfit.errors import Outage
from plainfit.logs import log
from plainfit.settings import Settings


class Queue:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @cached_property
    def _storage(self) -> Any:
        from huey.storage import RedisStorage, SqliteStorage

        if url := self.settings.queue_url:
            from redis import ConnectionPool

            pool = ConnectionPool.from_url(url, socket_timeout=2, socket_connect_timeout=2)
            return RedisStorage("plainfit", blocking=False, connection_pool=pool)
        return SqliteStorage("plainfit", str(self.settings.data_dir.absolute() / "queue.db"))

    @contextmanager
    def _reaching(self) -> Iterator[Any]:
        try:
            yield self._storage
        except Exception as error:  # Each of Huey's stores raises its own driver's errors.
            log("queue", "error", cause=str(error))
            raise Outage("The queue is out of reach.") from error

    def send(self, job: str) -> None:
        with self._reaching() as storage:
            storage.enqueue(orjson.dumps(job))

    def receive(self) -> str | None:
        with self._reaching() as storage:
            message = storage.dequeue() if storage.queue_size() else None
            return str(orjson.loads(message)) if message else None

    def size(self) -> int:
        with self._reaching() as storage:
            return int(storage.queue_size())
