"""Browsers that have signed in. Only the hash of a session's token is stored."""

import secrets
import time

import sqlalchemy as sa

from plainfit.registry.keys import digest
from plainfit.store import Store
from plainfit.store.tables import sessions

LIFETIME_SECONDS = 12 * 3600


def begin(store: Store, key_digest: str) -> str:
    """Returns the new session's token."""
    token, now = secrets.token_urlsafe(32), time.time()
    with store.database.write() as connection:
        connection.execute(sessions.delete().where(sessions.c.expires_at <= now))
        connection.execute(
            sessions.insert().values(
                digest=digest(token), key_digest=key_digest, expires_at=now + LIFETIME_SECONDS
            )
        )
    return token


def key_digest(store: Store, token: str) -> str | None:
    """That of the key with which the session began, unless the session has ended."""
    query = sa.select(sessions.c.key_digest).where(
        sessions.c.digest == digest(token), sessions.c.expires_at > time.time()
    )
    with store.database.open() as connection:
        found: str | None = connection.scalar(query)
    return found


def end(store: Store, token: str) -> None:
    with store.database.write() as connection:
        connection.execute(sessions.delete().where(sessions.c.digest == digest(token)))
