"""Ten minutes of 64 clients over 200 models, with training going on."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, takewhile
from pathlib import Path

import psutil

from benchmarks.shared.measuring import heading, load, megabytes, row
from tests.support.servers import CHURN, Server

ALGORITHMS = ("logistic_regression", "c45", "naive_bayes", "adaboost", "knn")


def _connections(worker: psutil.Process) -> str:
    return str(sum(each.status == psutil.CONN_ESTABLISHED for each in worker.net_connections()))


def main(folder: Path) -> None:
    with Server(folder, workers=2) as server, ThreadPoolExecutor() as pool:
        churn, done = server.upload(CHURN), threading.Event()
        models = [(f"m{number}", ALGORITHMS[number % 5]) for number in range(200)]

        def train(name: str, algorithm: str) -> None:
            server.train(churn, algorithm, "churned", name=name, evaluate={"method": "none"})

        def keep_training() -> int:
            return sum(
                not train(*model) for model in takewhile(lambda _: not done.is_set(), cycle(models))
            )

        for model in models:
            train(*model)
        urls = [f"{server.url}/api/v1/models/{name}/predict" for name, _ in models]
        body, training = {"rows": server.rows(churn, 1)}, pool.submit(keep_training)
        heading(
            "Minute",
            "Requests",
            "Errors",
            "99th percentile, ms",
            "Connections per worker",
            "Web, MB",
            "Job worker, MB",
        )
        for minute in range(2, 11, 2):
            loading = pool.submit(load, folder, urls, body, clients=64, duration=120)
            time.sleep(60)
            held = " and ".join(map(_connections, server.part("web")[1:]))
            found = loading.result()
            sizes = sum(megabytes(server.part("web"))), megabytes(server.part("trainers"))[0]
            row(minute, f"{found.requests:,}", found.errors, found.p99_ms, held, *sizes)
        done.set()
        print(f"\n{training.result()} new versions were trained and served meanwhile.")
