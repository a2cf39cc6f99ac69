"""A backup is one tar file, written and read a few records at a time.

`records.json` names the format, `tables/NAME.jsonl` holds a table's rows, one a line, `lost.json`
lists any blobs that could not be read, and every other member is a blob. In format 1 the
rows are in `records.json` itself, under "tables".
"""

import io
import os
import shutil
import tarfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import orjson
import sqlalchemy as sa

from plainfit.errors import Problem, unusable
from plainfit.logs import log
from plainfit.records import Json
from plainfit.store import Store, migrations, ownership, sweeping, tables
from plainfit.store.blobs import DamagedBlob, checksum, checksum_in
from plainfit.store.database import Connection

_MANIFEST, _LOST = "records.json", "lost.json"
_HOLD_SECONDS = 120.0
_ROWS_AT_ONCE = 20
_LEFT_EMPTY = tables.sessions, tables.loose_blobs
"""A restore must not revive an ended session, or delete a blob that has since got its record."""
_MAY_BE_LOST = [
    column
    for column in tables.BLOB_COLUMNS
    if column.table in (tables.log_segments, tables.shared_blobs)
]
"""Nobody can delete a part of a log or an encoder by itself, so a lost one stops no backup."""


class Backup(NamedTuple):
    """How many blobs it holds, and a sentence about each blob that it lacks."""

    blob_count: int
    lost: list[str]


