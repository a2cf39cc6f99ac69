"""How work shares two cores, and how quickly the service responds."""

import subprocess
import time
from pathlib import Path

from benchmarks.shared.adult_models import adult_rows, train_on_adult
from benchmarks.shared.measuring import RUNS, heading, load, pin, row, seconds, spread
from tests.support.servers import PLAINFIT, Server, is_alive, ok, until

BUSY = {"params": {"epochs": 100_000, "early_stopping": False}, "evaluate": {"method": "none"}}


def _throughput(folder: Path, count: int) -> tuple[float, float, float]:
    with Server(folder, workers=count, trainers=count, job_cores=1) as server:
        server.wait_for_kernels()
        url = f"{server.url}/api/v1/models/logistic_regression/predict"
        body = {"rows": adult_rows(1)}
        free = [load(folder, [url], body, 32, duration).rate for duration in (1, 3)][1]
        for core, worker in enumerate(server.part("web")[1:]):
            pin(worker, core)
        pinned = load(folder, [url], body, 32, 3).rate
        request = BUSY | {"params": BUSY["params"] | {"epochs": 20}}
        jobs = [
            server.submit({"id": "adult"}, "neural_network", "income", **request) for _ in range(6)
        ]
        taken = seconds(lambda: [server.result(job) for job in jobs])
        server.log.write_text("")
        return free, pinned, 60 * len(jobs) / taken


def main(folder: Path) -> None:
    found = {name: [] for name in ("idle", "busy", "cancel", "help")}
    with Server(folder, workers=2) as server:
        train_on_adult(server, "logistic_regression")
        server.wait_for_kernels()
        url = f"{server.url}/api/v1/models/logistic_regression/predict"
        body = {"rows": adult_rows(1)}
        load(folder, [url], body)
        for _ in range(RUNS):
            found["idle"].append(load(folder, [url], body).p99_ms)
            job = server.running(
                ok(server.submit({"id": "adult"}, "neural_network", "income", **BUSY), 202)
            )
            found["busy"].append(load(folder, [url], body).p99_ms)
            [trainer], started = server.trainers(), time.perf_counter()
            server.api.post(f"/jobs/{job['id']}/cancel")
            until(lambda trainer=trainer: not is_alive(trainer))
            found["cancel"].append(time.perf_counter() - started)
            found["help"].append(seconds(lambda: subprocess.check_output([*PLAINFIT, "--help"])))
    server.log.write_text("")
    heading("Measure", "Result")
    row("99th percentile of a prediction, 8 clients, no job, ms", spread(found["idle"]))
    row("The same while a job trains, ms", spread(found["busy"]))
    row("From cancelling a job to the end of its process, s", spread(found["cancel"]))
    row("`plainfit --help`, s", spread(found["help"]))
    runs = [[_throughput(folder, count) for count in (1, 2)] for _ in range(RUNS)]
    for index, title in enumerate(
        (
            "Requests/s, 32 clients, web workers",
            "The same, each held to one core, web workers",
            "Jobs a minute, trainers",
        )
    ):
        for count in (1, 2):
            row(f"{title}: {count}", spread([run[count - 1][index] for run in runs]))
