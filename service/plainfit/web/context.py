"""What a view can reach."""

from collections.abc import Sequence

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
        self.predictor = Predictor(settings, [*observers, self.recorder.observe])
        self.waits = ThreadQuota(settings.threads // 4)
        self.files = ThreadQuota(settings.threads // 4)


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


def model_to_call(reference: str) -> LoadedModel:
    """The one that is to answer this request, which may be an alias's canary."""
    return service().cache.model(snapshot().version_to_call(reference))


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
