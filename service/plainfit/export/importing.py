"""Making a new version from an exported file."""

from pathlib import Path

from plainfit.errors import Problem
from plainfit.export import version_file
from plainfit.prediction import model_cache
from plainfit.records import Version
from plainfit.store import Store, counts, retries, sweeping, versions
from plainfit.store.blobs import checksum
from plainfit.store.database import timestamp
from plainfit_models.core.errors import Refusal


def import_version(store: Store, path: Path, name: str | None, retry_key: str | None) -> Version:
    """`path` is in a scratch folder. Nothing is kept unless the whole file passes its checks."""
    retry = retries.Retry.of(retry_key, "import", retry_key and checksum(path), name)
    record, readings, loaded, baseline = _read(store, path)
    record["name"], record["aliases"] = name or record["name"], []
    record["request"]["name"], record["created_at"] = record["name"], timestamp()
    record["asked"]["name"] = record["name"]
    blob = store.blobs.add(model_cache.save(loaded.artifact, path.with_name("model")))
    version = versions.StoredVersion(record, readings, blob)
    with store.database.write(cached=True) as connection:
        if not (earlier := retries.recall(connection, retry)):
            versions.add(connection, version)
            if baseline:
                counts.add_baseline(connection, record["name"], record["version"], baseline)
            retries.remember(connection, retry, version.reference)
            return record
    sweeping.discard(store, [blob])
    with store.database.open() as connection:
        return versions.find(connection, earlier).record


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
