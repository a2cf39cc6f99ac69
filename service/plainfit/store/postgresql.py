"""Records in PostgreSQL, through a bounded number of connections that never wait for ever."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

import psycopg
import sqlalchemy as sa
from psycopg.abc import PQGen
from psycopg.errors import ConnectionTimeout, ReadOnlySqlTransaction

from plainfit.blocking import leave_event_loop
from plainfit.errors import Outage
from plainfit.store.database import ENGINE_OPTIONS, READ_CHANGES, Connection, Database, outage

POOLED, READERS = 5, 5
"""The most connections that one process opens for transactions, and for `changes`."""

_CONNECT_SECONDS = 3
_PROBE_AFTER_SECONDS = 1
"""Long enough for all who queued behind a timeout to be refused, and not to wait for another."""
_FROZEN_WRITER_SECONDS = 30
_READ_ONLY = "The database is read-only."
Result = TypeVar("Result")


class _TimedConnection(psycopg.Connection[Any]):
    """Gives up on a silent server. A frozen one enforces none of its own timeouts."""

    timeout = math.inf

    def wait(self, gen: PQGen[Result], *arguments: Any, **options: Any) -> Result:
        try:
            return super().wait(self._timed(gen), *arguments, **options)
        except ConnectionTimeout:
            self.pgconn.finish()
            raise

    def _timed(self, exchange: PQGen[Result]) -> PQGen[Result]:
        """Pass an exchange on, and raise if the server is silent for too long.

        psycopg resumes an exchange ten times a second, whether or not the socket is ready.
        """
        heard_at = time.monotonic()
        try:
            awaited = next(exchange)
            while True:
                if ready := (yield awaited):
                    heard_at = time.monotonic()
                elif time.monotonic() - heard_at > self.timeout:
                    raise ConnectionTimeout(f"no answer in {self.timeout} seconds")
                awaited = exchange.send(ready)
        except StopIteration as end:
            result: Result = end.value
            return result


class PostgreSQL(Database):
    def __init__(self, url: str, timeout: int) -> None:
        engine = sa.create_engine(
            sa.make_url(url).set(drivername="postgresql+psycopg"),
            pool_pre_ping=True,
            pool_size=POOLED,
            max_overflow=0,
            pool_timeout=timeout,
            **ENGINE_OPTIONS,
        )
        sa.event.listen(engine, "do_connect", lambda *_: self._connect())
        super().__init__(engine)
        self._timeout = timeout
        self._one_writer = threading.Lock()
        self._next_probe: float | None = None
        self._readers: SimpleQueue[psycopg.Cursor[Any] | None] = SimpleQueue()
        for _ in range(READERS):
            self._readers.put(None)

    def _connect(self, autocommit: bool = False) -> _TimedConnection:
        _, given = self.engine.dialect.create_connect_args(self.engine.url)
        options: dict[str, Any] = {"connect_timeout": _CONNECT_SECONDS, **given}
        # No statement is prepared, since a pooler may give each transaction another session.
        connection = _TimedConnection.connect(
            autocommit=autocommit, prepare_threshold=None, **options
        )
        connection.timeout = self._timeout
        return connection

    def changes(self) -> int:
        leave_event_loop()
        try:
            reader = self._readers.get(timeout=self._timeout)
        except Empty:
            raise Outage("The database does not answer.") from None
        try:
            if self._next_probe is not None:
                self._probe_alone(self._next_probe)
            reader, changes = self._read_changes(reader)
            self._next_probe = None
            return changes
        except psycopg.Error as error:
            reader = None
            silent = isinstance(error, ConnectionTimeout)
            self._next_probe = time.monotonic() + _PROBE_AFTER_SECONDS if silent else None
            raise outage(error) from error
        finally:
            self._readers.put(reader)

    def _probe_alone(self, next_probe: float) -> None:
        """While the server is silent, one caller waits for it and the rest are refused at once."""
        if time.monotonic() < next_probe:
            raise Outage("The database does not answer.")
        self._next_probe = time.monotonic() + self._timeout

    def _read_changes(self, reader: psycopg.Cursor[Any] | None) -> tuple[psycopg.Cursor[Any], int]:
        if reader is not None:
            try:
                return reader, reader.execute(READ_CHANGES).fetchall()[0][0]
            except ConnectionTimeout:
                raise
            except psycopg.Error:  # The connection may be from before a restart.
                reader.connection.close()
        reader = self._connect(autocommit=True).cursor()
        return reader, reader.execute(READ_CHANGES).fetchall()[0][0]

    def check(self) -> None:
        self.changes()
        with self.open() as connection:
            read_only = connection.scalar(sa.text("SHOW transaction_read_only")) == "on"
        if read_only:
            self._reconnect()
            raise Outage(_READ_ONLY)

    def _reconnect(self) -> None:
        """Close every connection, since after a failover the address may lead to a new server."""
        self.engine.dispose()
        with suppress(Empty):
            for _ in range(READERS):
                reader = self._readers.get_nowait()
                self._readers.put(None)
                if reader is not None:
                    reader.connection.close()

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        try:
            with super()._transaction() as connection:
                yield connection
        except sa.exc.InternalError as error:
            if error.connection_invalidated:  # The server has ended a session that was idle.
                raise outage(error) from error
            if not isinstance(error.orig, ReadOnlySqlTransaction):
                raise
            self._reconnect()
            raise Outage(_READ_ONLY) from error

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        """A transaction to write in.

        Writers queue here and not in the server, where each would hold a connection.
        """
        if not self._one_writer.acquire(timeout=self._timeout):
            raise Outage("The database is busy, or does not answer.")
        try:
            with self._transaction() as connection:
                # A machine that freezes in mid-write must not lock all the others out for good.
                connection.exec_driver_sql(
                    f"SET LOCAL idle_in_transaction_session_timeout = '{_FROZEN_WRITER_SECONDS}s';"
                    f"SET LOCAL lock_timeout = '{self._timeout}s'"
                )
                yield connection
        finally:
            self._one_writer.release()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with self._transaction() as connection:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    @contextmanager
    def altering(self) -> Iterator[Connection]:
        """A transaction with no timeout, since a migration may rightly be silent for long."""
        with self._transaction() as connection:
            driver: Any = connection.connection.driver_connection
            driver.timeout = math.inf
            try:
                connection.exec_driver_sql("SELECT pg_advisory_xact_lock(1)")
                yield connection
            finally:
                driver.timeout = self._timeout
