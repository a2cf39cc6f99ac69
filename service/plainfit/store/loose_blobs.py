"""Notes of the blobs that this database began to write, or gave up.

The sweeper deletes a blob only if it has such a note. That no record names a blob is never enough,
since the blob may belong to another database, or to a later state of this one.
"""

import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from plainfit.store.database import Connection
from plainfit.store.tables import loose_blobs

IN_FLIGHT_SECONDS = 3600
"""How long a new blob may wait for its record."""


class Note(NamedTuple):
    seq: int
    name: str
    due_at: float


def begin(connection: Connection, name: str) -> None:
    """Note a blob before it is written."""
    connection.execute(
        loose_blobs.insert().values(name=name, due_at=time.time() + IN_FLIGHT_SECONDS)
    )


def give_up(connection: Connection, names: Iterable[str]) -> list[str]:
    """Note blobs in the transaction that deletes their records. Returns their names."""
    if given_up := list(names):
        notes = [{"name": name, "due_at": 0} for name in given_up]
        connection.execute(loose_blobs.insert(), notes)
    return given_up


def listing(connection: Connection) -> list[Note]:
    query = sa.select(*loose_blobs.c[*Note._fields])
    return [Note(*row) for row in connection.execute(query)]


def forget(connection: Connection, notes: Sequence[Note]) -> None:
    if notes:
        deletion = loose_blobs.delete().where(loose_blobs.c.seq == sa.bindparam("forgotten"))
        connection.execute(deletion, [{"forgotten": note.seq} for note in notes])
