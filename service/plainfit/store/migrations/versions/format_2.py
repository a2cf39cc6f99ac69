"""Jobs keep their blobs and what was asked, sessions are stored, and expired jobs are counted."""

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
    op.create_table(
        "sessions",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("key_digest", sa.String, nullable=False),
        sa.Column("expires_at", sa.Double, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("sessions_by_digest", "sessions", ["digest"], unique=True)
    op.create_table(
        "expired_jobs",
        sa.Column("seq", sa.Integer, primary_key=True),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("state", sa.String, nullable=False),
        sa.Column("jobs", sa.BigInteger, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
        sqlite_autoincrement=True,
    )
