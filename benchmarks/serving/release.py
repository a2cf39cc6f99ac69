"""Uploading and serving, side by side with the last release, from that release's own model."""

import subprocess
from collections import defaultdict
from pathlib import Path
from statistics import median

from benchmarks.shared import data
from benchmarks.shared.adult_models import (
    LOGISTIC,
    batch_milliseconds,
    single_row_rate,
    train_on_adult,
)
from benchmarks.shared.measuring import RUNS, heading, row, seconds, spread
from tests.support import releases
from tests.support.servers import Server, ok

LAST = max(releases.COMMITS)
UPLOADED_ROWS = 5000, 300_000


def _seconds_to_upload(server: Server, path: Path) -> float:
    content = path.read_bytes()
    return seconds(lambda: ok(server.api.post("/datasets", content=content), 201))


def main(folder: Path) -> None:
    old = [*releases.unpack(LAST, folder / "source"), "-m", "plainfit"]
    with Server(folder / "old", program=old) as server:
        train_on_adult(server, LOGISTIC["name"])
    subprocess.run(["cp", "-r", folder / "old", folder / "new"], check=True)
    files = [folder / f"{rows}.csv" for rows in UPLOADED_ROWS]
    for rows, path in zip(UPLOADED_ROWS, files, strict=True):
        data.adult_like(rows, 0).to_csv(path, index=False)
    uploads, serving = defaultdict(list), defaultdict(list)
    with (
        Server(folder / "old", program=old, trainers=0) as then,
        Server(folder / "new", trainers=0) as now,
    ):
        turns = [(f"Release {LAST}", then), ("This code", now)] * RUNS
        for title, server in turns:  # First, since measuring the rate pins a server to one core.
            _seconds_to_upload(server, files[0])  # It starts the process that reads files.
            uploads[title].append([_seconds_to_upload(server, path) for path in files])
        for title, server in turns:
            rate = single_row_rate(server, LOGISTIC)
            serving[title].append((rate, median(batch_milliseconds(server, LOGISTIC, 51))))
    sizes = (f"Uploading {rows:,} rows, s" for rows in UPLOADED_ROWS)
    heading("Server", "Requests/s", "1,000 rows, ms", *sizes)
    for title, runs in serving.items():
        row(title, *map(spread, [*zip(*runs, strict=True), *zip(*uploads[title], strict=True)]))
