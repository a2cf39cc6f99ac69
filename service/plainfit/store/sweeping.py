"""Deleting what has expired or been given up, and what dead processes left."""

import fcntl
import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress

import sqlalchemy as sa

from plainfit.errors import Problem
from plainfit.store import Store, counts, jobs, loose_blobs, prediction_log, shared_blobs
from plainfit.store.database import Connection
from plainfit.store.tables import BLOB_COLUMNS, state, versions


def referenced(connection: Connection) -> set[str]:
    """The blobs that records name."""
    return named_in(connection, BLOB_COLUMNS) | jobs.blobs_in_use(connection)


def named_in(connection: Connection, columns: Iterable[sa.Column[str]]) -> set[str]:
    named = (connection.scalars(sa.select(column)) for column in columns)
    return {blob for blobs in named for blob in blobs if blob}


def hold_blobs(connection: Connection, seconds: float) -> None:
    """Let no blob be deleted for a while, as a backup needs."""
    connection.execute(state.update().values(blobs_held_until=time.time() + seconds))


def discard(store: Store, blobs: Iterable[str]) -> None:
    """Delete now, if possible, blobs that were begun or given up. The sweeper would do it later."""
    with suppress(Problem, OSError):
        _delete_unless_held(store, blobs)


def _delete_unless_held(store: Store, blobs: Iterable[str]) -> bool:
    with store.database.open() as connection:
        held_until = connection.execute(sa.select(state.c.blobs_held_until)).scalar_one()
    if held_until > time.time():
        return False
    for blob in blobs:
        store.blobs.delete(blob)
    return True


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


def release_shared_blobs(store: Store) -> None:
    """A model's blob holds its encoder, even before its version commits. So does the setting."""
    with store.database.write() as connection:
        notes, now = loose_blobs.listing(connection), time.time()
        in_flight = {note.name for note in notes} - {n.name for n in notes if n.due_at <= now}
        models = named_in(connection, [versions.c.blob]) | in_flight
        shared_blobs.release_except(connection, models | {store.settings.text_encoder})


def sweep_blobs(store: Store) -> None:
    """Delete the loose blobs that are due, and forget those that a record names."""
    with store.database.snapshot() as connection:
        notes, wanted = loose_blobs.listing(connection), referenced(connection)
    now = time.time()
    settled = [note for note in notes if note.name in wanted]
    unwanted = [note for note in notes if note.name not in wanted and note.due_at <= now]
    if _delete_unless_held(store, {note.name for note in unwanted}):
        settled += unwanted
    with store.database.open() as connection:
        loose_blobs.forget(connection, settled)


def sweep(store: Store) -> None:
    """Delete from the stores what is no longer wanted."""
    with store.database.write() as connection:
        jobs.give_up_blobs(connection)
    expire_jobs(store)
    expire_monitoring(store)
    release_shared_blobs(store)
    sweep_blobs(store)
