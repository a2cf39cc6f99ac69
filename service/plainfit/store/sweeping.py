"""Deleting what nothing refers to, and what dead processes left."""

import fcntl
import os
import re
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress

import sqlalchemy as sa

from plainfit.errors import Problem
from plainfit.store import Store, counts, jobs, prediction_log
from plainfit.store.database import Connection
from plainfit.store.tables import datasets, state, versions

IN_FLIGHT_SECONDS = 3600
"""A blob this young may be waiting for its record."""

_BLOB = re.compile(r"[0-9a-f]{16}-[0-9a-f]{64}")


def referenced(connection: Connection) -> set[str]:
    columns = (datasets.c.rows_blob, datasets.c.original_blob, versions.c.blob)
    kept = {blob for column in columns for blob in connection.scalars(sa.select(column))}
    return kept | jobs.blobs_in_use(connection) | prediction_log.blobs_in_use(connection)


def hold_blobs(connection: Connection, seconds: float) -> None:
    """Let no blob be deleted for a while, as a backup needs."""
    connection.execute(state.update().values(blobs_held_until=time.time() + seconds))


def discard(store: Store, blobs: Iterable[str]) -> None:
    """Delete blobs that have lost their record. Any that must or do stay are swept later."""
    with suppress(Problem, OSError):
        with store.database.open() as connection:
            held = (
                connection.execute(sa.select(state.c.blobs_held_until)).scalar_one() > time.time()
            )
        for blob in () if held else blobs:
            store.blobs.delete(blob)


def sweep_scratch(store: Store) -> None:
    """Delete this machine's scratch folders whose owners have died."""
    for folder in store.scratch_root.glob("*/"):
        with suppress(OSError):
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if folder.stat().st_mtime < time.time() - 10:
                    shutil.rmtree(folder)
            finally:
                os.close(descriptor)


def expire_jobs(store: Store) -> None:
    """Delete old jobs' records, a few at a time so that no other writer waits long."""
    if not store.settings.job_record_days:
        return
    cutoff = time.time() - store.settings.job_record_days * counts.DAY
    while True:
        with store.database.open() as connection:
            old = jobs.ended_before(connection, cutoff, limit=200)
        if not old:
            return
        with store.database.write() as connection:
            jobs.expire(connection, old)
        time.sleep(0.1)  # SQLite's writers do not queue: each looks again at about this interval.


def expire_monitoring(store: Store) -> None:
    """Delete old counts and logged rows, and any that were written as their version was deleted."""
    with store.database.write() as connection:
        counts.expire(connection)
        counts.remove_orphans(connection)
        blobs = prediction_log.expire(connection) + prediction_log.remove_orphans(connection)
    discard(store, blobs)


def sweep(store: Store) -> None:
    """Delete from the stores what is no longer wanted."""
    expire_jobs(store)
    expire_monitoring(store)
    cutoff = time.time() - IN_FLIGHT_SECONDS
    old = {name for name, at in store.blobs.listing() if at < cutoff and _BLOB.fullmatch(name)}
    with store.database.open() as connection:
        wanted = referenced(connection)
    # A database that refers to nothing may be the wrong one, or be awaiting a restore.
    discard(store, old - wanted if wanted else ())
