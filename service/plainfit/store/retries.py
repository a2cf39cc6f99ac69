"""Idempotency keys: what a request made, so that its retry makes nothing more."""

import hashlib
import time
from typing import Any, NamedTuple

import orjson

from plainfit.errors import unusable
from plainfit.store.database import Connection
from plainfit.store.tables import retries

KEPT_SECONDS = 86_400


class Retry(NamedTuple):
    key: str
    fingerprint: str

    @classmethod
    def of(cls, key: str | None, *request: Any) -> "Retry | None":
        if not key:
            return None
        body = orjson.dumps(request, option=orjson.OPT_SORT_KEYS)
        return cls(hashlib.sha256(key.encode()).hexdigest(), hashlib.sha256(body).hexdigest())


def recall(connection: Connection, retry: Retry | None) -> str | None:
    """The id of what this request made before."""
    if retry is None:
        return None
    recent = retries.c.at > time.time() - KEPT_SECONDS
    row = connection.execute(retries.select().where(retries.c.key == retry.key, recent)).first()
    if row and row.fingerprint != retry.fingerprint:
        detail = "This Idempotency-Key was used for another request. Make a new one for each."
        raise unusable("idempotency_key_reused", detail)
    return str(row.subject) if row else None


def remember(connection: Connection, retry: Retry | None, subject: str) -> None:
    if retry is not None:
        connection.execute(retries.delete().where(retries.c.at <= time.time() - KEPT_SECONDS))
        connection.execute(
            retries.insert().values(**retry._asdict(), subject=subject, at=time.time())
        )
