"""Each version's bins, and how many of the rows that it was asked fell into them."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import sqlalchemy as sa

from plainfit.store.database import Connection, insert_unless_present
from plainfit.store.tables import baselines, counts, versions

HOUR, DAY = 3600, 86_400
KEPT_DAYS = 400


class Key(NamedTuple):
    name: str
    version: int
    hour: int


def add_baseline(connection: Connection, name: str, version: int, content: Any) -> None:
    """Store a version's bins, unless another machine has. They never change."""
    insert_unless_present(connection, baselines, name=name, version=version, content=content)


def baseline(connection: Connection, name: str, version: int) -> Any:
    """A version's bins, or None if it has none yet."""
    wanted = baselines.c.name == name, baselines.c.version == version
    return connection.scalar(sa.select(baselines.c.content).where(*wanted))


def save(connection: Connection, key: Key, writer: str, **totals: Any) -> None:
    """Store a writer's totals so far. Saving them twice counts nothing twice."""
    identity = {**key._asdict(), "writer": writer}
    own = (counts.c[column] == value for column, value in identity.items())
    if not connection.execute(counts.update().where(*own).values(**totals)).rowcount:
        connection.execute(counts.insert().values(**identity, **totals))


def between(
    connection: Connection, name: str, version: int, since: float, until: float
) -> Iterator[Any]:
    """The rows of every hour that the period touches."""
    query = counts.select().where(
        counts.c.name == name,
        counts.c.version == version,
        counts.c.hour >= int(since // HOUR),
        counts.c.hour < -int(-until // HOUR),
    )
    yield from connection.execute(query.execution_options(yield_per=100))


def last_call(connection: Connection, name: str, version: int, until: float) -> float | None:
    """The end of the last hour before `until` in which a version was called."""
    own = counts.c.name == name, counts.c.version == version, counts.c.hour < -int(-until // HOUR)
    hour: int | None = connection.scalar(sa.select(sa.func.max(counts.c.hour)).where(*own))
    return None if hour is None else (hour + 1) * HOUR


def called_since(connection: Connection, since: float) -> list[tuple[str, int]]:
    recent = sa.select(counts.c.name, counts.c.version).where(counts.c.hour >= int(since // HOUR))
    return sorted((name, version) for name, version in connection.execute(recent.distinct()))


def expire(connection: Connection) -> None:
    oldest = int((time.time() - KEPT_DAYS * DAY) // HOUR)
    connection.execute(counts.delete().where(counts.c.hour < oldest))


def remove_orphans(connection: Connection, name: str | None = None) -> None:
    """Delete the bins and counts of deleted versions: those of one name, or of any."""
    for table in (baselines, counts):
        connection.execute(table.delete().where(lacks_its_version(table, name)))


def lacks_its_version(table: sa.Table, name: str | None) -> sa.ColumnElement[bool]:
    same = (versions.c[key] == table.c[key] for key in ("name", "version") if key in table.c)
    is_orphan = ~sa.exists().where(*same)
    return is_orphan & (table.c.name == name) if name else is_orphan
