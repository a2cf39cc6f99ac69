"""Promoting, rolling back and deleting versions."""

from collections.abc import Iterator

from plainfit.errors import Problem, not_found, unusable
from plainfit.records import Alias, Version
from plainfit.store import Store, sweeping, versions
from plainfit.store.database import Connection
from plainfit.tabular.grid import quoted
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.schema import spell


def find_alias(connection: Connection, name: str, alias: str) -> Alias:
    for each in versions.aliases_of(connection, name):
        if each["alias"] == alias:
            return each
    raise not_found(f'alias "{alias[:80]}" of {name}')


def point(store: Store, name: str, alias: str, number: int) -> Alias:
    with store.database.write(cached=True) as connection:
        current = {each["alias"]: each["version"] for each in versions.aliases_of(connection, name)}
        try:
            new = versions.find(connection, f"{name}@{number}").record
        except Problem as problem:
            raise unusable("unknown_model", problem.detail, "version") from None
        old = versions.find(connection, f"{name}@{current.get(alias, number)}").record
        if current.get(alias) != number:
            versions.point(connection, name, alias, number)
        return find_alias(connection, name, alias) | {"warnings": list(_surprises(old, new))}


def _surprises(old: Version, new: Version) -> Iterator[DataWarning]:
    """What the old version's callers may not be ready for."""
    for feature in new["features"]:
        if feature not in old["features"]:
            detail = (
                f"Version {new['version']} needs the {feature['type']} column "
                f"{quoted(feature['name'])}, which version {old['version']} did not."
            )
            yield {"code": "inputs_changed", "detail": detail, "column": feature["name"]}
    answers = [", ".join(map(spell, each["classes"] or ())) or "a number" for each in (new, old)]
    if answers[0] != answers[1] or new["target"] != old["target"]:
        detail = (
            f"Version {new['version']} answers {answers[0]} for {new['target']}, where version "
            f"{old['version']} answered {answers[1]} for {old['target']}."
        )
        yield {"code": "classes_changed", "detail": detail}


def remove_alias(store: Store, name: str, alias: str) -> None:
    with store.database.write(cached=True) as connection:
        find_alias(connection, name, alias)
        versions.point(connection, name, alias, None)


def delete(store: Store, reference: str, everything: bool) -> None:
    name, at, number = reference.partition("@")
    with store.database.write(cached=True) as connection:
        version = versions.find(connection, reference).record["version"]
        if bool(at) == everything or (at and not number.isdigit()):
            detail = (
                f"Delete one version by its number, as {name}@{version}, or all with "
                f"{name}?all=true."
            )
            raise unusable("delete_by_version", detail)
        blobs = versions.remove(connection, name, None if everything else version)
    sweeping.discard(store, blobs)