@contextmanager
def _holding_blobs(store: Store) -> Iterator[None]:
    """Keep the service from deleting any blob. The hold lapses by itself if this process dies."""
    done = threading.Event()

    def hold() -> None:
        try:
            with store.database.write() as connection:
                sweeping.hold_blobs(connection, _HOLD_SECONDS)
        except Problem as problem:  # As on a read-only database, which can still be copied.
            detail = "A file that is deleted before it is copied will be reported as missing."
            log("backup_unguarded", "warning", cause=problem.detail, detail=detail)

    def keep_holding() -> None:
        while not done.wait(_HOLD_SECONDS / 8):
            hold()

    hold()
    threading.Thread(target=keep_holding, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def back_up(store: Store, destination: Path) -> Backup:
    """Write a backup, which is safe while serving. The file appears only once it is whole."""
    partial = destination.with_name(destination.name + ".partial")
    partial.touch(mode=0o600)
    try:
        with _holding_blobs(store), partial.open("wb") as file:
            with tarfile.open(fileobj=file, mode="w") as archive:
                with store.database.snapshot() as connection:
                    blobs = sweeping.referenced(connection)
                    may_be_lost = sweeping.named_in(connection, _MAY_BE_LOST)
                    _write_records(connection, archive, destination.parent)
                lost = _write_blobs(store, archive, blobs, may_be_lost)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(destination)
    finally:
        partial.unlink(missing_ok=True)
    return Backup(len(blobs) - len(lost), lost)


def _write_blobs(
    store: Store, archive: tarfile.TarFile, blobs: set[str], may_be_lost: set[str]
) -> list[str]:
    """Copy the blobs, and return a sentence about each lost one."""
    lost = {}
    for blob in sorted(blobs):
        try:
            with store.scratch() as scratch:
                archive.add(store.blobs.fetch(blob, scratch), blob)
        except DamagedBlob as damage:
            lost[blob] = f"{damage.cause} It belongs to {_holder(store, blob)}."
            if blob not in may_be_lost:
                detail = f"{lost[blob]} Put the file back from an earlier backup, or delete that."
                raise Problem(503, "damaged_blob", detail) from None
    _add(archive, _LOST, io.BytesIO(orjson.dumps(list(lost))))
    return list(lost.values())


def _holder(store: Store, blob: str) -> str:
    """What a blob belongs to, in words."""
    holders = {
        tables.datasets: 'the dataset "{name}" ({id})',
        tables.versions: "the version {name}@{version}",
        tables.log_segments: "the log of {name}@{version}, in a part of {row_count:,} rows",
        tables.shared_blobs: "a sentence encoder",
    }
    with store.database.open() as connection:
        for column in tables.BLOB_COLUMNS:
            if row := connection.execute(column.table.select().where(column == blob)).first():
                return holders[column.table].format(**row._asdict())
    return "a job, or something that was deleted meanwhile"


def _write_records(connection: Connection, archive: tarfile.TarFile, folder: Path) -> None:
    """Write each table as a member.

    A member's size comes before its content, so each table goes first to a file in `folder`.
    """
    _add(archive, _MANIFEST, io.BytesIO(orjson.dumps({"format": migrations.revisions()[0]})))
    for name, table in tables.metadata.tables.items():
        query = table.select().order_by(table.c.seq).execution_options(yield_per=_ROWS_AT_ONCE)
        rows = () if table in _LEFT_EMPTY else connection.execute(query)
        with TemporaryFile(dir=folder) as lines:
            for row in rows:
                lines.write(orjson.dumps(row._asdict(), option=orjson.OPT_NON_STR_KEYS) + b"\n")
            _add(archive, f"tables/{name}.jsonl", lines)


def _add(archive: tarfile.TarFile, name: str, content: IO[bytes]) -> None:
    member = tarfile.TarInfo(name)
    member.size = content.seek(0, os.SEEK_END)
    content.seek(0)
    archive.addfile(member, content)


def restore(store: Store, source: Path) -> int:
    """Read a backup into an empty database. The records commit last, so a failure leaves none.

    The blob store passes to the restored database, unless it belongs to an unrelated one.
    """
    try:
        with tarfile.open(source) as archive, migrations.exclusively(store) as connection:
            manifest = orjson.loads(_member(archive, _MANIFEST).read())
            migrations.refuse_newer(manifest["format"])
            related = _database_ids(connection)
            _drop_empty_tables(connection)
            migrations.upgrade(connection, manifest["format"])
            for table in _tables_in(connection):
                _fill(connection, table, _saved_rows(archive, manifest, table.name))
            migrations.upgrade(connection)
            _check_owner(store, related | _database_ids(connection))
            ownership.renew_database_id(connection)
            blobs = sweeping.referenced(connection) - _lost_blobs(archive)
            store.blobs.create()
            for blob in blobs:
                _restore_blob(store, archive, blob)
    except (tarfile.TarError, KeyError, orjson.JSONDecodeError):
        raise unusable("damaged_file", f"{source} is not a whole plainfit backup.") from None
    ownership.claim(store)
    return len(blobs)


def _database_ids(connection: Connection) -> set[str]:
    """The database's id, unless it is too new or too old to have one."""
    has_one = int(migrations.current(connection) or 0) >= 3
    return {ownership.database_id(connection)} if has_one else set()


def _check_owner(store: Store, related: set[str]) -> None:
    if ownership.owner(store) not in {None, *related}:
        raise ownership.mismatch("The storage belongs to a database that is not this backup's.")


def _lost_blobs(archive: tarfile.TarFile) -> set[str]:
    has_a_list = _LOST in archive.getnames()
    return set(orjson.loads(_member(archive, _LOST).read())) if has_a_list else set()


def _member(archive: tarfile.TarFile, name: str) -> IO[bytes]:
    if (content := archive.extractfile(name)) is None:
        raise KeyError(name)
    return content


def _tables_in(connection: Connection) -> list[sa.Table]:
    """plainfit's tables as the database has them, which may be in an older format."""
    found = sa.MetaData()
    found.reflect(connection, only=lambda name, _: name in tables.metadata.tables)
    return list(found.tables.values())


def _drop_empty_tables(connection: Connection) -> None:
    """Drop the tables, so that they can be made in the backup's format. Refuse if any has data."""
    if migrations.current(connection) is None:
        return
    found = _tables_in(connection)
    held = [
        table.name
        for table in found
        if table.name not in ("state", "loose_blobs")
        and connection.scalar(sa.select(table.c.seq).limit(1))
    ]
    if held:
        detail = f"These stores already hold data ({', '.join(held)}). Restore into empty ones."
        raise Problem(409, "in_use", detail)
    for table in found:
        table.drop(connection)
    connection.exec_driver_sql("DROP TABLE alembic_version")


def _saved_rows(archive: tarfile.TarFile, manifest: Json, table: str) -> Iterator[Json]:
    if manifest["format"] == "1":
        yield from manifest["tables"][table]
    else:
        yield from map(orjson.loads, _member(archive, f"tables/{table}.jsonl"))


def _fill(connection: Connection, table: sa.Table, rows: Iterator[Json]) -> None:
    """Insert a table's rows. The database numbers them afresh, in the same order."""
    connection.execute(table.delete())
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        for row in batch:
            del row["seq"]
        connection.execute(table.insert(), batch)


def _restore_blob(store: Store, archive: tarfile.TarFile, blob: str) -> None:
    with store.scratch() as scratch:
        with (scratch / "blob").open("wb") as file:
            shutil.copyfileobj(_member(archive, blob), file)
        if checksum(scratch / "blob") != checksum_in(blob) or "/" in blob:
            raise KeyError(blob)
        store.disk.check()
        store.blobs.put(blob, scratch / "blob")
