"""Browsers that have signed in. Only the hash of a session's token is stored."""

import secrets
import threading
import time
from contextlib import suppress

import sqlalchemy as sa

from plainfit.errors import Outage
from plainfit.registry.keys import digest
from plainfit.store import Store
from plainfit.store.tables import sessions

LIFETIME_SECONDS = 12 * 3600
_RETRY_SECONDS, _MOST_POSTPONED = 1, 1000
_postponed: set[str] = set()
_postponing = threading.Lock()


def begin(store: Store, key_digest: str) -> str:
    """Start a session, and return its token."""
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
    """The digest of the key with which a session began, unless the session has ended."""
    query = sa.select(sessions.c.key_digest).where(
        sessions.c.digest == digest(token), sessions.c.expires_at > time.time()
    )
    with store.database.open() as connection:
        found: str | None = connection.scalar(query)
    return found


def end(store: Store, token: str) -> None:
    """End a session. In an outage, a thread does so as soon as the database takes writes."""
    try:
        _delete(store, [token])
    except Outage:
        _postpone(store, token)


def _delete(store: Store, tokens: list[str]) -> None:
    with store.database.write() as connection:
        connection.execute(sessions.delete().where(sessions.c.digest.in_(map(digest, tokens))))


def _postpone(store: Store, token: str) -> None:
    with _postponing:
        if not _postponed:
            threading.Thread(target=_end_postponed, args=[store], daemon=True).start()
        if len(_postponed) < _MOST_POSTPONED:  # Anyone may ask to end a session.
            _postponed.add(token)


def _end_postponed(store: Store) -> None:
    while True:
        time.sleep(_RETRY_SECONDS)
        with _postponing:
            tokens = list(_postponed)
        with suppress(Outage):
            _delete(store, tokens)
            with _postponing:
                _postponed.difference_update(tokens)
                if not _postponed:
                    return
