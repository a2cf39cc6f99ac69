"""Routes about the service itself."""

from functools import cache

from flask import Response

from plainfit import readiness
from plainfit.records import Json
from plainfit.web.api import (
    datasets,
    exports,
    forecasts,
    jobs,
    keys,
    models,
    monitoring,
    predictions,
    replies,
    reports,
    theory,
)
from plainfit.web.api.protocols import mlflow, open_inference
from plainfit.web.context import service, store
from plainfit.web.metrics import exposition
from plainfit.web.routing import Routes

routes = Routes("Service", prefix="")
GROUPS = (
    *(
        module.routes
        for module in (datasets, jobs, models, monitoring, exports, predictions, theory, keys)
    ),
    forecasts.routes,
    reports.routes,
    routes,
    open_inference.routes,
    mlflow.routes,
)


@routes.add("GET", "/health/live", role=None, replies={200: replies.Health})
def live() -> Json:
    """Whether the process answers."""
    return {"status": "ok"}


@routes.add("GET", "/health/ready", role=None, replies={200: replies.Health})
def ready() -> Json:
    """Whether the database, the blobs and the queue all answer, and the trainers stay alive."""
    readiness.check(store())
    return {"status": "ok"}


@routes.add("GET", "/metrics", role="predict", replies={200: ("text/plain",)})
def metrics() -> Response:
    """Prometheus's figures, summed over this machine's workers."""
    return Response(exposition(service()), content_type="text/plain; version=0.0.4; charset=utf-8")


@routes.add("GET", "/openapi.json", role=None, replies={200: Json})
@cache
def openapi_document() -> Json:
    """This document."""
    from plainfit.web.api.openapi import document

    return document(GROUPS)
