"""Keys, and who may do what."""

import hashlib
import ipaddress
import os
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import sqlalchemy as sa

from plainfit.errors import Problem, not_found, unusable
from plainfit.names import is_id, is_name, new_id
from plainfit.records import Key, Role
from plainfit.settings import Settings
from plainfit.store import Store, retries, versions
from plainfit.store.database import Connection, Window, page, timestamp
from plainfit.store.tables import keys, state
from plainfit_models.core.errors import DataWarning

ROLES: tuple[Role, ...] = ("predict", "train", "admin")


def digest(key: str) -> str:
    """A key's SHA-256. Keys are long and random, so a fast hash is enough."""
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


def _new_secret() -> str:
    return f"pf_{secrets.token_urlsafe(32)}"


def _add(connection: Connection, name: str, role: Role, models: Sequence[str] = ()) -> Key:
    key = _new_secret()
    record = Key(id=new_id("key"), name=name, role=role, created_at=timestamp())
    if models:
        record["models"] = sorted(set(models))
    connection.execute(keys.insert().values(id=record["id"], digest=digest(key), record=record))
    connection.execute(state.update().values(locked=True))
    return record | {"key": key}


def _reissue(connection: Connection, id: str) -> Key:
    """Give a key a new secret, since the first was lost with its reply and is not stored."""
    key = _new_secret()
    update = keys.update().where(keys.c.id == id).values(digest=digest(key))
    record: Key | None = connection.scalar(update.returning(keys.c.record))
    if record is None:
        raise not_found(f'key "{id}"', "This request made it, and it has since been revoked.")
    return record | {"key": key}


def create_key(
    store: Store, name: str, role: Role, models: Sequence[str] = (), retry_key: str | None = None
) -> Key:
    """Make a key. `models` are names, which need not have been trained yet."""
    if models and role != "predict":
        detail = "Only a key with the predict role can be limited to some models."
        raise unusable("invalid_request", detail, "models")
    for model in models:
        if not is_name(model):
            detail = f'"{model[:80]}" is not a model\'s name. Give the name alone, with no version.'
            raise unusable("invalid_request", detail, "models")
    retry = retries.Retry.of(retry_key, "key", name, role, models)
    with store.database.write(cached=True) as connection:
        if earlier := retries.recall(connection, retry):
            key = _reissue(connection, earlier)
        else:
            key = _add(connection, name, role, models)
            retries.remember(connection, retry, key["id"])
        unknown = [each for each in key.get("models", ()) if not versions.numbers(connection, each)]
    return key | {"warnings": list(map(_about_unknown_model, unknown))}


def _about_unknown_model(name: str) -> DataWarning:
    detail = f'There is no model "{name}" yet. The key can call it once one has that name.'
    return DataWarning(code="unknown_model", detail=detail)


def list_keys(store: Store, window: Window) -> dict[str, Any]:
    with store.database.open() as connection:
        return page(connection, keys, window, lambda row: row.record)


def revoke_key(store: Store, id: str, may_be_last_admin: bool = False) -> None:
    with store.database.write(cached=True) as connection:
        deletion = keys.delete().where(keys.c.id == id).returning(keys.c.record)
        if not is_id(id) or not (revoked := connection.scalar(deletion)):
            raise not_found(f'key "{id[:80]}"')
        left = access_policy(connection, store.settings)
        is_locked_out = left.locked and all(each.role != "admin" for each in left.grants.values())
        if revoked["role"] == "admin" and is_locked_out and not may_be_last_admin:
            detail = "This is the last admin key. Make another one first, and then revoke this."
            raise Problem(409, "in_use", detail)


def first_admin_key(store: Store) -> Path | None:
    """Where keys are needed and none was ever made, write one. Returns its file while it works."""
    settings, path = store.settings, _key_file(store.settings)
    with store.database.open() as connection:  # A read-only database must not stop a start.
        if settings.admin_key or not access_policy(connection, settings).locked:
            return None
        first_start = not _ever_had_a_key(connection)
    if first_start:
        with store.database.write(cached=True) as connection:
            if not _ever_had_a_key(connection):
                _write_privately(path, _add(connection, "first-admin", "admin")["key"])
    with store.database.open() as connection:
        return path if key_file_works(settings, access_policy(connection, settings)) else None


def _key_file(settings: Settings) -> Path:
    return settings.data_dir.absolute() / "admin.key"


def key_file_works(settings: Settings, policy: AccessPolicy) -> bool:
    """Whether the data folder holds the first admin key, and that has not been revoked."""
    try:
        return digest(_key_file(settings).read_text(errors="replace").strip()) in policy.grants
    except OSError:
        return False


def _ever_had_a_key(connection: Connection) -> bool:
    return bool(connection.scalar(sa.select(state.c.locked)))


def _write_privately(path: Path, line: str) -> None:
    path.unlink(missing_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        print(line, file=file, flush=True)
        os.fsync(file.fileno())
