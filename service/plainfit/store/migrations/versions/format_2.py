"""The migration that adds jobs' blobs and totals, sessions, canaries, and monitoring's tables."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("blobs", sa.String, nullable=False, server_default=""))
    op.add_column("jobs", sa.Column("asked", sa.JSON))
    op.add_column("aliases", sa.Column("canary", sa.JSON))
    op.add_column("alias_moves", sa.Column("canary", sa.JSON))
    op.add_column("alias_moves", sa.Column("key_name", sa.String))
    op.drop_column("state", "secret")  # It signed the cookies that held sessions.
    _create("sessions", digest=sa.String, key_digest=sa.String, expires_at=sa.Double)
    op.create_index("sessions_by_digest", "sessions", ["digest"], unique=True)
    _create("expired_jobs", kind=sa.String, state=sa.String, jobs=sa.BigInteger, seconds=sa.Double)
    _create_for_monitoring()


def _create_for_monitoring() -> None:
    _create("baselines", name=sa.String, version=sa.Integer, content=sa.JSON)
    op.create_index("baselines_by_version", "baselines", ["name", "version"], unique=True)
    _create(
        "counts",
        name=sa.String,
        version=sa.Integer,
        hour=sa.Integer,
        writer=sa.String,
        row_count=sa.BigInteger,
        dropped=sa.BigInteger,
        bins=sa.JSON,
    )
    op.create_index(
        "counts_by_version", "counts", ["name", "version", "hour", "writer"], unique=True
    )
    op.create_index("counts_by_hour", "counts", ["hour"])
    _create("log_settings", name=sa.String, enabled=sa.Boolean, keep_days=sa.Integer)
    op.create_index("log_settings_by_name", "log_settings", ["name"], unique=True)
    _create(
        "log_segments",
        sa.Column("outcomes_blob", sa.String),
        id=sa.String,
        name=sa.String,
        version=sa.Integer,
        first_at=sa.Double,
        last_at=sa.Double,
        row_count=sa.Integer,
        size=sa.BigInteger,
        ids_blob=sa.String,
        rows_blob=sa.String,
        outcome_count=sa.Integer,
    )
    op.create_index("log_segments_by_id", "log_segments", ["id"], unique=True)
    op.create_index("log_segments_by_name", "log_segments", ["name", "last_at"])


def _create(table: str, /, *optional: sa.Column[Any], **required: Any) -> None:
    op.create_table(
        table,
        sa.Column("seq", sa.Integer, primary_key=True),
        *(sa.Column(name, kind, nullable=False) for name, kind in required.items()),
        *optional,
        sqlite_autoincrement=True,
    )
