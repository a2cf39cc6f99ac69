"""What a view can reach."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from flask import current_app, g

from plainfit.prediction.model_cache import LoadedModel, ModelCache, Snapshot
from plainfit.records import Role
from plainfit.settings import Settings
from plainfit.store import Store
from plainfit.store.versions import StoredVersion


class ThreadQuota:
    """Threads that slow requests may hold, so that predictions keep the rest."""

    def __init__(self, count: int) -> None:
        self._free = threading.Semaphore(max(count, 1))

    @contextmanager
    def taken(self) -> Iterator[bool]:
        """Whether there was one."""
        found = self._free.acquire(blocking=False)
        try:
            yield found
        finally:
            if found:
                self._free.release()


@dataclass
class Service:
    settings: Settings

    def __post_init__(self) -> None:
        self.store = Store(self.settings)
        self.cache = ModelCache(self.store)
        self.waits = ThreadQuota(self.settings.threads // 4)
        self.files = ThreadQuota(self.settings.threads // 4)


def service() -> Service:
    found: Service = current_app.extensions["plainfit"]
    return found


def store() -> Store:
    return service().store


def snapshot() -> Snapshot:
    """The records as of this request."""
    found: Snapshot | None = g.get("snapshot")
    if found is None:
        found = g.snapshot = service().cache.now()
    return found


def role() -> Role:
    found: Role = g.role
    return found


def model_named(reference: str) -> tuple[StoredVersion, LoadedModel]:
    version = snapshot().version(reference)
    return version, service().cache.model(version)
