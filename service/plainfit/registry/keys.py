"""Keys, and who may do what."""

import hashlib
import ipaddress
import os
import secrets
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from plainfit.errors import not_found
from plainfit.names import is_id, new_id
from plainfit.records import Key, Role
from plainfit.settings import Settings
from plainfit.store import Store
from plainfit.store.database import Connection, Window, page, timestamp
from plainfit.store.tables import keys, state

ROLES: tuple[Role, ...] = ("predict", "train", "admin")


def digest(key: str) -> str:
    """Keys are long and random, so a fast hash is enough."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class AccessPolicy(NamedTuple):
    """Whether a key is needed, and the role of each key's digest."""

    locked: bool
    roles: dict[str, Role]


def access_policy(connection: Connection, settings: Settings) -> AccessPolicy:
    roles = {row.digest: row.record["role"] for row in connection.execute(keys.select())}
    given = (settings.predict_key, "predict"), (settings.admin_key, "admin")
    roles |= {digest(key): role for key, role in given if key}
    locked = _ever_had_a_key(connection) or roles or not is_loopback(settings.host)
    return AccessPolicy(bool(locked) and not settings.disable_auth, roles)


def _add(connection: Connection, name: str, role: Role) -> Key:
    key = f"pf_{secrets.token_urlsafe(32)}"
    record = Key(id=new_id("key"), name=name, role=role, created_at=timestamp())
    connection.execute(keys.insert().values(id=record["id"], digest=digest(key), record=record))
    connection.execute(state.update().values(locked=True))
    return record | {"key": key}


def create_key(store: Store, name: str, role: Role) -> Key:
    with store.database.write(cached=True) as connection:
        return _add(connection, name, role)


def list_keys(store: Store, window: Window) -> dict[str, Any]:
    with store.database.open() as connection:
        return page(connection, keys, window, lambda row: row.record)


def revoke_key(store: Store, id: str) -> None:
    with store.database.write(cached=True) as connection:
        if not is_id(id) or not connection.execute(keys.delete().where(keys.c.id == id)).rowcount:
            raise not_found(f'key "{id[:80]}"')


def first_admin_key(store: Store) -> Path | None:
    """Where keys are needed and none was ever made, write one. Returns its file, if any."""
    settings, path = store.settings, store.settings.data_dir.absolute() / "admin.key"
    with store.database.open() as connection:  # A read-only database must not stop a start.
        if settings.admin_key or not access_policy(connection, settings).locked:
            return None
        first_start = not _ever_had_a_key(connection)
    if first_start:
        with store.database.write(cached=True) as connection:
            if not _ever_had_a_key(connection):
                _write_privately(path, _add(connection, "first-admin", "admin")["key"])
    return path if path.exists() else None


def _ever_had_a_key(connection: Connection) -> bool:
    return bool(connection.scalar(sa.select(state.c.locked)))


def _write_privately(path: Path, line: str) -> None:
    path.unlink(missing_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        print(line, file=file, flush=True)
        os.fsync(file.fileno())
