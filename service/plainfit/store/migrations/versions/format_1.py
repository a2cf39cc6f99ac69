"""The migration that creates the first format. Never edit a released migration: add another."""

import secrets
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

_TEXT, _WHOLE, _TIME, _JSON = sa.String, sa.Integer, sa.Double, sa.JSON
_TABLES: dict[str, dict[str, Any]] = {
    "state": {
        "changes": sa.BigInteger,
        "locked": sa.Boolean,
        "secret": _TEXT,
        "blobs_held_until": _TIME,
    },
    "datasets": {
        "id": _TEXT,
        "name": _TEXT,
        "record": _JSON,
        "rows_blob": _TEXT,
        "original_blob": _TEXT,
    },
    "names": {"name": _TEXT, "last_version": _WHOLE},
    "versions": {
        "name": _TEXT,
        "version": _WHOLE,
        "record": _JSON,
        "readings": _JSON,
        "blob": _TEXT,
    },
    "aliases": {"name": _TEXT, "alias": _TEXT, "version": _WHOLE},
    "alias_moves": {"name": _TEXT, "alias": _TEXT, "at": _TIME, "version?": _WHOLE},
    "jobs": dict.fromkeys(("id", "kind", "state", "lease", "stage", "needs"), _TEXT)
    | dict.fromkeys(("lease_until", "fraction", "created_at", "started_at?", "finished_at?"), _TIME)
    | dict.fromkeys(("request", "warnings", "result?", "error?"), _JSON)
    | {"attempts": _WHOLE},
    "retries": {"key": _TEXT, "fingerprint": _TEXT, "subject": _TEXT, "at": _TIME},
    "keys": {"id": _TEXT, "digest": _TEXT, "record": _JSON},
}
_INDEXES = (
    ("datasets_by_id", ["id"], True),
    ("datasets_by_name", ["name"], False),
    ("names_by_name", ["name"], True),
    ("versions_by_number", ["name", "version"], True),
    ("aliases_by_name", ["name", "alias"], True),
    ("alias_moves_by_name", ["name", "alias"], False),
    ("jobs_by_id", ["id"], True),
    ("jobs_by_state", ["state"], False),
    ("retries_by_key", ["key"], True),
    ("keys_by_digest", ["digest"], True),
)


def upgrade() -> None:
    made = {
        name: op.create_table(
            name,
            sa.Column("seq", sa.Integer, primary_key=True),
            *(
                sa.Column(key.rstrip("?"), kind, nullable="?" in key)
                for key, kind in columns.items()
            ),
            sqlite_autoincrement=True,
        )
        for name, columns in _TABLES.items()
    }
    for name, columns, unique in _INDEXES:
        op.create_index(name, name.partition("_by_")[0], columns, unique=unique)
    first = {"changes": 0, "locked": False, "secret": secrets.token_hex(32), "blobs_held_until": 0}
    op.bulk_insert(made["state"], [first])
