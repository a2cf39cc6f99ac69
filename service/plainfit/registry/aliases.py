"""Promoting, trying as a canary, rolling back and deleting versions."""

from collections.abc import Iterator

from plainfit.errors import Problem, not_found, unusable
from plainfit.records import Alias, Canary, Version
from plainfit.store import Store, sweeping, versions
from plainfit.store.database import Connection
from plainfit.tabular.grid import quoted
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.schema import to_text
from plainfit_models.core.tasks import TASKS


def find_alias(connection: Connection, name: str, alias: str) -> Alias:
    if found := _current(connection, name, alias):
        return found
    raise not_found(f'alias "{alias[:80]}" of {name}')


def _current(connection: Connection, name: str, alias: str) -> Alias | None:
    return next((a for a in versions.aliases_of(connection, name) if a["alias"] == alias), None)


def point(
    store: Store,
    name: str,
    alias: str,
    number: int,
    canary: Canary | None,
    key_name: str | None,
    expected_version: int | None = None,
) -> Alias:
    """Point an alias at a version. With `expected_version`, only if it points there now."""
    with store.database.write(cached=True) as connection:
        _check_unmoved(connection, name, alias, expected_version)
        warnings = _checked(connection, name, alias, number, canary)["warnings"]
        current = _current(connection, name, alias)
        if not current or (current["version"], current["canary"]) != (number, canary):
            versions.point(connection, name, alias, number, canary, key_name)
        return find_alias(connection, name, alias) | {"warnings": warnings}


def preview(
    store: Store,
    name: str,
    alias: str,
    number: int,
    canary: Canary | None,
    expected_version: int | None = None,
) -> Alias:
    """What `point` would refuse or warn of. Nothing moves."""
    with store.database.open() as connection:
        _check_unmoved(connection, name, alias, expected_version)
        return _checked(connection, name, alias, number, canary)


def _check_unmoved(connection: Connection, name: str, alias: str, expected: int | None) -> None:
    """Refuse a change that was decided on before someone else's. 0 expects no alias."""
    if expected is None:
        return
    current = _current(connection, name, alias)
    if (current["version"] if current else 0) != expected:
        now = f"points at version {current['version']}" if current else "does not exist"
        detail = f"{name}@{alias} has changed, and {now} now. Look again before you change it."
        raise Problem(409, "in_use", detail)


def _checked(
    connection: Connection, name: str, alias: str, number: int, canary: Canary | None
) -> Alias:
    """The alias as it would be, with its history so far."""
    current = _current(connection, name, alias)
    new = _version(connection, name, number, "version")
    old = new
    if current:
        old = _version(connection, name, current["version"], "version")
    elif alias == "production":  # Until now, the bare name has meant the latest version.
        old = versions.find(connection, name).record
    warnings = list(surprises(old, new))
    if canary:
        on_trial = _version(connection, name, canary["version"], "canary.version")
        _check_canary(new, on_trial)
        warnings += surprises(new, on_trial)
    history = current["history"] if current else []
    return Alias(
        name=name, alias=alias, version=number, canary=canary, history=history, warnings=warnings
    )


def _version(connection: Connection, name: str, number: int, field: str) -> Version:
    return versions.find_in_request(connection, f"{name}@{number}", field).record


def _check_canary(usual: Version, canary: Version) -> None:
    """Refuse a canary that a request for the usual version would not suit."""
    its, theirs = f"Version {canary['version']}", f"version {usual['version']}"
    sequence = canary["request"].get("sequence")
    needs = [
        f"the {feature['type']} column {quoted(feature['name'])}"
        for feature in canary["features"]
        if feature not in usual["features"]
    ]
    if sequence and sequence != usual["request"].get("sequence"):
        needs.append(f"the column {quoted(sequence)}")
    if canary["version"] == usual["version"]:
        detail = f"{its} is the one that the alias points at. A canary is another version."
    elif canary["task"] != usual["task"]:
        detail = f"{its} does {canary['task']}, and {theirs} does {usual['task']}."
    elif canary["target"] != usual["target"] and TASKS[canary["task"]].predicts_target:
        detail = f"{its} predicts {canary['target']}, and {theirs} predicts {usual['target']}."
    elif needs:
        detail = f"{its} needs {', '.join(needs[:10])}, which {theirs}'s callers need not send."
    else:
        return
    raise unusable("unsuitable_canary", detail, "canary.version")


def surprises(old: Version, new: Version, its: str | None = None) -> Iterator[DataWarning]:
    """What the old version's callers may not be ready for. `its` names a new one with no number."""
    its, theirs = its or f"Version {new['version']}", f"version {old['version']}"
    for feature in new["features"]:
        if feature not in old["features"]:
            column = f"the {feature['type']} column {quoted(feature['name'])}"
            detail = f"{its} needs {column}, which {theirs} did not."
            yield {"code": "inputs_changed", "detail": detail, "column": feature["name"]}
    if _answers(new) != _answers(old):
        detail = f"{its} answers {_answers(new)}, where {theirs} answered {_answers(old)}."
        yield {"code": "classes_changed", "detail": detail}
    if new.get("abstain_below") and not old.get("abstain_below"):
        detail = f"{its} answers null when it is unsure, where {theirs} answered every row."
        yield {"code": "classes_changed", "detail": detail}


def _answers(version: Version) -> str:
    traits, classes = TASKS[version["task"]], ", ".join(map(to_text, version["classes"] or ()))
    if traits.finds_anomalies:
        return "whether a row is unusual"
    if traits.predicts_target and version["target"]:
        return f"{classes or 'a number'} for {version['target']}"
    return f"the {'clusters' if traits.finds_clusters else 'states'} {classes}"


def remove_alias(
    store: Store, name: str, alias: str, key_name: str | None, expected_version: int | None = None
) -> None:
    with store.database.write(cached=True) as connection:
        find_alias(connection, name, alias)
        _check_unmoved(connection, name, alias, expected_version)
        versions.point(connection, name, alias, None, None, key_name)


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
