"""One job on one Dask worker of one core, and on two, with what the cluster itself costs.

The workers, the scheduler and the job share this machine's cores.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.shared import data
from benchmarks.shared.measuring import heading, row, scaled, seconds
from plainfit import Client
from tests.support.cluster import Cluster
from tests.support.servers import Server, until

TARGET = 1.7
_NO_REPORT = {"method": "none"}
_GRID = {
    "learner": {"algorithm": "gradient_boosting"},
    "grid": {"max_leaves": [8, 16, 32], "min_leaf": [5, 20]},
}


class Usage(NamedTuple):
    """Seconds on the clock, and processor seconds of the job, the scheduler and the workers."""

    wall: float
    home: float
    scheduler: float
    workers: float


def _processor_seconds(pid: int) -> float:
    """With those of the children that have ended, as a job has for the job worker."""
    return sum(psutil.Process(pid).cpu_times()[:4])


def _usage(server: Server, cluster: Cluster, job: Callable[[], object]) -> Usage:
    def counters() -> list[float]:
        until(lambda: not server.trainers())
        return [
            _processor_seconds(server.part("trainers")[0].pid),
            _processor_seconds(cluster.scheduler.pid),
            sum(_processor_seconds(worker.pid) for worker in cluster.workers.values()),
        ]

    before, wall = counters(), seconds(job)
    time.sleep(0.2)  # The job worker collects the job's process.
    return Usage(wall, *(after - start for start, after in zip(before, counters(), strict=True)))


def _jobs(client: Client, server: Server, folder: Path) -> dict[str, Callable[[], object]]:
    adult = client.upload(data.adult()[: scaled(32_561)])
    model = client.train("adult", adult, "income", "gradient_boosting", evaluate=_NO_REPORT)
    rows = scaled(1_000_000)
    data.adult_like(rows).to_csv(folder / "rows.csv", index=False)
    request = {"model": model["name"], "dataset": client.upload(folder / "rows.csv")["id"]}

    def search() -> None:
        server.train(adult, "grid_search", "income", params=_GRID, evaluate=_NO_REPORT)

    def score() -> None:
        assert server.result(server.api.post("/predictions", json=request))["row_count"] == rows

    return {"grid_search, 6 combinations of 5 folds": search, f"Scoring {rows:,} rows": score}


def main(folder: Path) -> None:
    with (
        Cluster(folder / "dask") as cluster,
        Server(folder, dask_url=cluster.url) as server,
        Client(server.url) as client,
    ):
        cluster.add("first", preload=True)
        jobs = _jobs(client, server, folder)
        server.wait_for_kernels()
        one = {name: _usage(server, cluster, job) for name, job in jobs.items()}
        cluster.add("second", preload=True)
        two = {name: _usage(server, cluster, job) for name, job in jobs.items()}
    heading("Job", "One worker, s", "Two workers, s", "Gain", f"Reaches {TARGET}×")
    for name in jobs:
        gain = one[name].wall / two[name].wall
        row(name, one[name].wall, two[name].wall, f"{gain:.2f}×", "yes" if gain >= TARGET else "no")
    heading("Processor seconds with two workers", "Job", "Scheduler", "Workers", "Serial share")
    for name, (_, home, scheduler, workers) in two.items():
        row(
            name,
            home,
            scheduler,
            workers,
            f"{(home + scheduler) / (home + scheduler + workers):.1%}",
        )
