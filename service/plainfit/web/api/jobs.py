"""Routes that start, list, wait for and cancel jobs."""

from collections.abc import Callable
from typing import Any

from flask import Response, request

from plainfit.errors import Problem, unusable
from plainfit.jobs import queue, scoring
from plainfit.records import Job, Json
from plainfit.store import jobs
from plainfit.store.blobs import checksum
from plainfit.store.database import Window
from plainfit.store.retries import Retry
from plainfit.training import validate
from plainfit.web import bodies
from plainfit.web.api import replies
from plainfit.web.api.schemas.common import Paging, Wait
from plainfit.web.api.schemas.comparisons import Comparing
from plainfit.web.api.schemas.predictions import FileScoring, Scoring
from plainfit.web.api.schemas.training import ModelOnDataset, Retraining, Training, Trial
from plainfit.web.context import service, snapshot, store
from plainfit.web.routing import FORM_WITH_FILE, PREFIX, Routes, reply

routes = Routes("Jobs")
_STARTS: dict[str, Any] = {
    "query": Wait(),
    "replies": {200: Job, 202: Job},
    "idempotent": True,
}
_TRIAL, _STORED = Trial(), ModelOnDataset()
_SCORING, _FILE_SCORING = Scoring(), FileScoring()


def _awaited(id: str, seconds: float) -> Job:
    """Wait up to `seconds` for a job, and return it. With no thread to spare, return at once."""
    with service().waits.taken() as found:
        return queue.wait(store(), id, seconds if found else 0)


def _start(prepare: Callable[[], jobs.Order], body: Json, query: Json) -> Response:
    return _follow(_submit(prepare, body), query)


def _submit(prepare: Callable[[], jobs.Order], body: Json) -> str:
    retry = Retry.of(request.headers.get("Idempotency-Key"), request.path, body)
    return queue.submit(store(), prepare, retry)


def _follow(id: str, query: Json) -> Response:
    job = _awaited(id, query["wait"])
    if job["error"] and query["wait"]:
        raise Problem.from_json(job["error"], job["id"])
    response = reply(job, 200 if job["state"] == "succeeded" and query["wait"] else 202)
    response.location = f"{PREFIX}/jobs/{job['id']}"
    return response


@routes.add("POST", "/models", body=Training(), **_STARTS)
def train(body: Json, query: Json) -> Response:
    """Train a new version of a model."""
    return _start(lambda: validate.training(store(), body), body, query)


@routes.add("POST", "/models/<model>/retrain", body=Retraining(), **_STARTS)
def retrain(model: str, body: Json, query: Json) -> Response:
    """Train again by this version's request, with the body's keys in place of its own."""
    version = snapshot().version(model).record
    return _start(lambda: validate.retraining(store(), version, body), body, query)


@routes.add("POST", "/evaluations", accepts={"application/json": (_TRIAL, _STORED)}, **_STARTS)
def evaluate(query: Json) -> Response:
    """Score an algorithm without storing a model, or a stored model on other rows."""
    given = bodies.json_body()
    if isinstance(given, dict) and "model" in given:
        body = bodies.checked(_STORED, given)
        return _start(lambda: validate.evaluation(store(), body), body, query)
    body = bodies.checked(_TRIAL, given)
    return _start(lambda: validate.training(store(), body), body, query)


@routes.add("POST", "/comparisons", body=Comparing(), **_STARTS)
def compare(body: Json, query: Json) -> Response:
    """Score two versions on the same rows, and say whether one is better beyond chance."""
    return _start(lambda: validate.comparison(store(), body), body, query)


@routes.add(
    "POST",
    "/predictions",
    accepts={"application/json": _SCORING, "multipart/form-data": [_FILE_SCORING, FORM_WITH_FILE]},
    **_STARTS,
)
def predict_dataset(query: Json) -> Response:
    """Predict every row of a dataset, or of a multipart `file`, into a new dataset."""
    if request.mimetype != "multipart/form-data":
        body = bodies.checked(_SCORING, bodies.json_body())
        return _start(lambda: scoring.dataset_order(store(), body), body, query)
    with bodies.file_work() as scratch:
        path, filename, form = bodies.receive(scratch, "max_upload_bytes")
        if path is None:
            detail = 'Send a "file", or else name a "dataset" in JSON.'
            raise unusable("invalid_request", detail, "file")
        body = bodies.checked(_FILE_SCORING, form) | {"file": filename[-200:]}
        digest = checksum(path)
        id = _submit(
            lambda: scoring.file_order(store(), body, path, digest), body | {"sum": digest}
        )
    return _follow(id, query)


@routes.add("GET", "/jobs", query=Paging(), replies={200: replies.page_of(Job)})
def list_jobs(query: Json) -> Json:
    """List jobs, newest first."""
    with store().database.open() as connection:
        return jobs.listing(connection, Window(**query))


@routes.add("GET", "/jobs/<job>", query=Wait(), replies={200: Job})
def get_job(job: str, query: Json) -> Job:
    """One job, in whatever state."""
    return _awaited(job, query["wait"])


@routes.add("POST", "/jobs/<job>/cancel", replies={200: Job})
def cancel_job(job: str) -> Job:
    """Stop a job. One that has ended stays as it is."""
    return queue.cancel(store(), job)
