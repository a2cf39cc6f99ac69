"""The SQLite database, which keeps the records in a file in the data folder."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from plainfit.store.database import ENGINE_OPTIONS, READ_CHANGES, Connection, Database, outage
from plainfit.store.disk import Disk


def _set_up(connection: sqlite3.Connection, _: Any) -> None:
    # Two processes may switch a new file to WAL at once. One of them is enough.
    with suppress(sqlite3.OperationalError):
        connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")


class SQLite(Database):
    def __init__(self, file: Path, disk: Disk) -> None:
        url = sa.URL.create("sqlite", database=str(file))
        engine = sa.create_engine(
            url, connect_args={"timeout": 20}, pool_size=4, max_overflow=-1, **ENGINE_OPTIONS
        )
        sa.event.listen(engine, "connect", _set_up)
        super().__init__(engine)
        self._disk = disk
        self._idle_readers: list[tuple[Any, Any]] = []

    def changes(self) -> int:
        try:
            try:
                reader = self._idle_readers.pop()
            except IndexError:
                connection = self.engine.raw_connection()
                connection.detach()
                reader = connection, connection.cursor()
            [(changes,)] = reader[1].execute(READ_CHANGES).fetchall()
        except sqlite3.Error as error:
            raise outage(error) from error
        self._idle_readers.append(reader)
        return int(changes)

    def check(self) -> None:
        self.changes()

    @contextmanager
    def _writing(self) -> Iterator[Connection]:
        self._disk.make_room()
        with self._transaction() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with self._transaction() as connection:
            connection.exec_driver_sql("BEGIN")  # The driver begins a transaction only to write.
            yield connection

    @contextmanager
    def altering(self) -> Iterator[Connection]:
        with self._writing() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
