"""Files that many versions use, such as a sentence encoder's. Each is stored once.

A file stays while anything holds it. Each row's key is a holder, a space and the file's name.
"""

from collections.abc import Collection
from pathlib import Path

import sqlalchemy as sa

from plainfit.store import Store, loose_blobs
from plainfit.store.blobs import DamagedBlob, checksum, checksum_in
from plainfit.store.database import Connection
from plainfit.store.tables import shared_blobs


def keep(store: Store, path: Path, holder: str) -> None:
    """Hold a file, and store it unless it is stored already. A damaged copy is replaced."""
    summed, key = checksum(path), f"{holder} {path.name}"
    if blob := _hold(store, key, summed, None):
        _repair(store, blob, path)
    else:  # If another process stores it meanwhile, this copy is left to the sweeper.
        _hold(store, key, summed, store.blobs.add(path, summed))


def _hold(store: Store, key: str, summed: str, new_blob: str | None) -> str | None:
    """Hold the blob that has this SHA-256, or else the new one."""
    with store.database.write() as connection:
        if blob := _newest(connection, _has_checksum(summed)) or new_blob:
            connection.execute(shared_blobs.delete().filter_by(key=key, blob=blob))
            connection.execute(shared_blobs.insert().values(key=key, blob=blob))
    return blob


def release_except(connection: Connection, holders: Collection[str]) -> None:
    """Forget every other holder, and give up the blobs that only those held."""
    released = set[str]()
    for row in connection.execute(shared_blobs.select()).all():
        if (holder := row.key.rpartition(" ")[0]) and holder not in holders:
            connection.execute(shared_blobs.delete().filter_by(seq=row.seq))
            released.add(row.blob)
    still_held = connection.scalars(sa.select(shared_blobs.c.blob))
    loose_blobs.give_up(connection, released.difference(still_held))


def find(store: Store, holder: str, name: str) -> str | None:
    """The SHA-256 of the file that a holder last kept under a name."""
    with store.database.open() as connection:
        blob = _newest(connection, shared_blobs.c.key == f"{holder} {name}")
    return blob and checksum_in(blob)


def fetch(store: Store, summed: str, scratch: Path) -> Path:
    """A path from which to read the file that has this SHA-256."""
    with store.database.open() as connection:
        blob = _newest(connection, _has_checksum(summed))
    if not blob:
        raise DamagedBlob(summed, "is missing")
    return store.blobs.fetch(blob, scratch)


def _repair(store: Store, blob: str, path: Path) -> None:
    try:
        with store.scratch() as scratch:
            store.blobs.fetch(blob, scratch)
    except DamagedBlob:
        store.blobs.put(blob, path)


def _has_checksum(summed: str) -> sa.ColumnElement[bool]:
    return shared_blobs.c.blob.endswith(f"-{summed}", autoescape=True)


def _newest(connection: Connection, condition: sa.ColumnElement[bool]) -> str | None:
    query = sa.select(shared_blobs.c.blob).where(condition).order_by(shared_blobs.c.seq.desc())
    blob: str | None = connection.scalar(query.limit(1))
    return blob
