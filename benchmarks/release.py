"""Serving logistic regression, side by side with release 1.0, from that release's own model."""

import subprocess
from collections import defaultdict
from pathlib import Path
from statistics import median

import httpx
import orjson

from benchmarks.measuring import RUNS, heading, row, seconds, spread
from benchmarks.serving import adult_rows, single_row_rate, train_on_adult
from tests.support import first_release
from tests.support.servers import Server

MODEL = {"name": "logistic_regression", "version": 1}


def _milliseconds_for_1000(server: Server) -> float:
    url, content = f"{server.url}/api/v1{server.path(MODEL)}/predict", {"rows": adult_rows(1000)}
    body, headers = orjson.dumps(content), {"Content-Type": "application/json"}
    with httpx.Client(headers=headers) as client:
        times = [
            seconds(lambda: client.post(url, content=body).raise_for_status()) for _ in range(51)
        ]
    return 1000 * median(times)


def main(folder: Path) -> None:
    old = [*first_release.unpack(folder / "source"), "-m", "plainfit"]
    with Server(folder / "old", program=old) as server:
        train_on_adult(server, MODEL["name"])
    subprocess.run(["cp", "-r", folder / "old", folder / "new"], check=True)
    found = defaultdict(list)
    with (
        Server(folder / "old", program=old, trainers=0) as then,
        Server(folder / "new", trainers=0) as now,
    ):
        for _ in range(2 * RUNS - 1):
            for title, server in (("Release 1.0", then), ("This code", now)):
                found[title].append(
                    (single_row_rate(server, MODEL), _milliseconds_for_1000(server))
                )
    heading("Server", "Requests/s", "1,000 rows, ms")
    for title, runs in found.items():
        row(title, *map(spread, zip(*runs, strict=True)))
