"""An hour of 64 clients over 200 models, with new versions being trained and the log on.

The model cache is filled before the first reading, and has little more room than those models need.
So a rise in memory beyond that room is no filling cache. `MINUTES` sets the length, which is
otherwise twelve for each run.
"""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from pathlib import Path

import psutil

from benchmarks.shared.measuring import RUNS, heading, load, megabytes, row, scaled
from plainfit.prediction import model_cache
from plainfit.store import versions
from tests.support.servers import CHURN, Server, ok

MINUTES = float(os.environ.get("MINUTES", 12 * RUNS))
READINGS, CLIENTS = 6, 64
ALGORITHMS = ("logistic_regression", "c45", "naive_bayes", "adaboost", "knn")
MODELS = {f"m{n}": each for n, each in enumerate(islice(cycle(ALGORITHMS), scaled(200)))}
LOGGED = list(MODELS)[: scaled(20)]
SPARE_SHARE = 0.15
"""Of the cache, for versions that have just been replaced."""
TRAFFIC = "Requests", "Errors", "99th percentile, ms", "Connections per worker"
SO_FAR = "New versions", "Logged rows"


def _train(server: Server, name: str) -> None:
    server.train({"id": "churn"}, MODELS[name], "churned", name=name, evaluate={"method": "none"})


def _keep_training(server: Server, trained: list[str], done: threading.Event) -> None:
    names = cycle(MODELS)
    while not done.is_set():
        _train(server, name := next(names))
        trained.append(name)


def _bytes_of_models(server: Server) -> int:
    """As the cache counts them."""
    store = server.store()
    with store.database.open() as connection:
        return sum(model_cache.load(store, versions.find(connection, name)).size for name in MODELS)


def _connections(worker: psutil.Process) -> int:
    return sum(each.status == psutil.CONN_ESTABLISHED for each in worker.net_connections())


def _logged_rows(server: Server) -> int:
    return sum(ok(server.api.get(f"/models/{name}/log"))["row_count"] for name in LOGGED)


def _soak(server: Server, body: dict) -> None:
    urls = [f"{server.url}/api/v1/models/{name}/predict" for name in MODELS]
    period, trained, done = round(60 * MINUTES / READINGS), list[str](), threading.Event()
    workers = server.part("web")[1:]

    def memory() -> tuple[str, float]:
        assert server.part("web")[1:] == workers, "A web worker has been replaced."
        sizes = " and ".join(f"{size:.1f}" for size in megabytes(workers))
        return sizes, megabytes(server.part("trainers"))[0]

    with ThreadPoolExecutor() as pool:
        training = pool.submit(_keep_training, server, trained, done)
        try:
            load(server.folder, urls, body, CLIENTS, duration=min(period, 60))  # To warm up.
            heading("Minute", *TRAFFIC, *SO_FAR, "Web workers, MB", "Job worker, MB")
            row(0, *("–" for _ in TRAFFIC), len(trained), f"{_logged_rows(server):,}", *memory())
            for reading in range(1, READINGS + 1):
                server.log.write_text("")  # An hour's lines would take a gigabyte.
                loading = pool.submit(load, server.folder, urls, body, CLIENTS, period)
                time.sleep(period / 2)
                held = " and ".join(str(_connections(worker)) for worker in workers)
                found = loading.result()
                served = f"{found.requests:,}", found.errors, found.p99_ms, held
                so_far = f"{len(trained):,}", f"{_logged_rows(server):,}"
                row(reading * period / 60, *served, *so_far, *memory())
        finally:
            done.set()
        training.result()


def main(folder: Path) -> None:
    with Server(folder, workers=2) as server:
        body = {"rows": server.rows(server.upload(CHURN), 1)}
        for name in MODELS:
            _train(server, name)
        for name in LOGGED:
            ok(server.api.put(f"/models/{name}/log", json={"enabled": True}))
        limit = round(_bytes_of_models(server) / (1 - SPARE_SHARE))
    print(
        f"Of {len(MODELS)} models, {len(LOGGED)} are logged. A worker's cache may hold "
        f"{limit / 1e6:.1f} MB, and they leave {SPARE_SHARE * limit / 1e6:.1f} of that free."
    )
    server.log.write_text("")
    with Server(folder, workers=2, model_cache_bytes=limit) as server:
        server.wait_for_kernels()
        _soak(server, body)
