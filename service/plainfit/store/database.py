"""SQLite or PostgreSQL, and what every table's queries share."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa

from plainfit.errors import unavailable
from plainfit.settings import Settings
from plainfit.store import tables

Connection = sa.Connection
OUTAGES = (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError)


def _dumps(value: Any) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def _set_up_sqlite(connection: Any, _: Any) -> None:
    # Two processes may switch a new file to WAL at once. One of them is enough.
    with suppress(connection.OperationalError):
        connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")


class Database:
    def __init__(self, settings: Settings) -> None:
        self._idle: list[tuple[Any, Any]] = []
        options: dict[str, Any] = {"json_serializer": _dumps, "json_deserializer": orjson.loads}
        options |= {"hide_parameters": True, "pool_size": 4, "max_overflow": settings.threads}
        if settings.database_url:
            url = sa.make_url(settings.database_url).set(drivername="postgresql+psycopg")
            self.engine = sa.create_engine(
                url, pool_pre_ping=True, connect_args={"connect_timeout": 3}, **options
            )
        else:
            url = sa.URL.create("sqlite", database=str(settings.data_dir.absolute() / "records.db"))
            self.engine = sa.create_engine(url, connect_args={"timeout": 20}, **options)
            sa.event.listen(self.engine, "connect", _set_up_sqlite)

    @contextmanager
    def open(self) -> Iterator[Connection]:
        """A transaction for reading, or for one statement that stands alone."""
        try:
            with self.engine.begin() as connection:
                yield connection
        except OUTAGES as error:
            raise unavailable("The database is out of reach, or its disk is full.") from error

    @contextmanager
    def write(self, cached: bool = False) -> Iterator[Connection]:
        """A transaction with the database to itself. `cached` makes every worker look again."""
        with self.open() as connection:
            connection.execute(
                tables.state.update().values(changes=tables.state.c.changes + int(cached))
            )
            yield connection

    def changes(self) -> int:
        """Every request reads this, so it goes straight to the driver, and past the pool."""
        failures = (*OUTAGES, self.engine.dialect.loaded_dbapi.Error)
        try:
            return self._read_changes(self._idle.pop())
        except IndexError:
            pass
        except failures:  # The idle connections may all be from before an outage.
            self._idle.clear()
        try:
            pooled = self.engine.raw_connection()
            pooled.detach()
            if self.engine.dialect.name == "postgresql":
                pooled.dbapi_connection.autocommit = True  # type: ignore[union-attr]
            return self._read_changes((pooled, pooled.cursor()))
        except failures as error:
            raise unavailable("The database is out of reach.") from error

    def _read_changes(self, reader: tuple[Any, Any]) -> int:
        [(changes,)] = reader[1].execute("SELECT changes FROM state").fetchall()
        self._idle.append(reader)
        return int(changes)


def timestamp(seconds: float | None = None) -> str:
    moment = datetime.fromtimestamp(time.time() if seconds is None else seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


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
