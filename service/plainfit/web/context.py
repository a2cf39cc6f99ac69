"""What a view can reach."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from flask import current_app, g

from plainfit.records import Role
from plainfit.settings import Settings
from plainfit.store import Store
from plainfit.store.versions import StoredVersion
from plainfit.workflows.serving import Cache, Loaded, Moment


class Places:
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
        self.cache = Cache(self.store)
        self.waits = Places(self.settings.threads // 4)
        self.files = Places(self.settings.threads // 4)


def service() -> Service:
    found: Service = current_app.extensions["plainfit"]
    return found


def store() -> Store:
    return service().store


def moment() -> Moment:
    """The records as of this request."""
    found: Moment | None = g.get("moment")
    if found is None:
        found = g.moment = service().cache.now()
    return found


def role() -> Role:
    found: Role = g.role
    return found


def model_named(reference: str) -> tuple[StoredVersion, Loaded]:
    version = moment().version(reference)
    return version, service().cache.model(version)
