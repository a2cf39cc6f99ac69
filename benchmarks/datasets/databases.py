"""A million rows from PostgreSQL to a dataset and back as scores, and the caller's peak memory."""

import subprocess
import time
from pathlib import Path

import psycopg

from benchmarks.shared.measuring import heading, row, scaled
from tests.support.servers import PLAINFIT, Server, environment
from tests.support.stores import ExternalStores

ROWS = scaled(10**6)
CUSTOMERS = """
create table customers as select
  9007199254740992 + n as id,
  date '2020-01-01' + n %% 1500 as joined,
  timestamptz '2024-01-01' + n %% 9973 * interval '53 minutes' as seen,
  (n %% 9973 / 100.0)::numeric(10, 2) as fee,
  n %% 3 = 0 as trial,
  (array['basic', 'plus', 'family', null])[n %% 4 + 1] as plan,
  n %% 41 as orders,
  case when n %% 41 + n %% 7 < 15 then 'yes' else 'no' end as lapses
from generate_series(1, %s) n
"""


def _run(server: Server, *arguments: str) -> tuple[float, float]:
    """A command's seconds and peak megabytes. GNU time is small, so it adds nothing to the peak."""
    started, command = time.perf_counter(), ["/usr/bin/time", "-f", "%M", *PLAINFIT, *arguments]
    done = subprocess.run(command, env=environment(url=server.url), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - started, int(done.stderr.split()[-1]) * 1024 / 1e6


def main(folder: Path) -> None:
    with ExternalStores() as stores, Server(folder) as server:
        url, query = stores.fresh()["database_url"], "select * from customers"
        with psycopg.connect(url, autocommit=True, cursor_factory=psycopg.ClientCursor) as database:
            database.execute(CUSTOMERS, [ROWS])
            training = ["--target", "lapses", "--algorithm", "logistic_regression"]
            sample = f"select fee, trial, plan, orders, lapses from customers limit {ROWS // 200}"
            _run(server, "train", url, "--query", sample, "--name", "lapses", *training)
            heading(f"{ROWS:,} rows × 8", "Seconds", "Caller's peak, MB")
            row("To a dataset", *_run(server, "upload", url, "--query", query))
            output = ["--output", url, "--table", "scores"]
            row(
                "Scored into a table",
                *_run(server, "score", "lapses", url, "--query", query, *output),
            )
            matched = "select count(prediction) from scores join customers using (id, seen, fee)"
            assert database.execute(matched).fetchone() == (ROWS,)
