"""Which models a web worker keeps loaded."""

import gc
import tracemalloc
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from plainfit.prediction import model_cache
from plainfit.prediction.options import DEFAULTS
from plainfit.settings import Settings
from plainfit.store.versions import StoredVersion
from plainfit.tabular.raw_table import Records
from plainfit_models.algorithms.knn import KNN
from plainfit_models.algorithms.naive_bayes import NaiveBayes
from plainfit_models.artifact import Artifact
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.table import Table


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


@pytest.mark.parametrize("levels", [30, pytest.param(30_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("learner", [NaiveBayes(), KNN()], ids=lambda learner: learner.name)
def test_a_model_is_charged_for_what_it_holds_once_in_use(tmp_path, learner, levels):
    names = tuple(f"Item {index}" for index in range(levels))
    target = Column("sold", "categorical", ("no", "yes"))
    schema = Schema((Column("item", "categorical", names),), "classification", target)
    table = Table.of(schema, {"item": names, "sold": ["no", "yes"] * (levels // 2)})
    blobs = SimpleNamespace(add=str, fetch=lambda name, _: tmp_path / name)
    store = SimpleNamespace(scratch=nullcontext, blobs=blobs)
    artifact = Artifact(learner.fit(table, Run()), [], table.take(slice(9)))
    blob = model_cache.save(store, artifact, tmp_path)
    record = {"name": "m", "version": 1, "request": {}}

    def load_and_use():
        loaded = model_cache.load(store, StoredVersion(record, {}, blob))
        rows = Records([{"item": "Item 1"}, {"item": "ITEM 2"}, {"item": "other"}])
        loaded.model.predict(loaded.reader.read(rows, DEFAULTS).table)
        return loaded

    load_and_use()  # So that modules which load on first use are not counted.
    tracemalloc.start()
    try:
        loaded = load_and_use()
        gc.collect()
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held <= loaded.size <= 3 * held + 100_000


def test_a_look_at_the_database_serves_only_the_requests_that_came_before_it(monkeypatch):
    clock, changes = SimpleNamespace(now=10, monotonic=lambda: clock.now), iter(range(9))
    monkeypatch.setattr(model_cache, "time", clock)
    database = SimpleNamespace(changes=lambda: next(changes))
    cache = model_cache.ModelCache(SimpleNamespace(settings=Settings(), database=database))
    assert [cache.now(asked_at).changes for asked_at in (8, 9, 10)] == [0, 0, 1]
    assert cache.now().changes == 2
