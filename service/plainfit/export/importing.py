"""Making a new version from an exported file."""

from collections.abc import Callable
from pathlib import Path

from plainfit.errors import Problem
from plainfit.export import version_file
from plainfit.prediction import model_cache
from plainfit.records import Version
from plainfit.registry import aliases
from plainfit.store import Store, counts, retries, sweeping, versions
from plainfit.store.blobs import checksum
from plainfit.store.database import timestamp
from plainfit_models.core.errors import DataWarning, Refusal


def import_version(
    store: Store,
    path: Path,
    name: str | None,
    retry_key: str | None,
    confirm: Callable[[str, list[DataWarning]], None] | None = None,
) -> Version:
    """`path` is in a scratch folder. Nothing is kept unless the whole file passes its checks.

    If the name's callers may not be ready for this model, the reply's warnings say why. `confirm`
    is first given the name and those warnings, and may refuse by raising a problem.
    """
    retry = retries.Retry.of(retry_key, "import", retry_key and checksum(path), name)
    record, readings, loaded, baseline = _read(store, path)
    record["name"], record["aliases"] = name or record["name"], []
    record["request"]["name"], record["created_at"] = record["name"], timestamp()
    record["asked"]["name"] = record["name"]
    surprises = _surprises(store, record)
    if surprises and confirm:
        confirm(record["name"], surprises)
    blob = model_cache.save(store, loaded.artifact, path.parent)
    version = versions.StoredVersion(record, readings, blob)
    with store.database.write(cached=True) as connection:
        if not (earlier := retries.recall(connection, retry)):
            versions.add(connection, version)
            if baseline:
                counts.add_baseline(connection, record["name"], record["version"], baseline)
            retries.remember(connection, retry, version.reference)
            return record | {"warnings": [*surprises, *record["warnings"]]}
    sweeping.discard(store, [blob])
    with store.database.open() as connection:
        return versions.find(connection, earlier).record


def _surprises(store: Store, new: Version) -> list[DataWarning]:
    """Until a version is promoted, a name's callers get each new one at once."""
    with store.database.open() as connection:
        if not versions.numbers(connection, new["name"]):
            return []
        served = versions.find(connection, new["name"]).record
    if "production" in served["aliases"]:
        return []
    return list(aliases.surprises(served, new, "The imported model"))


def _read(store: Store, path: Path) -> version_file.VersionFile:
    """A web worker holds the whole model, so unpacked it may be no larger than an upload."""
    limit = min(store.settings.max_upload_bytes, store.settings.max_unpacked_bytes)
    with path.open("rb") as file:
        try:
            return version_file.read(file, limit)
        except Refusal as refusal:
            if refusal.code != "too_large":
                raise
            raise Problem(413, "too_large", refusal.detail) from None
