"""`auto` and boosting on real tables, through a real server, against the peers' errors.

`PARTS` picks among the parts below, and `TABLES` among the tables.
"""

import io
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import geometric_mean, median

import pandas as pd

from benchmarks.shared import data
from benchmarks.shared.adult_models import single_row_rate
from benchmarks.shared.measuring import heading, row
from benchmarks.shared.tables import PEERS, RealTable, real_tables
from tests.support.servers import Server, ok
from tests.support.tables import ROOT, peer_python

NOT_SPLIT_AT_RANDOM = ("births",)


def trained(server: Server, dataset: dict, target: str, algorithm: str, **params) -> tuple:
    """The version, and the seconds from the request to the job's end.

    The request asks for the split that the test file has: at random, or by a series' date.
    """
    evaluate = {"order_by": None, "group": None}
    if algorithm != "auto":
        evaluate["method"] = "none"
    elif dataset["filename"].partition(".")[0] in NOT_SPLIT_AT_RANDOM:
        evaluate = {"method": "forward", "order_by": "date"}
    request = {"evaluate": evaluate}
    started = time.perf_counter()
    job = ok(server.submit(dataset, algorithm, target, params=params, **request), 202)
    while job["state"] in ("queued", "running"):
        job = ok(server.api.get(f"/jobs/{job['id']}?wait=60"))
    return job["result"], time.perf_counter() - started


def error_on_test_file(server: Server, version: dict, table: RealTable) -> float:
    headers = {"Content-Type": "text/csv", "Accept": "text/csv"}
    content = table.path("test").read_bytes()
    reply = server.api.post(f"{server.path(version)}/predict", content=content, headers=headers)
    answers = pd.read_csv(io.BytesIO(reply.raise_for_status().content), keep_default_na=False)
    chances = answers.filter(regex="^probability_")
    classes = [name.removeprefix("probability_") for name in chances]
    figures = chances if classes else answers["prediction"]
    return table.error_of(answers[table.target].to_numpy(), figures.to_numpy(), classes)


def reported_error(version: dict, table: RealTable) -> float | None:
    if metrics := (version["evaluation"] or {}).get("metrics"):
        named = {"RMSE": "rmse", "log loss": "log_loss"}.get(table.error)
        return metrics[named] if named else 1 - metrics["roc_auc"]
    return None


def compare(server: Server, title: str, tables: list[RealTable], algorithm: str, **params) -> None:
    print(f"\n{title}")
    heading("Table", "Error", "Reported", *(f"Of {peer}'s" for peer in PEERS), "Seconds")
    ratios, understated, longest = {peer: [] for peer in PEERS}, [], 0.0
    for table in tables:
        dataset = server.upload(table.path("train"))
        version, seconds = trained(server, dataset, table.target, algorithm, **params)
        error, reported = error_on_test_file(server, version, table), reported_error(version, table)
        for peer, theirs in table.peers.items():
            ratios[peer].append(error / theirs)
        if reported and table.name not in NOT_SPLIT_AT_RANDOM:
            understated.append(1 - reported / error)
        shares = (f"{ratios[peer][-1]:.3f}" if peer in table.peers else "–" for peer in PEERS)
        row(f"`{table.name}`", error, reported or "–", *shares, seconds)
        longest = max(longest, seconds)
    means = (f"{geometric_mean(found):.3f}" if found else "–" for found in ratios.values())
    row("Geometric mean", "", "", *means, f"{longest:.1f} at most")
    if understated:
        print(f"\nIn the median, the reported error understates by {median(understated):.1%}.")


@contextmanager
def busy_process():
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def on_adult(server: Server, algorithm: str) -> dict:
    dataset = server.upload(data.FOLDER / "adult.data", names=",".join(data.COLUMNS))
    version, seconds = trained(server, dataset, "income", algorithm)
    test = data.adult("adult.test")
    rows = test.astype(object).where(test.notna(), None).drop(columns="income").to_dict("records")
    right = (test.income == server.predict(version, rows)["predictions"]).mean()
    print(f"\nOn Adult's test file, {algorithm} gets {right:.2%} right, after {seconds:.0f} s.")
    return version


def other_tables(folder: Path) -> list[RealTable]:
    folder = Path(os.environ.get("OTHER_TABLES", folder))
    if not (folder / "README.md").exists():
        command = [peer_python("tables"), "-m", "benchmarks.peers.tables", folder]
        subprocess.run(command, cwd=ROOT, check=True)
    return real_tables(folder)


def main(folder: Path) -> None:
    parts = os.environ.get("PARTS", "boosting 60 10 5 busy other adult").split()
    names = os.environ.get("TABLES", "").split()
    tables = [table for table in real_tables() if table.name in names or not names]
    with Server(folder / "server") as server:
        trained(server, server.upload(ROOT / "examples" / "tennis.csv"), "play", "auto")
        if "boosting" in parts:
            compare(server, "`gradient_boosting`", tables, "gradient_boosting")
            on_adult(server, "gradient_boosting")
        for limit in (int(part) for part in parts if part.isdigit()):
            compare(server, f"`auto`, {limit} s", tables, "auto", time_limit=limit)
        if "busy" in parts:
            with busy_process():
                for limit in (5, 60):
                    title = f"`auto`, {limit} s, beside a busy process"
                    compare(server, title, tables, "auto", time_limit=limit)
        if "other" in parts:
            compare(server, "`auto`, other tables", other_tables(folder), "auto")
        if "adult" in parts:
            version = on_adult(server, "auto")
            print(
                f"One worker answers {single_row_rate(server, version):,.0f} single rows a second."
            )
