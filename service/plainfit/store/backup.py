"""A backup is one tar file: the records as JSON, and the blobs that they refer to."""

import io
import os
import shutil
import tarfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import orjson
import sqlalchemy as sa

from plainfit.errors import Problem, unusable
from plainfit.store import Store, migrations, sweeping, tables
from plainfit.store.blobs import checksum

_RECORDS = "records.json"
_HOLD_SECONDS = 120


@contextmanager
def _holding_blobs(store: Store) -> Iterator[None]:
    done = threading.Event()

    def hold() -> None:
        with store.database.write() as connection:
            sweeping.hold_blobs(connection, _HOLD_SECONDS)

    def keep_holding() -> None:
        while not done.wait(_HOLD_SECONDS / 4):
            hold()

    hold()
    threading.Thread(target=keep_holding, daemon=True).start()
    try:
        yield
    finally:
        done.set()


def back_up(store: Store, destination: Path) -> int:
    """Safe while serving. Returns the number of blobs."""
    partial = destination.with_name(destination.name + ".partial")
    partial.touch(mode=0o600)
    try:
        with _holding_blobs(store), partial.open("wb") as file:
            with store.database.write() as connection:
                blobs = sweeping.referenced(connection)
                records = {
                    name: [
                        row._asdict()
                        for row in connection.execute(table.select().order_by(table.c.seq))
                    ]
                    for name, table in tables.metadata.tables.items()
                }
            content = orjson.dumps(
                {"format": migrations.revisions()[0], "tables": records},
                option=orjson.OPT_NON_STR_KEYS,
            )
            with tarfile.open(fileobj=file, mode="w") as archive:
                member = tarfile.TarInfo(_RECORDS)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
                for blob in sorted(blobs):
                    with store.scratch() as scratch:
                        archive.add(store.blobs.fetch(blob, scratch), blob)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(destination)
    finally:
        partial.unlink(missing_ok=True)
    return len(blobs)


def restore(store: Store, source: Path) -> int:
    """Into stores that hold nothing. The records commit last, so a failure leaves none."""
    try:
        with tarfile.open(source) as archive:
            return _restore(store, archive)
    except (tarfile.TarError, KeyError, orjson.JSONDecodeError):
        raise unusable("damaged_file", f"{source} is not a whole plainfit backup.") from None


def _restore(store: Store, archive: tarfile.TarFile) -> int:
    saved = orjson.loads((archive.extractfile(_RECORDS) or io.BytesIO()).read())
    migrations.refuse_newer(saved["format"])
    migrations.migrate(store, saved["format"])
    with store.database.write(cached=True) as connection:
        found = sa.MetaData()
        found.reflect(connection, only=list(saved["tables"]))
        if any(
            connection.scalar(sa.select(found.tables[name].c.seq))
            for name in ("datasets", "names", "jobs")
        ):
            raise Problem(409, "in_use", "These stores already hold data. Restore into empty ones.")
        for name, table in found.tables.items():
            connection.execute(table.delete())
            if rows := [
                {k: v for k, v in row.items() if k != "seq"} for row in saved["tables"][name]
            ]:
                connection.execute(table.insert(), rows)
        migrations.upgrade(connection, migrations.revisions()[0])
        blobs = sweeping.referenced(connection)
        for blob in blobs:
            with store.scratch() as scratch:
                with (scratch / "blob").open("wb") as file:
                    shutil.copyfileobj(archive.extractfile(blob) or io.BytesIO(), file)
                if checksum(scratch / "blob") != blob.partition("-")[2] or "/" in blob:
                    raise KeyError(blob)
                store.blobs.put(blob, scratch / "blob")
    return len(blobs)
