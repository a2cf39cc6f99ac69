"""Each request's id, its line in the log, and Prometheus's figures."""

import os
import random
import re
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from wsgiref.types import WSGIEnvironment

from flask import Response, g, request
from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, SummaryMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector

from plainfit import readiness
from plainfit.errors import Problem
from plainfit.logs import log_each
from plainfit.store import Store, jobs
from plainfit.web.context import Service
from plainfit.web.drift_metrics import Drift

_REQUESTS = Counter("plainfit_requests", "Requests answered.", ["route", "status"])
_SECONDS = Histogram(
    "plainfit_request_seconds",
    "Time to answer a request.",
    ["route"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 5, 30),
)
_GIVEN_ID = re.compile(r"[\w-]{1,64}", re.ASCII)
_ROOM_FOR_A_SERIES = 2**14
_adding_a_series = threading.Lock()


@cache
def _series(metric: Any, *labels: Any) -> Any:
    with _adding_a_series:
        if folder := os.environ.get("PROMETHEUS_MULTIPROC_DIR"):
            _allocate_room(Path(folder, f"{metric.describe()[0].type}_{os.getpid()}.db"))
        return metric.labels(*labels)


def _allocate_room(path: Path) -> None:
    """Write zeros where a new series will go, which raises OSError if the disk is full.

    prometheus_client maps a sparse file into memory, and touching a page of it that a full disk
    cannot supply kills the process with SIGBUS. The file starts with the count of its used bytes.
    """
    path.touch()
    with path.open("r+b") as file:
        file.seek(int.from_bytes(file.read(4), sys.byteorder))
        file.write(bytes(_ROOM_FOR_A_SERIES))


def request_id(environ: WSGIEnvironment) -> str:
    given: str = environ.get("HTTP_X_REQUEST_ID", "")
    return given if given and _GIVEN_ID.fullmatch(given) else random.randbytes(8).hex()


def headers(id: str) -> dict[str, str]:
    """Those of every reply."""
    return {"X-Request-Id": id, "X-Content-Type-Options": "nosniff"}


class Answered(NamedTuple):
    """A request that has been answered. `route` is None if its path matched none."""

    id: str
    method: str
    path: str
    route: str | None
    status: int
    seconds: float
    key_name: str | None

    def for_log(self) -> dict[str, Any]:
        path = ascii(self.path[:200])[1:-1] if self.route else "(no route)"
        fields = {
            "request_id": self.id,
            "method": self.method,
            "path": path,
            "status": self.status,
            "ms": round(self.seconds * 1000, 1),
        }
        return fields | {"key_name": self.key_name} if self.key_name else fields


def record(requests: Sequence[Answered]) -> None:
    """Count some requests, and write their lines in the log."""
    times = defaultdict[tuple[str, int], list[float]](list)
    for each in requests:
        times[each.route or "other", each.status].append(each.seconds)
    with suppress(OSError):  # The figures are kept in files, whose loss must fail no request.
        for (route, status), own in times.items():
            _series(_REQUESTS, route, status).inc(len(own))
            histogram = _series(_SECONDS, route)
            for seconds in own:
                histogram.observe(seconds)
    log_each("request", [each.for_log() for each in requests])


def begin() -> None:
    g.request_id, g.started = request_id(request.environ), time.monotonic()


def finish(response: Response) -> Response:
    response.headers.update(headers(g.request_id))
    asked = g.request_id, request.method, request.path, request.endpoint
    seconds, key_name = time.monotonic() - g.started, g.grant.key_name if "grant" in g else None
    record([Answered(*asked, response.status_code, seconds, key_name)])
    return response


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


class Stores:
    """The database's figures, unless that is down, and whether this machine is ready."""

    def __init__(self, store: Store) -> None:
        self.store = store

    def collect(self) -> Iterator[Any]:
        is_ready = False
        with suppress(Problem, OSError):
            self.store.database.changes()
            yield from Jobs(self.store).collect()
            yield from Drift(self.store).collect()
            readiness.check(self.store)
            is_ready = True
        yield GaugeMetricFamily("plainfit_ready", "1 if /health/ready gives 200.", is_ready)


def exposition(service: Service) -> bytes:
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)
    else:
        registry.register(REGISTRY)
    registry.register(service.prediction_counts)
    registry.register(Stores(service.store))
    return generate_latest(registry)
