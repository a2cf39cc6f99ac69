"""Bringing a database up to this release's format."""

import fcntl
from pathlib import Path

import sqlalchemy as sa

from plainfit.errors import Problem
from plainfit.store import Store

_FOLDER = Path(__file__).parent


def revisions() -> list[str]:
    """Every format that this release opens, newest first. Format N is `versions/format_N.py`."""
    found = (path.stem.removeprefix("format_") for path in _FOLDER.glob("versions/format_*.py"))
    return sorted(found, key=int, reverse=True)


def refuse_newer(revision: str | None) -> None:
    if revision is not None and revision not in revisions():
        detail = f"This data was written by a newer plainfit (format {revision}). Upgrade plainfit."
        raise Problem(409, "newer_format", detail)


def migrate(store: Store, revision: str | None = None) -> None:
    """By default to the newest. Several processes may start at once, so they take turns."""
    revision = revision or revisions()[0]
    with (store.scratch_root / "migrating").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with store.database.open() as connection:
            sqlite = connection.dialect.name == "sqlite"
            connection.execute(
                sa.text("BEGIN IMMEDIATE" if sqlite else "SELECT pg_advisory_xact_lock(1)")
            )
            current = None
            if sa.inspect(connection).has_table("alembic_version"):
                current = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
            refuse_newer(current)
            if current != revision:
                upgrade(connection, revision)


def upgrade(connection: sa.Connection, revision: str) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(config, revision)
