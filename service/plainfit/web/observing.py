"""Each request's id, its line in the log, and Prometheus's figures."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

from flask import Response, g, request
from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, SummaryMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from plainfit.errors import Problem
from plainfit.logs import log
from plainfit.records import Version
from plainfit.store import Store, jobs

_REQUESTS = Counter("plainfit_requests", "Requests answered.", ["route", "status"])
_SECONDS = Histogram(
    "plainfit_request_seconds",
    "Time to answer a request.",
    ["route"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, 30),
)
_PREDICTIONS = Counter("plainfit_predictions", "Rows predicted.", ["model", "version"])
_UNSEEN = Counter(
    "plainfit_unseen_values", "Categories that training never held.", ["model", "version"]
)
_GIVEN_ID = re.compile(r"[\w-]{1,64}", re.ASCII)


@cache
def _series(metric: Any, *labels: Any) -> Any:
    return metric.labels(*labels)


def begin() -> None:
    given = request.environ.get("HTTP_X_REQUEST_ID", "")
    g.request_id = given if _GIVEN_ID.fullmatch(given) else os.urandom(8).hex()
    g.started = time.perf_counter()


def finish(response: Response) -> Response:
    seconds = time.perf_counter() - g.started
    route = request.endpoint or "other"
    status = response.status_code
    response.headers["X-Request-Id"] = g.request_id
    response.headers["X-Content-Type-Options"] = "nosniff"
    with suppress(OSError):  # The figures are kept in files, whose loss must fail no request.
        _series(_REQUESTS, route, status).inc()
        _series(_SECONDS, route).observe(seconds)
    path = ascii(request.path[:200])[1:-1] if request.endpoint else "(no route)"
    log(
        "request",
        request_id=g.request_id,
        method=request.method,
        path=path,
        status=status,
        ms=round(seconds * 1000, 1),
    )
    return response


def count_predictions(version: Version, rows: int, unseen: int) -> None:
    with suppress(OSError):
        _series(_PREDICTIONS, version["name"], version["version"]).inc(rows)
        counter = _series(_UNSEEN, version["name"], version["version"])
        if unseen:
            counter.inc(unseen)


class Jobs:
    """From the database, so that they cover every machine."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def collect(self) -> Iterator[Any]:
        with suppress(Problem), self.store.database.open() as connection:
            totals = jobs.totals(connection)
            for name, wanted in (
                ("plainfit_queue_depth", "queued"),
                ("plainfit_jobs_running", "running"),
            ):
                yield GaugeMetricFamily(
                    name, f"Jobs {wanted}.", sum(n for _, state, n, _ in totals if state == wanted)
                )
            times = SummaryMetricFamily(
                "plainfit_job_seconds", "Time that ended jobs ran.", labels=["kind", "state"]
            )
            for kind, state, count, seconds in totals:
                if state in jobs.ENDED:
                    times.add_metric([kind, state], count, seconds)
            yield times


def exposition(store: Store) -> bytes:
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)
    else:
        registry.register(REGISTRY)
    registry.register(Jobs(store))
    return generate_latest(registry)
