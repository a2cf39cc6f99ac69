"""Bringing a database up to this release's format."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from plainfit.errors import Problem
from plainfit.store import Store, ownership

_FOLDER = Path(__file__).parent


def revisions() -> list[str]:
    """Every format that this release opens, newest first. Format N is `versions/format_N.py`."""
    found = (path.stem.removeprefix("format_") for path in _FOLDER.glob("versions/format_*.py"))
    return sorted(found, key=int, reverse=True)


def refuse_newer(revision: str | None) -> None:
    if revision is not None and revision not in revisions():
        detail = f"This data was written by a newer plainfit (format {revision}). Upgrade plainfit."
        raise Problem(409, "newer_format", detail)


def current(connection: sa.Connection) -> str | None:
    """The database's format, or None if it is new."""
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    return found


@contextmanager
def exclusively(store: Store) -> Iterator[sa.Connection]:
    """A transaction for changing tables. Several processes may start at once, so they queue."""
    with (store.scratch_root / "migrating").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with store.database.altering() as connection:
            refuse_newer(current(connection))
            yield connection


def prepare(store: Store) -> None:
    """Make the stores fit for use: the database up to date, and the blobs its own."""
    migrate(store)
    ownership.verify_if_reachable(store)


def migrate(store: Store) -> None:
    """Bring the database up to date. One that already is may be read-only."""
    with store.database.open() as connection:
        if current(connection) == revisions()[0]:
            return
    with exclusively(store) as connection:
        if current(connection) != revisions()[0]:
            upgrade(connection)


def upgrade(connection: sa.Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(config, revision)
