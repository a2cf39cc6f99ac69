"""Keys, and who may do what."""

import hashlib
import ipaddress
import os
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from plainfit.errors import not_found, unusable
from plainfit.names import is_id, is_name, new_id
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


class Grant(NamedTuple):
    """What a key allows. With no `models`, it may call every one."""

    role: Role
    key_name: str | None = None
    models: frozenset[str] | None = None


class AccessPolicy(NamedTuple):
    """Whether a key is needed, and the grant of each key's digest."""

    locked: bool
    grants: dict[str, Grant]


def access_policy(connection: Connection, settings: Settings) -> AccessPolicy:
    grants = {row.digest: _grant(row.record) for row in connection.execute(keys.select())}
    if settings.predict_key:
        grants[digest(settings.predict_key)] = Grant("predict", "PLAINFIT_PREDICT_KEY")
    if settings.admin_key:
        grants[digest(settings.admin_key)] = Grant("admin", "PLAINFIT_ADMIN_KEY")
    locked = _ever_had_a_key(connection) or grants or not is_loopback(settings.host)
    return AccessPolicy(bool(locked) and not settings.disable_auth, grants)


def _grant(key: Key) -> Grant:
    return Grant(key["role"], key["name"], frozenset(key["models"]) if "models" in key else None)


def _add(connection: Connection, name: str, role: Role, models: Sequence[str] = ()) -> Key:
    key = f"pf_{secrets.token_urlsafe(32)}"
    record = Key(id=new_id("key"), name=name, role=role, created_at=timestamp())
    if models:
        record["models"] = sorted(set(models))
    connection.execute(keys.insert().values(id=record["id"], digest=digest(key), record=record))
    connection.execute(state.update().values(locked=True))
    return record | {"key": key}


def create_key(store: Store, name: str, role: Role, models: Sequence[str] = ()) -> Key:
    """`models` are names, which need not have been trained yet."""
    if models and role != "predict":
        detail = "Only a key with the predict role can be limited to some models."
        raise unusable("invalid_request", detail, "models")
    for model in models:
        if not is_name(model):
            detail = f'"{model[:80]}" is not a model\'s name. Give the name alone, with no version.'
            raise unusable("invalid_request", detail, "models")
    with store.database.write(cached=True) as connection:
        return _add(connection, name, role, models)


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
