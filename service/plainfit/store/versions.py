"""Models' versions and aliases."""

import re
import time
from typing import Any, NamedTuple

import sqlalchemy as sa

from plainfit.errors import Problem, not_found, unusable
from plainfit.names import ALIAS, NAME
from plainfit.records import Alias, Canary, Move, Version
from plainfit.store import counts, loose_blobs, prediction_log
from plainfit.store.database import Connection, Window, page, timestamp
from plainfit.store.tables import alias_moves, aliases, names, versions
from plainfit.tabular.recipe import Reading

_REFERENCE = re.compile(rf"({NAME})(?:@(?:([0-9]{{1,9}})|({ALIAS})))?")


class StoredVersion(NamedTuple):
    record: Version
    readings: dict[str, Reading]
    blob: str

    @property
    def reference(self) -> str:
        return f"{self.record['name']}@{self.record['version']}"


def add(connection: Connection, version: StoredVersion) -> Version:
    """Store a version under the next number of its name. No number is ever used twice."""
    name = version.record["name"]
    last = connection.scalar(sa.select(names.c.last_version).where(names.c.name == name)) or 0
    connection.execute(names.delete().where(names.c.name == name))
    connection.execute(names.insert().values(name=name, last_version=last + 1))
    version.record["version"] = last + 1
    connection.execute(versions.insert().values(name=name, version=last + 1, **version._asdict()))
    return version.record


def find(connection: Connection, reference: str) -> StoredVersion:
    """`name@3`, `name@alias`, `name@latest`, or `name`: its production alias, or its latest."""
    if found := _REFERENCE.fullmatch(reference):
        name, number, alias = found.groups()
        query = versions.select().where(versions.c.name == name)
        pointed = sa.select(aliases.c.version).where(
            aliases.c.name == name, aliases.c.alias == (alias or "production")
        )
        if number:
            query = query.where(versions.c.version == int(number))
        elif alias is None:
            query = query.where(
                versions.c.version
                == sa.func.coalesce(pointed.scalar_subquery(), versions.c.version)
            )
        elif alias != "latest":
            query = query.where(versions.c.version == pointed.scalar_subquery())
        if row := connection.execute(query.order_by(versions.c.version.desc()).limit(1)).first():
            return StoredVersion(_shown(connection, row), row.readings, row.blob)
    raise not_found(f'model "{reference[:130]}"', "GET /api/v1/models lists them.")


def find_in_request(connection: Connection, reference: str, field: str) -> StoredVersion:
    """As `find`, where a field names it, and not the path."""
    try:
        return find(connection, reference)
    except Problem as problem:
        raise unusable("unknown_model", problem.detail, field) from None


def canary_of(connection: Connection, reference: str) -> Canary | None:
    """The canary of the alias that a reference means, if it means one."""
    name, _, alias = reference.partition("@")
    found: Canary | None = connection.scalar(
        sa.select(aliases.c.canary).where(
            aliases.c.name == name, aliases.c.alias == (alias or "production")
        )
    )
    return found


def _shown(connection: Connection, row: Any) -> Version:
    pointing = sa.select(aliases.c.alias).where(
        aliases.c.name == row.name, aliases.c.version == row.version
    )
    record: Version = row.record | {"aliases": sorted(connection.scalars(pointing))}
    return record


def listing(connection: Connection, window: Window) -> dict[str, Any]:
    """For each name, the version that the bare name means."""
    kept = sa.exists().where(versions.c.name == names.c.name)
    return page(connection, names, window, lambda row: find(connection, row.name).record, kept)


def of_name(connection: Connection, name: str, window: Window) -> dict[str, Any]:
    find(connection, f"{name}@latest")
    return page(
        connection, versions, window, lambda row: _shown(connection, row), versions.c.name == name
    )


def trained_on(connection: Connection, *dataset_ids: str) -> list[Version]:
    found = versions.select().where(versions.c.record["dataset"].as_string().in_(dataset_ids))
    return [
        _shown(connection, row) for row in connection.execute(found.order_by(versions.c.seq)).all()
    ]


def numbers(connection: Connection, name: str) -> list[int]:
    return sorted(connection.scalars(sa.select(versions.c.version).where(versions.c.name == name)))


def remove(connection: Connection, name: str, number: int | None) -> list[str]:
    """Delete one version, or all, with their counts and logs. Returns their blobs."""

    def matching(table: sa.Table) -> list[Any]:
        return [table.c.name == name, *([table.c.version == number] if number else [])]

    if row := connection.execute(aliases.select().where(*matching(aliases))).first():
        detail = f'The alias "{row.alias}" points at {name}@{row.version}. Move or remove it first.'
        raise Problem(409, "in_use", detail)
    for row in connection.execute(aliases.select().where(aliases.c.name == name)).all():
        if row.canary and row.canary["version"] == number:
            detail = f'{name}@{number} is the canary of "{row.alias}". End its trial first.'
            raise Problem(409, "in_use", detail)
    deleted = versions.delete().where(*matching(versions)).returning(versions.c.blob)
    blobs = loose_blobs.give_up(connection, connection.scalars(deleted))
    if not numbers(connection, name):  # A later model of this name starts its own history.
        connection.execute(alias_moves.delete().where(alias_moves.c.name == name))
    counts.remove_orphans(connection, name)
    return blobs + prediction_log.remove_orphans(connection, name)


def point(
    connection: Connection,
    name: str,
    alias: str,
    version: int | None,
    canary: Canary | None,
    key_name: str | None,
) -> None:
    values = {"name": name, "alias": alias, "version": version, "canary": canary}
    connection.execute(aliases.delete().where(aliases.c.name == name, aliases.c.alias == alias))
    if version is not None:
        connection.execute(aliases.insert().values(**values))
    connection.execute(alias_moves.insert().values(**values, key_name=key_name, at=time.time()))


def aliases_of(connection: Connection, name: str) -> list[Alias]:
    find(connection, f"{name}@latest")
    found = []
    for row in connection.execute(
        aliases.select().where(aliases.c.name == name).order_by(aliases.c.seq.desc())
    ).all():
        moves = alias_moves.select().where(
            alias_moves.c.name == name, alias_moves.c.alias == row.alias
        )
        recent = connection.execute(moves.order_by(alias_moves.c.seq.desc()).limit(100))
        history = [
            Move(version=move.version, canary=move.canary, by=move.key_name, at=timestamp(move.at))
            for move in recent
        ]
        found.append(
            Alias(
                name=name, alias=row.alias, version=row.version, canary=row.canary, history=history
            )
        )
    return found
