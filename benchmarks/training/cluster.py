"""One job on one Dask worker of one core, and on two, with what the cluster itself costs.

`SCALE=0.1` makes a quick trial of this script. The workers, the scheduler and the job share this
machine's cores.
"""

import os
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.shared import data
from benchmarks.shared.measuring import heading, row, seconds
from plainfit import Client
from plainfit.jobs.cluster import DaskCluster
from plainfit.settings import Settings
from plainfit_models.core.run import Run
from tests.support.cluster import Cluster
from tests.support.servers import Server, until

SCALE = float(os.environ.get("SCALE", 1))
TARGET = 1.7
LINK_BYTES_A_SECOND = 125e6
_EMPTY_TASKS = 300
_NO_REPORT = {"method": "none"}
_GRID = {
    "learner": {"algorithm": "gradient_boosting"},
    "grid": {"max_leaves": [8, 16, 32], "min_leaf": [5, 20]},
}


class Usage(NamedTuple):
    """Seconds on the clock; processor seconds of the job, the scheduler and the workers; tasks
    done; and bytes sent over loopback, where every hop counts."""

    wall: float
    home: float
    scheduler: float
    workers: float
    tasks: int
    bytes: int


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
            sum(cluster.units_done().values()),
            psutil.net_io_counters(pernic=True)["lo"].bytes_sent,
        ]

    before, wall = counters(), seconds(job)
    time.sleep(0.2)  # The job worker collects the job's process.
    return Usage(wall, *(after - start for start, after in zip(before, counters(), strict=True)))


def _task_seconds(cluster: Cluster) -> float:
    """The time that each of many tasks adds when it has nothing to do."""
    with closing(DaskCluster(Settings(dask_url=cluster.url), print)) as dask:
        assert dask.threads()

        def perform(count: int) -> None:
            # Each task gives `getattr(0, "real", run)`, which workers need import nothing for.
            assert list(dask.map(getattr, 0, ["real"] * count, Run())) == [0] * count

        perform(4)
        return seconds(lambda: perform(_EMPTY_TASKS)) / _EMPTY_TASKS


def _jobs(client: Client, server: Server, folder: Path) -> dict[str, Callable[[], object]]:
    adult = client.upload(data.adult()[: round(32_561 * SCALE)])
    model = client.train("adult", adult, "income", "gradient_boosting", evaluate=_NO_REPORT)
    rows = round(1_000_000 * SCALE)
    data.adult_like(rows).to_csv(folder / "rows.csv", index=False)
    request = {"model": model["name"], "dataset": client.upload(folder / "rows.csv")["id"]}

    def search() -> None:
        server.train(adult, "grid_search", "income", params=_GRID, evaluate=_NO_REPORT)

    def score() -> None:
        assert server.result(server.api.post("/predictions", json=request))["row_count"] == rows

    return {"grid_search, 6 combinations of 5 folds": search, f"Scoring {rows:,} rows": score}


def _print_estimate(name: str, one: Usage, two: Usage, task_seconds: float) -> None:
    """The formula is in docs/performance.md. S is all the job's own processor time."""
    handing_out = two.tasks * task_seconds + two.bytes / LINK_BYTES_A_SECOND
    limits = one.workers / one.home, two.tasks, one.workers / handing_out
    workers = max(round(min(limits)), 1)
    gain = (one.home + one.workers) / (one.home + one.workers / workers)
    row(name, one.home, one.workers, two.tasks, two.bytes / 1e6, workers, f"{gain:.1f}×")


def main(folder: Path) -> None:
    with (
        Cluster(folder / "dask") as cluster,
        Server(folder, dask_url=cluster.url) as server,
        Client(server.url) as client,
    ):
        cluster.add("first", preload=True)
        jobs = _jobs(client, server, folder)
        until(lambda: "trainers_warm" in server.log.read_text(), 600)
        one = {name: _usage(server, cluster, job) for name, job in jobs.items()}
        cluster.add("second", preload=True)
        two = {name: _usage(server, cluster, job) for name, job in jobs.items()}
        task_seconds = _task_seconds(cluster)
    heading("Job", "One worker, s", "Two workers, s", "Gain", f"Reaches {TARGET}×")
    for name in jobs:
        gain = one[name].wall / two[name].wall
        row(name, one[name].wall, two[name].wall, f"{gain:.2f}×", "yes" if gain >= TARGET else "no")
    heading("Processor seconds with two workers", "Job", "Scheduler", "Workers", "Serial share")
    for name, (_, home, scheduler, workers, *_) in two.items():
        row(
            name,
            home,
            scheduler,
            workers,
            f"{(home + scheduler) / (home + scheduler + workers):.1%}",
        )
    print(f"\nA task costs c = {1000 * task_seconds:.1f} ms. The estimate, for a link of 1 Gbit/s:")
    heading("Job", "S, s", "P, s", "Tasks, k", "Sent, B, MB", "Workers that pay, n*", "Gain at n*")
    for name in jobs:
        _print_estimate(name, one[name], two[name], task_seconds)
