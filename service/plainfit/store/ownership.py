"""Ties a blob store to one database. The store's file `owner` holds that database's id."""

import secrets
from contextlib import suppress

import sqlalchemy as sa

from plainfit.errors import Outage, Problem
from plainfit.store import Store, loose_blobs, sweeping
from plainfit.store.blobs import OWNER
from plainfit.store.database import Connection
from plainfit.store.tables import state


def database_id(connection: Connection) -> str:
    found: str = connection.execute(sa.select(state.c.database_id)).scalar_one()
    return found


def renew_database_id(connection: Connection) -> None:
    """Tell a restored database apart from the one that was backed up."""
    connection.execute(state.update().values(database_id=secrets.token_hex(16)))


def owner(store: Store) -> str | None:
    """The id of the database that the blob store belongs to, if it says."""
    with store.scratch() as scratch, suppress(FileNotFoundError):
        return store.blobs.locate(OWNER, scratch).read_text(errors="replace").strip() or None
    return None


def claim(store: Store) -> None:
    """Make the blob store this database's."""
    with store.database.open() as connection:
        id = database_id(connection)
    store.blobs.create()
    with store.scratch() as scratch:
        (file := scratch / OWNER).write_text(f"{id}\n")
        store.blobs.put(OWNER, file)


def verify(store: Store) -> None:
    """Raise a problem unless the blob store is this database's.

    A store that names no owner is claimed, if both are empty or it holds this database's files.
    """
    with store.database.open() as connection:
        id = database_id(connection)
    if (found := owner(store)) is None:
        _check_contents(store)
        claim(store)
    elif found != id:
        raise mismatch("The stored files belong to another database.")


def verify_if_reachable(store: Store) -> None:
    """As `verify`, except that a store which is down or full is left to readiness to report."""
    with suppress(Outage, OSError):
        verify(store)


def _check_contents(store: Store) -> None:
    stored = set(store.blobs.listing())
    with store.database.snapshot() as connection:
        needed = sweeping.referenced(connection)
        known = needed | {note.name for note in loose_blobs.listing(connection)}
    if needed and needed.isdisjoint(stored):
        raise mismatch("The storage is missing, or has none of the files that the database names.")
    if stored and known.isdisjoint(stored):
        raise mismatch("The database names none of the stored files.")


def mismatch(cause: str) -> Problem:
    advice = (
        "Check PLAINFIT_DATABASE_URL, PLAINFIT_STORAGE_URL and the data folder. If they are what "
        'you mean to use together, run "plainfit claim-storage", which deletes nothing.'
    )
    return Problem(503, "storage_mismatch", f"{cause} {advice}")
