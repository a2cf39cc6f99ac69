"""Whether the default score is true of new rows, and what finding the rows' structure costs.

`PARTS` picks among the parts below, `SHAPES` and `KINDS` among the tables and the models. Each
run draws one table of each shape.
"""

import os
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.shared.measuring import RUNS, chosen, heading, row
from benchmarks.shared.tables import real_tables
from plainfit_models.core.run import Run
from plainfit_models.structure.finding import find_structure
from tests.support import shapes
from tests.support.servers import Server

KINDS = chosen("KINDS", ("linear", "random_forest", "auto"))


def request_for(kind: str) -> dict:
    return {"params": {"time_limit": 10}} if kind == "auto" else {}


def on_shapes(server: Server) -> None:
    heading(
        "Table", "Model", "Reported", "On new rows", "Standard error of the gap", "In 90% range"
    )
    for name in chosen("SHAPES", shapes.SHAPES):
        tables = [shapes.SHAPES[name](np.random.default_rng(seed)) for seed in range(RUNS)]
        for kind in KINDS:
            found = pd.DataFrame(
                shapes.reported_and_true(server, *each, kind, **request_for(kind))
                for each in tables
            ).astype(float)
            for _, alike in found.groupby(found[2].isna()):
                reported, true, held = alike.mean()
                noise = (alike[0] - alike[1]).sem()
                held = "–" if np.isnan(held) else f"{held:.0%}"
                row(
                    name,
                    kind,
                    f"{reported:.3f}",
                    f"{true:.3f}",
                    "–" if np.isnan(noise) else f"{noise:.3f}",
                    held,
                )


def on_cdnow(server: Server) -> None:
    """Trained on the snapshots up to January 1998."""
    rows = shapes.cdnow_snapshots(int(os.environ.get("CUSTOMERS", 0)))
    old = rows[rows.month <= "1998-01-01"]
    months = [rows[rows.month == f"1998-0{month}-01"] for month in (2, 3, 4)]
    heading("Model", "Reported AUC", "February", "March", "April")
    for kind in KINDS:
        version = shapes.trained(server, old, kind, **request_for(kind))
        later = (f"{shapes.true_score(server, version, new)[0]:.3f}" for new in months)
        row(kind, f"{shapes.reported_score(version):.3f}", *later)


def on_plain_tables() -> None:
    strict, count = 0, 100 * RUNS
    for seed in range(count):
        rng = np.random.default_rng(seed)
        table = shapes.as_table(shapes.plain(rng, int(40 * 100 ** rng.random()), 0)[0])
        found = find_structure(table, table, Run())
        strict += bool(found.time or found.entity or found.duplicates)
    print(f"\n{strict} of {count} plain tables, of 40 to 4,000 rows, get a stricter split.")


def seconds_to_find() -> None:
    """Of one core, with every column a feature."""
    frames = {name: shape(np.random.default_rng(0))[0] for name, shape in shapes.SHAPES.items()}
    frames["cdnow"] = shapes.cdnow_snapshots()
    for table in real_tables():
        frame = table.frame("train").rename(columns={"y": "y_", table.target: "y"})
        for name in {"date", "time", "arrival_date"}.intersection(frame):
            frame[name] = pd.to_datetime(frame[name], utc=True).dt.tz_localize(None)
        frame = frame.assign(y=frame.y if table.task == "regression" else frame.y.astype(str))
        words = frame.select_dtypes(exclude=["number", "datetime"]).fillna("").astype(str)
        frames[table.name] = frame.assign(**words).drop(columns="remarks", errors="ignore")
    heading("Table", "Rows", "Seconds", "Time", "Entity", "Duplicates")
    for name, frame in frames.items():
        table, seconds = shapes.as_table(frame), []
        for _ in range(2):  # The first may load the kernels.
            started = time.process_time()
            found = find_structure(table, table, Run())
            seconds.append(time.process_time() - started)
        by = ", ".join(found.time) or "–"
        row(
            name,
            f"{len(table):,}",
            f"{min(seconds):.3f}",
            by,
            found.entity or "–",
            found.duplicates,
        )


def main(folder: Path) -> None:
    parts = chosen("PARTS", ("shapes", "cdnow", "plain", "time"))
    if "plain" in parts:
        on_plain_tables()
    if "time" in parts:
        seconds_to_find()
    if {"shapes", "cdnow"}.intersection(parts):
        with Server(folder / "server") as server:
            if "shapes" in parts:
                on_shapes(server)
            if "cdnow" in parts:
                on_cdnow(server)
