"""The first job after a start, and the first `auto` after an install."""

import time
from pathlib import Path

from benchmarks.shared import data
from benchmarks.shared.measuring import RUNS, heading, row, seconds, spread
from tests.support.servers import CHURN, Server, ok


def _first_and_later(folder: Path, pause: float) -> tuple[float, float]:
    with Server(folder) as server:
        time.sleep(pause)
        iris = server.upload(data.FOLDER / "iris.arff")

        def job() -> None:
            ok(server.submit(iris, "c45", "class", wait=60))

        first = seconds(job)
        time.sleep(3)
        return first, seconds(job)


def _auto_on_the_example(server: Server) -> float:
    churn = server.upload(CHURN)
    return seconds(lambda: server.train(churn, "auto", "churned"))


def main(folder: Path) -> None:
    heading("Request to result", "The first job, s", "A later one, s")
    for title, pause in (("as soon as the service answers", 0), ("two seconds after a start", 2)):
        runs = [_first_and_later(folder / "iris", pause) for _ in range(RUNS)]
        row(f"`c45` on iris, {title}", *map(spread, zip(*runs, strict=True)))
    with Server(folder / "new", NUMBA_CACHE_DIR=folder / "kernels") as server:
        first = _auto_on_the_example(server)
        server.wait_for_kernels()
        later = _auto_on_the_example(server)
    row("`auto` on the example, with nothing compiled yet", first, later)
