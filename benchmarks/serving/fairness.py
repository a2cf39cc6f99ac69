"""What a cheap caller sees while another is greedy or slow, and how soon faults are answered."""

import socket
import subprocess
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import numpy as np
import psutil

from benchmarks.shared.measuring import SCALE, heading, row, scaled, seconds, watching
from plainfit.store import jobs
from tests.support.connections import connect, head, wide_text
from tests.support.servers import PLAINFIT, SUNNY, TENNIS, Server, environment, ok, until
from tests.support.stores import ExternalStores

UNEVALUATED = {"evaluate": {"method": "none"}}
STALL_SECONDS = 8 * SCALE
Statuses = Counter[int | str]


def told(statuses: Statuses) -> str:
    return ", ".join(f"{count} × {status}" for status, count in statuses.most_common())


def status_of(call: Callable[[], httpx.Response]) -> int | str:
    try:
        return call().status_code
    except httpx.TransportError as error:
        return type(error).__name__


class Repeated:
    """A call that is made twenty times a second, or as often as it returns, within a `with`."""

    def __init__(self, call: Callable[[], httpx.Response]) -> None:
        self.call, self.done = call, threading.Event()
        self.worst_ms, self.statuses = 0.0, Statuses()
        self.thread = threading.Thread(target=self._repeat)

    def _repeat(self) -> None:
        while not self.done.wait(0.05):
            taken = seconds(lambda: self.statuses.update([status_of(self.call)]))
            self.worst_ms = max(self.worst_ms, 1000 * taken)

    def __enter__(self) -> "Repeated":
        self.thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.done.set()
        self.thread.join()


@contextmanager
def beside_a_cheap_caller(server: Server, case: str) -> Iterator[Statuses]:
    """Start a new web worker, so that the peak is this case's, and print the case's row."""
    with server:
        server.predict(server.cheap, [SUNNY])
        worker, statuses = server.part("web")[1], Statuses()
        with (
            watching(lambda: [worker]) as sizes,
            Repeated(lambda: server.ask(server.cheap, [SUNNY])) as cheap,
            Repeated(lambda: server.api.get(f"{server.url}/health/live")) as live,
        ):
            yield statuses
            time.sleep(0.2)
    failed = sum(each.statuses.total() - each.statuses[200] for each in (cheap, live))
    row(case, cheap.worst_ms, live.worst_ms, failed, max(sizes), told(statuses) or "—")


def at_once(count: int, call: Callable[[], httpx.Response]) -> list[int | str]:
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(status_of, [call] * count))


def points(count: int, columns: int, seed: int) -> list[dict[str, float]]:
    numbers = np.random.default_rng(seed).normal(size=(count, columns)).round(3)
    return [{f"x{j}": value for j, value in enumerate(each)} for each in numbers.tolist()]


def train_on_points(server: Server, algorithm: str, count: int, columns: int, classes: int) -> dict:
    rows = [each | {"y": f"c{i % classes}"} for i, each in enumerate(points(count, columns, 0))]
    lines = [rows[0], *(map(str, each.values()) for each in rows)]
    table = "".join(",".join(line) + "\n" for line in lines)
    return server.train(server.upload(table), algorithm, "y", **UNEVALUATED)


def asking(server: Server, model: dict, rows: list[dict[str, float]]) -> Callable:
    """The body is encoded once, and the reply is read and dropped, to spare the cheap caller."""
    body = httpx.Request("POST", "/", json={"rows": rows}).content
    path, headers = f"{server.path(model)}/predict", {"Content-Type": "application/json"}

    def ask() -> httpx.Response:
        with server.api.stream("POST", path, content=body, headers=headers) as response:
            for _ in response.iter_raw():
                pass
        return response

    return ask


