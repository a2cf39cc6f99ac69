"""What a view can reach."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self
from wsgiref.types import WSGIEnvironment

from flask import Response, after_this_request, current_app, g, request

from plainfit.monitoring.recorder import Recorder
from plainfit.prediction.answers import Answers
from plainfit.prediction.model_cache import LoadedModel, ModelCache, Snapshot
from plainfit.prediction.predictor import DEFAULTS, Caller, Observer, Options, Predictor
from plainfit.prediction.quotas import ThreadQuota
from plainfit.registry.keys import Grant
from plainfit.settings import Settings
from plainfit.store import Store
from plainfit.store.versions import StoredVersion
from plainfit.tabular.raw_table import Columns, Records
from plainfit.tabular.row_reader import RowReader
from plainfit.web.prediction_counts import PredictionCounts
from plainfit.web.streaming import Reply


class Service:
    """What one web worker's threads share.

    Waits for jobs, work on files and costly predictions may each hold a quarter of the threads,
    and waits for a slow blob store an eighth, so that quick requests always have some.
    """

    def __init__(self, settings: Settings, observers: Sequence[Observer] = ()) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.cache = ModelCache(self.store)
        self.recorder = Recorder(self.cache)
        shared_folder = os.environ.get("PROMETHEUS_MULTIPROC_DIR", self.store.scratch_root)
        self.prediction_counts = PredictionCounts(Path(shared_folder))
        # The recorder comes first, since it may leave the event loop.
        own_observers = self.recorder.observe, self.prediction_counts.observe
        self.predictor = Predictor(settings, [*own_observers, *observers])
        self.waits = ThreadQuota(settings.threads // 4)
        self.files = ThreadQuota(settings.threads // 4)


class Question(NamedTuple):
    """What a request's body asks of a model, and how its protocol makes a reply of the answers."""

    loaded: LoadedModel
    rows: Records | Columns
    options: Options
    reply: Callable[[Answers], Reply]


@dataclass
class Call:
    """A request to predict that has been let in. It needs no Flask, so the fast path has one too.

    `named` is the version that the request names, and `answering` may be its canary.
    """

    service: Service
    caller: Caller
    headers: WSGIEnvironment
    named: StoredVersion
    answering: StoredVersion

    @classmethod
    def to(
        cls,
        reference: str,
        service: Service,
        snapshot: Snapshot,
        caller: Caller,
        headers: WSGIEnvironment,
    ) -> Self:
        named = snapshot.version(reference)
        return cls(service, caller, headers, named, snapshot.version_to_call(reference))

    @property
    def loaded(self) -> LoadedModel:
        """No `cached_property`, whose lock in Python 3.11 would make every call wait for one."""
        return self.service.cache.model(self.answering)

    @property
    def reader(self) -> RowReader:
        """Unnamed columns are in the order of the named version, even when its canary answers."""
        return self.service.cache.model(self.named).reader

    def predict(self, rows: Records | Columns, options: Options) -> Answers:
        return self.service.predictor.predict(self.loaded, rows, options, self.caller)

    def answer(self, question: Question) -> Reply:
        loaded, rows, options, reply = question
        return reply(self.service.predictor.predict(loaded, rows, options, self.caller))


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


def grant() -> Grant:
    """What this request's key allows."""
    found: Grant = g.grant
    return found


def model_named(reference: str) -> tuple[StoredVersion, LoadedModel]:
    version = snapshot().version(reference)
    return version, service().cache.model(version)


def call_to(reference: str) -> Call:
    return Call.to(reference, service(), snapshot(), caller(), request.environ)


def caller() -> Caller:
    """This request's caller, which is closed once the reply has been sent."""
    if "caller" not in g:
        is_trying = request.path.startswith("/ui/")
        g.caller = Caller(grant().role, grant().key_name, is_trying)
        after_this_request(_close_caller)
    found: Caller = g.caller
    return found


def _close_caller(response: Response) -> Response:
    response.call_on_close(g.caller.close)
    return response


def predict(loaded: LoadedModel, rows: Records | Columns, options: Options = DEFAULTS) -> Answers:
    return service().predictor.predict(loaded, rows, options, caller())
