"""A web worker's caches of models and of records, and how they are kept up to date."""

import math
import random
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from plainfit.blocking import leave_event_loop
from plainfit.errors import unavailable
from plainfit.prediction import stored_encoders
from plainfit.prediction.cost import CostEstimator
from plainfit.prediction.quotas import ThreadQuota
from plainfit.registry import keys
from plainfit.store import Store, prediction_log, shared_blobs, versions
from plainfit.store.database import Connection
from plainfit.store.versions import StoredVersion
from plainfit.tabular.row_decoder import RowDecoder
from plainfit.tabular.row_reader import RowReader
from plainfit_models import artifact
from plainfit_models.artifact import Artifact
from plainfit_models.core.schema import to_text

Found = TypeVar("Found")
_MOST_CACHED = 2000
_IDLE_SECONDS = 30
_SLOW_FETCH_SECONDS = 0.5
_BYTES_FOR_EACH_SCALAR = 150


@dataclass
class LoadedModel:
    artifact: Artifact
    reader: RowReader
    size: int
    name: str
    version: int
    used_at: float = 0

    def __post_init__(self) -> None:
        self.model = self.artifact.model
        self.labels = self.model.labels
        self.keys = [to_text(label) for label in self.labels]
        self.cost = CostEstimator(self.artifact)

    @cached_property
    def decoder(self) -> RowDecoder:
        """It drops every column that is no feature, so it is not for rows that form sequences."""
        return RowDecoder(self.model.schema.features)


def save(store: Store, model: Artifact, scratch: Path) -> str:
    """Store a model, and return its blob."""
    import joblib

    plain, encoder_files = stored_encoders.with_references(artifact.to_plain(model), scratch)
    joblib.dump(plain, scratch / "model")
    blob = store.blobs.add(scratch / "model")
    for path in encoder_files:
        shared_blobs.keep(store, path, holder=blob)
    return blob


def load(
    store: Store, version: StoredVersion, on_fetched: Callable[[], None] = lambda: None
) -> LoadedModel:
    """The checksum is checked before a byte is unpickled."""
    with store.scratch() as scratch:
        path = store.blobs.fetch(version.blob, scratch)
        on_fetched()
        import joblib

        plain, file_size = joblib.load(path), path.stat().st_size
    found = artifact.from_plain(stored_encoders.with_encoders(plain, store))
    record = version.record
    reader = RowReader(found.model.schema, version.readings, record["request"].get("sequence"))
    size = _bytes_in_memory(plain, file_size)
    return LoadedModel(found, reader, size, record["name"], record["version"])


def _bytes_in_memory(plain: Any, file_size: int) -> int:
    """Python's objects, and what a model works out on first use, outweigh its file.

    A level or a word costs most, as it is an object of its own and a key of several lookups.
    """
    return 50_000 + 3 * file_size + _BYTES_FOR_EACH_SCALAR * _count_scalars(plain)


def _count_scalars(plain: Any) -> int:
    if isinstance(plain, dict | list | tuple):
        return sum(map(_count_scalars, plain.values() if isinstance(plain, dict) else plain))
    return 1


@dataclass
class Snapshot:
    """Records read since the database's count of changes was seen to be `changes`."""

    store: Store
    changes: int
    cached: dict[Any, Any] = field(default_factory=dict)

    def _get(self, key: Any, read: Callable[[Connection], Found]) -> Found:
        found: Found | None = self.cached.get(key)
        if found is None:
            leave_event_loop()
            with self.store.database.open() as connection:
                found = read(connection)
            if len(self.cached) < _MOST_CACHED:
                self.cached[key] = found
        return found

    def version(self, reference: str) -> StoredVersion:
        return self._get(reference, lambda connection: versions.find(connection, reference))

    def version_to_call(self, reference: str) -> StoredVersion:
        """As `version`, but an alias's canary takes its share of the calls, at random."""
        version, canary = self._get(
            (reference, "canary"),
            lambda connection: (
                versions.find(connection, reference),
                versions.canary_of(connection, reference),
            ),
        )
        if canary and random.random() < canary["share"]:
            return self.version(f"{version.record['name']}@{canary['version']}")
        return version

    def logged_names(self) -> frozenset[str]:
        return self._get(prediction_log, prediction_log.logged_names)

    def access_policy(self) -> keys.AccessPolicy:
        return self._get(
            keys.AccessPolicy,
            lambda connection: keys.access_policy(connection, self.store.settings),
        )


class ModelCache:
    def __init__(self, store: Store) -> None:
        self.store, self._last_look = store, (-math.inf, Snapshot(store, -1))
        self._models: OrderedDict[str, LoadedModel] = OrderedDict()
        self._using, self._loading = threading.Lock(), threading.Lock()
        self._waiting_to_load = ThreadQuota(store.settings.threads // 8)
        self._fetching_since: float | None = None

    def now(self, asked_at: float = math.inf) -> Snapshot:
        """Records no older than any change that was acknowledged before a request came.

        Requests that come together share one look at the database. That needs `asked_at`, a time
        on the monotonic clock by which the request had come.
        """
        looked_at, snapshot = self._last_look
        if looked_at <= asked_at:
            looked_at, changes = time.monotonic(), self.store.database.changes()
            if snapshot.changes != changes:
                snapshot = Snapshot(self.store, changes)
            self._last_look = looked_at, snapshot
        return snapshot

    @property
    def latest(self) -> Snapshot:
        return self._last_look[1]

    def model(self, version: StoredVersion) -> LoadedModel:
        return self._used(version.blob) or self._load(version)

    def _used(self, blob: str) -> LoadedModel | None:
        with self._using:
            if loaded := self._models.get(blob):
                self._models.move_to_end(blob)
                loaded.used_at = time.monotonic()
            return loaded

    def _load(self, version: StoredVersion) -> LoadedModel:
        """The least recently used make room. The newest stays, whatever its size."""
        leave_event_loop()
        with self._turn_to_load():
            loaded = self._used(version.blob) or self._fetch(version)
            with self._using:
                self._models[version.blob], loaded.used_at = loaded, time.monotonic()
                self._drop_replaced(idle_since=loaded.used_at - _IDLE_SECONDS)
                total = sum(each.size for each in self._models.values())
                limit = self.store.settings.model_cache_bytes
                while total + stored_encoders.extra_bytes() > limit and len(self._models) > 1:
                    total -= self._models.popitem(last=False)[1].size
        return loaded

    @contextmanager
    def _turn_to_load(self) -> Iterator[None]:
        """One model loads at a time. While the blob store is slow, only a few callers wait."""
        with self._waiting_to_load.taken() as may_wait:
            while not self._loading.acquire(timeout=0.02):
                since = self._fetching_since
                if not may_wait and since and time.monotonic() - since > _SLOW_FETCH_SECONDS:
                    raise unavailable("The model is not loaded, and its store is slow to answer.")
            try:
                yield
            finally:
                self._loading.release()

    def _fetch(self, version: StoredVersion) -> LoadedModel:
        def stop_clock() -> None:
            self._fetching_since = None

        self._fetching_since = time.monotonic()
        try:
            return load(self.store, version, on_fetched=stop_clock)
        finally:
            stop_clock()

    def _drop_replaced(self, idle_since: float) -> None:
        """Of each name, keep the version that was called last, and any other still in use."""
        last = {each.name: each for each in self._models.values()}
        for blob, each in list(self._models.items()):
            if each.used_at < idle_since and each is not last[each.name]:
                del self._models[blob]
