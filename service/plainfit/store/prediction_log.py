"""Which models are logged, and the records of the segments that hold their logs."""

import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypedDict

import sqlalchemy as sa

from plainfit.store import loose_blobs
from plainfit.store.counts import DAY, KEPT_DAYS, lacks_its_version
from plainfit.store.database import Connection
from plainfit.store.tables import BLOB_COLUMNS, log_segments, log_settings, log_writers, versions

USUAL_KEEP_DAYS = 30
_BLOBS = [column for column in BLOB_COLUMNS if column.table is log_segments]


class LogSettings(TypedDict):
    enabled: bool
    keep_days: int


class VersionTotals(TypedDict):
    """A version's logged rows, and how many of them have an outcome."""

    version: int
    row_count: int
    outcome_count: int


class Segment(NamedTuple):
    """Some logged rows. Ids, rows and outcomes have a blob each, since each is read alone."""

    id: str
    name: str
    version: int
    first_at: float
    last_at: float
    row_count: int
    size: int
    ids_blob: str
    rows_blob: str
    outcomes_blob: str | None = None
    outcome_count: int = 0

    @property
    def blobs(self) -> list[str]:
        return _names([(self.ids_blob, self.rows_blob, self.outcomes_blob)])


_SEGMENTS = sa.select(*(log_segments.c[field] for field in Segment._fields))


def settings(connection: Connection, name: str) -> LogSettings:
    if row := connection.execute(log_settings.select().where(log_settings.c.name == name)).first():
        return LogSettings(enabled=row.enabled, keep_days=row.keep_days)
    return LogSettings(enabled=False, keep_days=USUAL_KEEP_DAYS)


def set_settings(connection: Connection, name: str, wanted: LogSettings) -> None:
    connection.execute(log_settings.delete().where(log_settings.c.name == name))
    connection.execute(log_settings.insert().values(name=name, **wanted))


def logged_names(connection: Connection) -> frozenset[str]:
    enabled = sa.select(log_settings.c.name).where(log_settings.c.enabled)
    return frozenset(connection.scalars(enabled))


def kept_since(connection: Connection, name: str) -> float:
    """Rows from before this time have expired, whether or not they have been deleted yet."""
    return time.time() - settings(connection, name)["keep_days"] * DAY


def add(connection: Connection, segment: Segment) -> bool:
    """Add a segment within a write. False if its version has been deleted."""
    own = versions.c.name == segment.name, versions.c.version == segment.version
    if not connection.scalar(sa.select(versions.c.seq).where(*own)):
        return False
    connection.execute(log_segments.insert().values(**segment._asdict()))
    return True


def is_written(connection: Connection, writer: str, number: int) -> bool:
    """Whether a writer's segment was added, even if it has since been merged or deleted."""
    last = sa.select(log_writers.c.last_number).where(log_writers.c.writer == writer)
    return number <= (connection.scalar(last) or 0)


def mark_written(connection: Connection, writer: str, number: int) -> None:
    """Note a writer's last segment. It numbers them from 1, and adds them in order."""
    connection.execute(log_writers.delete().where(log_writers.c.writer == writer))
    marked = {"writer": writer, "last_number": number, "at": time.time()}
    connection.execute(log_writers.insert().values(**marked))


def find(connection: Connection, id: str) -> Segment | None:
    row = connection.execute(_SEGMENTS.where(log_segments.c.id == id)).first()
    return Segment(*row) if row else None


def between(connection: Connection, name: str, since: float, until: float) -> list[Segment]:
    """The segments that may have a row of this period, oldest first."""
    query = _SEGMENTS.where(
        log_segments.c.name == name,
        log_segments.c.last_at >= since,
        log_segments.c.first_at < until,
        ~lacks_its_version(log_segments, None),
    )
    return [Segment(*row) for row in connection.execute(query.order_by(log_segments.c.first_at))]


def totals(connection: Connection, name: str) -> list[VersionTotals]:
    """What a name's log holds of each version that has rows in it, newest first."""
    version = log_segments.c.version
    sums = sa.func.sum(log_segments.c.row_count), sa.func.sum(log_segments.c.outcome_count)
    kept = log_segments.c.name == name, log_segments.c.last_at >= kept_since(connection, name)
    query = sa.select(version, *sums).where(*kept).group_by(version).order_by(version.desc())
    return [
        VersionTotals(version=number, row_count=int(rows), outcome_count=int(outcomes))
        for number, rows, outcomes in connection.execute(query)
    ]


def names(connection: Connection) -> list[str]:
    """Every name that has a log, or had one."""
    return list(connection.scalars(sa.select(log_settings.c.name)))


def replace(connection: Connection, old: Sequence[Segment], new: Segment) -> bool:
    """Swap segments, within a write. False if any of the `old` changed since it was read."""
    if any(find(connection, each.id) != each for each in old):
        return False
    connection.execute(log_segments.delete().where(log_segments.c.id.in_(each.id for each in old)))
    loose_blobs.give_up(connection, {blob for each in old for blob in each.blobs} - {*new.blobs})
    return add(connection, new)


def expire(connection: Connection) -> list[str]:
    """Delete the segments whose every row has expired. Returns their blobs."""
    connection.execute(log_writers.delete().where(log_writers.c.at < time.time() - KEPT_DAYS * DAY))
    keep_days = sa.select(log_settings.c.keep_days).where(
        log_settings.c.name == log_segments.c.name
    )
    age_days = (time.time() - log_segments.c.last_at) / DAY
    return _remove(connection, age_days > keep_days.scalar_subquery())


def remove_orphans(connection: Connection, name: str | None = None) -> list[str]:
    """Delete the logs of deleted versions, of one name or of any. Returns their blobs."""
    connection.execute(log_settings.delete().where(lacks_its_version(log_settings, name)))
    return _remove(connection, lacks_its_version(log_segments, name))


def _remove(connection: Connection, condition: Any) -> list[str]:
    removed = connection.execute(log_segments.delete().where(condition).returning(*_BLOBS))
    return loose_blobs.give_up(connection, _names(removed))


def _names(rows: Iterable[Iterable[str | None]]) -> list[str]:
    return [blob for row in rows for blob in row if blob]
