"""Bringing a database up to this release's format."""

import fcntl
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from plainfit.errors import Problem
from plainfit.store import Store


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def revisions() -> list[str]:
    """Every format that this release opens, newest first."""
    return [each.revision for each in ScriptDirectory.from_config(_config()).walk_revisions()]


def refuse_newer(revision: str | None) -> None:
    if revision is not None and revision not in revisions():
        detail = f"This data was written by a newer plainfit (format {revision}). Upgrade plainfit."
        raise Problem(409, "newer_format", detail)


def migrate(store: Store, revision: str = "head") -> None:
    """Several processes may start at once, so they take turns."""
    engine = store.database.engine
    with (store.scratch_root / "migrating").open("w") as lock, engine.begin() as connection:
        fcntl.flock(lock, fcntl.LOCK_EX)
        sqlite = engine.dialect.name == "sqlite"
        connection.execute(
            sa.text("BEGIN IMMEDIATE" if sqlite else "SELECT pg_advisory_xact_lock(1)")
        )
        refuse_newer(MigrationContext.configure(connection).get_current_revision())
        config = _config()
        config.attributes["connection"] = connection
        command.upgrade(config, revision)
