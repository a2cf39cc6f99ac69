"""Files that many versions use, such as a sentence encoder. Each is stored once, and for good."""

from pathlib import Path

import sqlalchemy as sa

from plainfit.store import Store
from plainfit.store.blobs import DamagedBlob, checksum, checksum_in
from plainfit.store.tables import shared_blobs


def keep(store: Store, path: Path, key: str = "") -> str:
    """Store a file unless it is stored already, and return its SHA-256.

    A `key` means this file from now on. A stored copy that is damaged is replaced.
    """
    summed = checksum(path)
    if blob := _newest(store, _has_checksum(summed)):
        _repair(store, blob, path)
    else:
        blob = store.blobs.add(path, summed)
    with store.database.write() as connection:
        # Another process may have stored it meanwhile, and then this copy is left to the sweeper.
        blob = (
            connection.scalar(sa.select(shared_blobs.c.blob).where(_has_checksum(summed))) or blob
        )
        same = shared_blobs.c.key == key, shared_blobs.c.blob == blob
        connection.execute(shared_blobs.delete().where(*same))
        connection.execute(shared_blobs.insert().values(key=key, blob=blob))
    return summed


def find(store: Store, key: str) -> str | None:
    """The SHA-256 of the file that was last kept under a key."""
    blob = _newest(store, shared_blobs.c.key == key)
    return blob and checksum_in(blob)


def fetch(store: Store, summed: str, scratch: Path) -> Path:
    """A path from which to read the file that has this SHA-256."""
    if not (blob := _newest(store, _has_checksum(summed))):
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


def _newest(store: Store, condition: sa.ColumnElement[bool]) -> str | None:
    query = sa.select(shared_blobs.c.blob).where(condition).order_by(shared_blobs.c.seq.desc())
    with store.database.open() as connection:
        blob: str | None = connection.scalar(query.limit(1))
    return blob
