"""What SQLite and PostgreSQL share, and what every table's queries share."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from importlib import import_module
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa

from plainfit.errors import Outage
from plainfit.logs import log
from plainfit.store import tables

Connection = sa.Connection
READ_CHANGES = "SELECT changes FROM state"


def _dumps(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


ENGINE_OPTIONS: dict[str, Any] = {
    "json_serializer": _dumps,
    "json_deserializer": orjson.loads,
    "hide_parameters": True,
}


def outage(error: Exception) -> Outage:
    """Log a driver's error, which may name a host or a user, and give the caller's problem."""
    log("database", "error", cause=str(error).partition("\n")[0])
    return Outage("The database is out of reach, or its disk is full.")


class Database(ABC):
    def __init__(self, engine: sa.Engine) -> None:
        self.engine = engine
        self._this_thread = threading.local()

    @contextmanager
    def open(self) -> Iterator[Connection]:
        """A transaction for reading, or for one statement that stands alone.

        One that is opened inside another shares its connection. Otherwise threads that each held
        one and wanted a second could empty the pool, and wait for each other.
        """
        if outer := getattr(self._this_thread, "connection", None):
            yield outer
            return
        with self._transaction() as connection:
            self._this_thread.connection = connection
            try:
                yield connection
            finally:
                self._this_thread.connection = None

    @contextmanager
    def write(self, cached: bool = False) -> Iterator[Connection]:
        """A transaction with the database to itself. `cached` makes every worker look again."""
        with self._writing() as connection:
            connection.execute(
                tables.state.update().values(changes=tables.state.c.changes + int(cached))
            )
            yield connection

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[Connection]:
        """A transaction that reads the records of one moment, and keeps no writer waiting."""

    @abstractmethod
    def altering(self) -> AbstractContextManager[Connection]:
        """A transaction that may make and change tables. Only one runs at a time."""

    @abstractmethod
    def changes(self) -> int:
        """The count of changes. Every request reads it, so it bypasses the pool."""

    @abstractmethod
    def check(self) -> None:
        """Raise a problem unless the database is fit for use."""

    @abstractmethod
    def _writing(self) -> AbstractContextManager[Connection]: ...

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                yield connection
        except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError) as error:
            raise outage(error) from error


def insert_unless_present(connection: Connection, table: sa.Table, /, **values: Any) -> bool:
    """Insert a row unless a unique index already has it, and say whether it went in."""
    insert = import_module(f"sqlalchemy.dialects.{connection.dialect.name}").insert
    statement = insert(table).values(**values).on_conflict_do_nothing().returning(table.c.seq)
    return connection.scalar(statement) is not None


def timestamp(seconds: float | None = None) -> str:
    moment = datetime.fromtimestamp(time.time() if seconds is None else seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def day_of(seconds: float) -> str:
    return timestamp(seconds).partition("T")[0]


class Window(NamedTuple):
    """Up to `limit` things, from below a `cursor`."""

    limit: int = 50
    cursor: int | None = None


def page(
    connection: Connection,
    table: sa.Table,
    window: Window,
    show: Callable[[Any], Any],
    *conditions: Any,
) -> dict[str, Any]:
    query = table.select().where(*conditions).order_by(table.c.seq.desc()).limit(window.limit + 1)
    if window.cursor is not None:
        query = query.where(table.c.seq < window.cursor)
    rows = connection.execute(query).all()
    following = str(rows[window.limit - 1].seq) if len(rows) > window.limit else None
    return {"items": [show(row) for row in rows[: window.limit]], "next": following}
