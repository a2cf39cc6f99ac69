"""Which models a web worker keeps loaded."""

from types import SimpleNamespace

import pytest

from plainfit.prediction import model_cache
from plainfit.settings import Settings
from plainfit.store.versions import StoredVersion


@pytest.fixture
def loads(monkeypatch):
    """Calls some versions at some seconds, and returns those that had to be loaded."""
    clock, loaded = SimpleNamespace(now=0, monotonic=lambda: clock.now), []

    def load(store, version, on_fetched):
        loaded.append(version.blob)
        return SimpleNamespace(name=version.record["name"], size=1)

    def call(calls, room=100):
        cache = model_cache.ModelCache(SimpleNamespace(settings=Settings(model_cache_bytes=room)))
        for clock.now, reference in calls:
            cache.model(StoredVersion({"name": reference[0]}, {}, reference))
        return loaded

    monkeypatch.setattr(model_cache, "time", clock)
    monkeypatch.setattr(model_cache, "load", load)
    return call


def test_the_least_recently_used_makes_room(loads):
    assert loads(enumerate(["a1", "b1", "a1", "c1", "a1", "b1"]), 2) == ["a1", "b1", "c1", "b1"]


def test_a_version_that_another_has_replaced_is_dropped(loads):
    calls = [(0, "a1"), (1, "a2"), (600, "b1"), (601, "a2"), (602, "a1")]
    assert loads(calls) == ["a1", "a2", "b1", "a1"]


def test_versions_in_use_side_by_side_all_stay(loads):
    calls = [(0, "a1"), (600, "a1"), (601, "a2"), (602, "a3"), (603, "a1"), (604, "a2")]
    assert loads(calls) == ["a1", "a2", "a3"]