def greedy_callers(folder: Path) -> None:
    with Server(folder) as server:
        server.cheap = server.train(server.upload(TENNIS), "naive_bayes", "play")
        knn = train_on_points(server, "knn", scaled(50_000), columns=20, classes=2)
        classes = train_on_points(server, "naive_bayes", 2500, columns=1, classes=250)
        server.upload(wide_text(10), name="large")
    server.settings["trainers"] = 0

    ask = asking(server, knn, points(scaled(10_000), 20, 1))
    case = f"40 requests of {scaled(10_000):,} rows to a `knn` of {scaled(50_000):,}"
    with beside_a_cheap_caller(server, case) as statuses:
        statuses.update(at_once(40, ask))

    ask = asking(server, classes, points(scaled(100_000), 1, 1))
    case = f"{scaled(100_000):,} rows to a model of 250 classes"
    with beside_a_cheap_caller(server, case) as statuses:
        statuses.update(at_once(1, ask))

    half_a_body = head("POST", f"/api/v1{server.path(knn)}/predict", "Content-Length: 9") + b"{"
    for case, sent in (("send nothing", b""), ("stop in mid-body", half_a_body)):
        with beside_a_cheap_caller(server, f"200 connections that {case}"), ExitStack() as stack:
            for _ in range(200):
                stack.enter_context(connect(server, sent))
            time.sleep(STALL_SECONDS)

    download = head("GET", "/api/v1/datasets/large/download?format=original")
    case = "32 downloads of 10 MB left unread"
    with beside_a_cheap_caller(server, case) as statuses, ExitStack() as stack:
        for _ in range(32):
            status_line = stack.enter_context(connect(server, download)).recv(
                12, socket.MSG_WAITALL
            )
            statuses.update([int(status_line[-3:])])
        time.sleep(STALL_SECONDS)


def hung_object_store(folder: Path, external: ExternalStores) -> Server:
    with Server(folder, **external.fresh()) as server:
        tennis = server.upload(TENNIS)
        server.cheap, unloaded = (server.train(tennis, "naive_bayes", "play") for _ in range(2))
    server.settings["trainers"] = 0
    case = "S3 hangs while 16 callers want a model that is not loaded"
    with beside_a_cheap_caller(server, case) as statuses, external.frozen("s3"):
        statuses.update(at_once(16, lambda: server.ask(unloaded, [SUNNY])))
    return server


def frozen_database(server: Server, external: ExternalStores) -> None:
    def ask() -> httpx.Response:
        return server.ask(server.cheap, [SUNNY])

    with server:
        ok(ask())
        with external.frozen("postgres"):
            statuses = Statuses()
            taken = seconds(lambda: statuses.update(at_once(40, ask)))
    row(f"PostgreSQL frozen, until 40 callers all have an answer ({told(statuses)}), s", taken)


def backup_beside_a_writer(folder: Path) -> None:
    with Server(folder) as server:
        model = server.train(server.upload(TENNIS), "naive_bayes", "play")
        with server.store().database.write() as connection:
            report = {"scores": np.random.default_rng(0).random(2080).tolist()}  # 40 kB as JSON
            for _ in range(scaled(10_000)):
                id = jobs.add(connection, jobs.Order("evaluate", {}, []))
                jobs.succeed(connection, jobs.claim(connection, id, 60), report)
        alias = f"/models/{model['name']}/aliases/production"
        with Repeated(lambda: server.api.put(alias, json={"version": 1})) as writer:
            started, command = time.perf_counter(), [*PLAINFIT, "backup", folder / "backup.tar"]
            variables = environment(**server.settings)
            backup = psutil.Popen(command, env=variables, stdout=subprocess.DEVNULL)
            with watching(lambda: [backup]) as sizes:
                assert backup.wait() == 0
            taken = time.perf_counter() - started
    size = (server.data / "records.db").stat().st_size / 1e6
    row(f"Backup of a {size:,.0f} MB database, s", taken)
    row("Its peak memory, MB", max(sizes))
    row(f"The slowest write beside it ({told(writer.statuses)}), ms", writer.worst_ms)


def restart_after_a_kill(folder: Path) -> None:
    unfinished = head("POST", "/api/v1/datasets", "Content-Length: 999") + b"a,b\n"
    with Server(folder, workers=2) as server, connect(server, unfinished):
        until(lambda: list(server.data.glob("scratch/*/file")))
        killed = server.process
        killed.kill()
        row(
            "From `kill -9` in mid-upload to a new service's first answer, s", seconds(server.start)
        )
        killed.communicate()


def main(folder: Path) -> None:
    heading(
        "Beside one web worker's cheap caller",
        "Its slowest prediction, ms",
        "Slowest `/health/live`, ms",
        "Failures of either",
        "The worker's peak, MB",
        "The others got",
    )
    greedy_callers(folder / "greedy")
    with ExternalStores() as external:
        server = hung_object_store(folder / "cluster", external)
        heading("Measure", "Result")
        frozen_database(server, external)
    backup_beside_a_writer(folder / "backup")
    restart_after_a_kill(folder / "restart")
