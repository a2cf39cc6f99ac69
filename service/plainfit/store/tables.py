"""The database's tables as they are now. Times are seconds since 1970. `seq` orders and pages."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()


def _table(name: str, /, *columns: Any, **required: Any) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        sa.Column("seq", sa.Integer, primary_key=True),
        *(sa.Column(key, kind, nullable=False) for key, kind in required.items()),
        *columns,
        sqlite_autoincrement=True,
    )


state = _table(
    "state",
    changes=sa.BigInteger,
    locked=sa.Boolean,
    blobs_held_until=sa.Double,
    database_id=sa.String,
)
"""One row. `changes` rises with every change that a worker may have cached the state before."""

loose_blobs = _table("loose_blobs", name=sa.String, due_at=sa.Double)
"""Blobs that were begun or given up. From `due_at` on, each is deleted unless a record names it."""

shared_blobs = _table("shared_blobs", key=sa.String, blob=sa.String)
"""Files that many versions use. The key names a holder and its file."""

datasets = _table(
    "datasets",
    sa.Column("log_rows_blob", sa.String),
    sa.Index("datasets_by_id", "id", unique=True),
    sa.Index("datasets_by_name", "name"),
    id=sa.String,
    name=sa.String,
    record=sa.JSON,
    rows_blob=sa.String,
    original_blob=sa.String,
)
names = _table(
    "names", sa.Index("names_by_name", "name", unique=True), name=sa.String, last_version=sa.Integer
)
versions = _table(
    "versions",
    sa.Index("versions_by_number", "name", "version", unique=True),
    name=sa.String,
    version=sa.Integer,
    record=sa.JSON,
    readings=sa.JSON,
    blob=sa.String,
)
aliases = _table(
    "aliases",
    sa.Column("canary", sa.JSON(none_as_null=True)),
    sa.Index("aliases_by_name", "name", "alias", unique=True),
    name=sa.String,
    alias=sa.String,
    version=sa.Integer,
)
alias_moves = _table(
    "alias_moves",
    sa.Column("version", sa.Integer),
    sa.Column("canary", sa.JSON(none_as_null=True)),
    sa.Column("key_name", sa.String),
    sa.Index("alias_moves_by_name", "name", "alias"),
    name=sa.String,
    alias=sa.String,
    at=sa.Double,
)
jobs = _table(
    "jobs",
    sa.Column("result", sa.JSON),
    sa.Column("error", sa.JSON),
    sa.Column("started_at", sa.Double),
    sa.Column("finished_at", sa.Double),
    sa.Index("jobs_by_id", "id", unique=True),
    sa.Column("asked", sa.JSON),
    sa.Index("jobs_by_state", "state"),
    id=sa.String,
    kind=sa.String,
    state=sa.String,
    attempts=sa.Integer,
    lease=sa.String,
    lease_until=sa.Double,
    fraction=sa.Double,
    stage=sa.String,
    request=sa.JSON,
    warnings=sa.JSON,
    needs=sa.String,
    blobs=sa.String,
    created_at=sa.Double,
)
"""`lease` is the running attempt's token. `needs` lists the ids of the job's datasets, and `blobs`
the names of its own files, each with spaces between."""

expired_jobs = _table(
    "expired_jobs", kind=sa.String, state=sa.String, jobs=sa.BigInteger, seconds=sa.Double
)
"""The totals of jobs whose records were deleted, so that the metrics' counters never fall."""

retries = _table(
    "retries",
    sa.Index("retries_by_key", "key", unique=True),
    key=sa.String,
    fingerprint=sa.String,
    subject=sa.String,
    at=sa.Double,
)
keys = _table(
    "keys",
    sa.Index("keys_by_digest", "digest", unique=True),
    id=sa.String,
    digest=sa.String,
    record=sa.JSON,
)
sessions = _table(
    "sessions",
    sa.Index("sessions_by_digest", "digest", unique=True),
    digest=sa.String,
    key_digest=sa.String,
    expires_at=sa.Double,
)
"""Signed-in browsers. `digest` is the hash of the cookie, and `key_digest` that of the key."""

baselines = _table(
    "baselines",
    sa.Index("baselines_by_version", "name", "version", unique=True),
    name=sa.String,
    version=sa.Integer,
    content=sa.JSON,
)
"""Each version's bins, with its training rows' counts in them."""

counts = _table(
    "counts",
    sa.Index("counts_by_version", "name", "version", "hour", "writer", unique=True),
    sa.Index("counts_by_hour", "hour"),
    name=sa.String,
    version=sa.Integer,
    hour=sa.Integer,
    writer=sa.String,
    row_count=sa.BigInteger,
    dropped=sa.BigInteger,
    bins=sa.JSON,
)
"""What one web worker counted of one version in one `hour` since 1970. No other writes its row."""

log_settings = _table(
    "log_settings",
    sa.Index("log_settings_by_name", "name", unique=True),
    name=sa.String,
    enabled=sa.Boolean,
    keep_days=sa.Integer,
)
log_segments = _table(
    "log_segments",
    sa.Column("outcomes_blob", sa.String),
    sa.Index("log_segments_by_id", "id", unique=True),
    sa.Index("log_segments_by_name", "name", "last_at"),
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
"""Logged rows of one version, all of one day. `size` is the bytes that they take in memory."""

log_writers = _table(
    "log_writers",
    sa.Index("log_writers_by_writer", "writer", unique=True),
    writer=sa.String,
    last_number=sa.BigInteger,
    at=sa.Double,
)
"""The number of the last segment that each web worker logged, and when."""

BLOB_COLUMNS = [
    column
    for table in metadata.tables.values()
    for column in table.c
    if column.name.endswith("blob")
]
"""Every column that holds the name of one blob."""
