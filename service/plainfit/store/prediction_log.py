"""Which models are logged, and the records of the segments that hold their logs."""

import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypedDict

import sqlalchemy as sa

from plainfit.store.counts import DAY, lacks_its_version
from plainfit.store.database import Connection, insert_unless_present
from plainfit.store.tables import log_segments, log_settings, versions

USUAL_KEEP_DAYS = 30
_BLOBS = log_segments.c.ids_blob, log_segments.c.rows_blob, log_segments.c.outcomes_blob


class LogSettings(TypedDict):
    enabled: bool
    keep_days: int


class Segment(NamedTuple):
    """Its ids, its rows and their outcomes are apart, since each is read without the others."""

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
    """False if it is there already, or if its version has been deleted."""
    own = versions.c.name == segment.name, versions.c.version == segment.version
    if not connection.scalar(sa.select(versions.c.seq).where(*own)):
        return False
    return insert_unless_present(connection, log_segments, **segment._asdict())


def find(connection: Connection, id: str) -> Segment | None:
    row = connection.execute(_SEGMENTS.where(log_segments.c.id == id)).first()
    return Segment(*row) if row else None


def between(connection: Connection, name: str, since: float, until: float) -> list[Segment]:
    """Those that may have a row of this period, oldest first."""
    query = _SEGMENTS.where(
        log_segments.c.name == name,
        log_segments.c.last_at >= since,
        log_segments.c.first_at < until,
    )
    return [Segment(*row) for row in connection.execute(query.order_by(log_segments.c.first_at))]


def totals(connection: Connection, name: str) -> tuple[int, int]:
    """The rows and the outcomes in a name's log."""
    sums = sa.func.sum(log_segments.c.row_count), sa.func.sum(log_segments.c.outcome_count)
    kept = log_segments.c.name == name, log_segments.c.last_at >= kept_since(connection, name)
    rows, outcomes = connection.execute(sa.select(*sums).where(*kept)).one()
    return int(rows or 0), int(outcomes or 0)


def names(connection: Connection) -> list[str]:
    """Every name that has a log, or had one."""
    return list(connection.scalars(sa.select(log_settings.c.name)))


def replace(connection: Connection, old: Sequence[Segment], new: Segment) -> bool:
    """Within a write. False if another has changed any of the `old` since they were read."""
    if any(find(connection, each.id) != each for each in old):
        return False
    connection.execute(log_segments.delete().where(log_segments.c.id.in_(each.id for each in old)))
    return add(connection, new)


def blobs_in_use(connection: Connection) -> set[str]:
    return set(_names(connection.execute(sa.select(*_BLOBS))))


def expire(connection: Connection) -> list[str]:
    """Delete the segments whose every row has expired. Returns their blobs."""
    keep_days = sa.select(log_settings.c.keep_days).where(
        log_settings.c.name == log_segments.c.name
    )
    age_days = (time.time() - log_segments.c.last_at) / DAY
    return _remove(connection, age_days > keep_days.scalar_subquery())


def remove_orphans(connection: Connection, name: str | None = None) -> list[str]:
    """What belongs to deleted versions: those of one name, or of any. Returns its blobs."""
    connection.execute(log_settings.delete().where(lacks_its_version(log_settings, name)))
    return _remove(connection, lacks_its_version(log_segments, name))


def _remove(connection: Connection, condition: Any) -> list[str]:
    return _names(connection.execute(log_segments.delete().where(condition).returning(*_BLOBS)))


def _names(rows: Iterable[Iterable[str | None]]) -> list[str]:
    return [blob for row in rows for blob in row if blob]
