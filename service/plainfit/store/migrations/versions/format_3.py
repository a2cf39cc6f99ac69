"""The database's id, loose and shared blobs, the log's writers, and what old records lack."""

import secrets
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from alembic import op

from plainfit.store.migrations.old_records import as_asked, with_asked

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("state", sa.Column("database_id", sa.String, nullable=False, server_default=""))
    op.execute(
        sa.table("state", sa.column("database_id"))
        .update()
        .values(database_id=secrets.token_hex(16))
    )
    op.add_column("datasets", sa.Column("log_rows_blob", sa.String))
    _create("loose_blobs", name=sa.String, due_at=sa.Double)
    _create("shared_blobs", key=sa.String, blob=sa.String)
    _create("log_writers", writer=sa.String, last_number=sa.BigInteger, at=sa.Double)
    op.create_index("log_writers_by_writer", "log_writers", ["writer"], unique=True)
    _complete_versions(_complete_datasets())
    _complete_jobs()
    _forget_moves_of_deleted_models()


def _create(table: str, /, **required: Any) -> None:
    op.create_table(
        table,
        sa.Column("seq", sa.Integer, primary_key=True),
        *(sa.Column(name, kind, nullable=False) for name, kind in required.items()),
        sqlite_autoincrement=True,
    )


def _documents(name: str, *columns: str) -> Iterator[dict[str, Any]]:
    """Each row's JSON columns, one row at a time. What the caller assigns to them is saved."""
    connection = op.get_bind()
    table = sa.table(name, sa.column("seq"), *(sa.column(each, sa.JSON) for each in columns))
    for seq in connection.scalars(sa.select(table.c.seq)).all():
        is_this = table.c.seq == seq
        stored = connection.execute(sa.select(*table.c[*columns]).where(is_this)).one()._asdict()
        yield (row := dict(stored))
        if row != stored:
            connection.execute(table.update().where(is_this).values(**row))


def _complete_datasets() -> dict[str, dict[str, Any]]:
    """Copy replacements from an upload's options to its columns. Returns them, by dataset."""
    replacements = {}
    for row in _documents("datasets", "record"):
        dataset = row["record"]
        asked = dataset["read_as"].get("options", {}).get("replace", {})
        columns = [_with_replacements(each, asked.get(each["name"])) for each in dataset["columns"]]
        row["record"] = dataset | {"columns": columns}
        made = {each["name"]: each["read_as"].get("replace") for each in columns}
        replacements[dataset["id"]] = {name: each for name, each in made.items() if each}
    return replacements


def _with_replacements(column: dict[str, Any], asked: dict[str, Any] | None) -> dict[str, Any]:
    if not asked:
        return column
    made = {old.strip(): (new or "").strip() or None for old, new in asked.items()}
    return column | {"read_as": {"replace": made} | column["read_as"]}


def _complete_versions(replacements: dict[str, dict[str, Any]]) -> None:
    for row in _documents("versions", "record", "readings"):
        made = replacements.get(row["record"]["dataset"], {})
        row["record"] = with_asked(row["record"])
        row["readings"] = {
            name: reading | {"replace": made[name]} if name in made else reading
            for name, reading in row["readings"].items()
        }


def _complete_jobs() -> None:
    """Format 1 has only a training's resolved request, which must stand for what was asked."""
    for row in _documents("jobs", "request", "asked"):
        if "algorithm" in row["request"]:
            row["asked"] = row["asked"] or as_asked(row["request"])


def _forget_moves_of_deleted_models() -> None:
    op.execute("DELETE FROM alias_moves WHERE name NOT IN (SELECT name FROM versions)")
