"""A backup is one tar file, written and read a few records at a time.

`records.json` names the format, `tables/NAME.jsonl` holds a table's rows, one a line, and every
other member is a blob. In format 1 the rows are in `records.json` itself, under "tables".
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
from typing import IO

import orjson
import sqlalchemy as sa

from plainfit.errors import Problem, unusable
from plainfit.logs import log
from plainfit.records import Json
from plainfit.store import Store, migrations, sweeping, tables
from plainfit.store.blobs import checksum
from plainfit.store.database import Connection

_MANIFEST = "records.json"
_HOLD_SECONDS = 120.0
_ROWS_AT_ONCE = 20


@contextmanager
def _holding_blobs(store: Store) -> Iterator[None]:
    """Keep the service from deleting any blob. The hold lapses by itself if this process dies."""
    done = threading.Event()

    def hold() -> None:
        with store.database.write() as connection:
            sweeping.hold_blobs(connection, _HOLD_SECONDS)

    def keep_holding() -> None:
        while not done.wait(_HOLD_SECONDS / 8):
            try:
                hold()
            except Problem as problem:
                detail = "The backup will fail if a file is deleted before it is copied."
                log("backup_unguarded", "warning", cause=problem.detail, detail=detail)

    hold()
    threading.Thread(target=keep_holding, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def back_up(store: Store, destination: Path) -> int:
    """Safe while serving. The file appears only once it is whole. Returns the number of blobs."""
    partial = destination.with_name(destination.name + ".partial")
    partial.touch(mode=0o600)
    try:
        with _holding_blobs(store), partial.open("wb") as file:
            with tarfile.open(fileobj=file, mode="w") as archive:
                with store.database.snapshot() as connection:
                    blobs = sweeping.referenced(connection)
                    _write_records(connection, archive, destination.parent)
                for blob in sorted(blobs):
                    with store.scratch() as scratch:
                        archive.add(store.blobs.fetch(blob, scratch), blob)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(destination)
    finally:
        partial.unlink(missing_ok=True)
    return len(blobs)


def _write_records(connection: Connection, archive: tarfile.TarFile, folder: Path) -> None:
    """A member's size comes before its content, so each table goes first to a file in `folder`."""
    _add(archive, _MANIFEST, io.BytesIO(orjson.dumps({"format": migrations.revisions()[0]})))
    for name, table in tables.metadata.tables.items():
        query = table.select().order_by(table.c.seq).execution_options(yield_per=_ROWS_AT_ONCE)
        # A restore must not revive a session that has ended since.
        rows = () if table is tables.sessions else connection.execute(query)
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
    """Into stores that hold nothing. The records commit last, so a failure leaves none."""
    try:
        with tarfile.open(source) as archive, migrations.exclusively(store) as connection:
            manifest = orjson.loads(_member(archive, _MANIFEST).read())
            migrations.refuse_newer(manifest["format"])
            _drop_empty_tables(connection)
            migrations.upgrade(connection, manifest["format"])
            for table in _tables_in(connection):
                _fill(connection, table, _saved_rows(archive, manifest, table.name))
            migrations.upgrade(connection)
            blobs = sweeping.referenced(connection)
            for blob in blobs:
                _restore_blob(store, archive, blob)
    except (tarfile.TarError, KeyError, orjson.JSONDecodeError):
        raise unusable("damaged_file", f"{source} is not a whole plainfit backup.") from None
    return len(blobs)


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
    """So that they can be made again in the backup's own format."""
    if migrations.current(connection) is None:
        return
    found = _tables_in(connection)
    held = [
        table.name
        for table in found
        if table.name != "state" and connection.scalar(sa.select(table.c.seq).limit(1))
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
    """The database numbers the rows afresh, in the same order."""
    connection.execute(table.delete())
    while batch := list(islice(rows, _ROWS_AT_ONCE)):
        for row in batch:
            del row["seq"]
        connection.execute(table.insert(), batch)


def _restore_blob(store: Store, archive: tarfile.TarFile, blob: str) -> None:
    with store.scratch() as scratch:
        with (scratch / "blob").open("wb") as file:
            shutil.copyfileobj(_member(archive, blob), file)
        if checksum(scratch / "blob") != blob.partition("-")[2] or "/" in blob:
            raise KeyError(blob)
        store.blobs.put(blob, scratch / "blob")
