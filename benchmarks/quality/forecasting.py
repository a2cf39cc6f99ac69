"""Forecasts of real series through a real server, against the peers' errors, and their speed.

`PARTS` picks among accuracy, smoothing, scale and serving, and `TABLES` among the tables. With
fewer than five runs, smoothing takes every third series, since AutoETS needs minutes for them all.
"""

import io
import json
import subprocess
import time
from pathlib import Path
from statistics import geometric_mean, median
from typing import NamedTuple

import numpy as np
import pandas as pd

from benchmarks.shared import data
from benchmarks.shared.measuring import (
    RUNS,
    chosen,
    heading,
    load,
    pin,
    row,
    scaled,
    seconds,
    watching,
)
from plainfit_models.core.run import Run
from plainfit_models.forecasting.exponential_smoothing import ExponentialSmoothing
from plainfit_models.forecasting.options import Options, find_panel
from plainfit_models.forecasting.panel import Query
from plainfit_models.forecasting.training import load_kernels
from tests.support.forecasting import series_table
from tests.support.servers import Server, ok
from tests.support.tables import ROOT, peer_python


class RealSeries(NamedTuple):
    """`best_peer` is the least error of AutoETS, AutoTheta, their mean, Chronos-Bolt and 1.1.

    The error is MASE, or with `power` 2 RMSSE.
    """

    name: str
    horizon: int
    season: int
    seasonal_naive: float
    best_peer: float
    power: int = 1

    def frame(self, part: str) -> pd.DataFrame:
        return pd.read_csv(data.FOLDER / "series" / f"{self.name}.{part}.csv.gz")

    def error(self, train: pd.DataFrame, test: pd.DataFrame, forecasts: np.ndarray) -> float:
        changes = train.groupby("series").y.diff(self.season).abs() ** self.power
        errors = (test.y - forecasts).abs() ** self.power
        ratios = errors.groupby(test.series).mean() / changes.groupby(train.series).mean()
        return float((ratios ** (1 / self.power)).mean())


TABLES = (
    RealSeries("m3_monthly", 18, 12, 1.146, 0.841),
    RealSeries("m3_yearly", 6, 1, 3.172, 2.585),
    RealSeries("tourism_quarterly", 8, 4, 1.699, 1.574),
    RealSeries("house_sales", 12, 12, 0.860, 0.777),
    RealSeries("births", 56, 7, 2.017, 1.022),
    RealSeries("electricity", 168, 24, 1.078, 0.306),
    RealSeries("bird_strikes", 13, 1, 0.712, 0.582, power=2),
)


def trained(server: Server, frame: pd.DataFrame, **forecast: object) -> tuple[dict, float]:
    """The version, and the seconds from the request to the job's end."""
    dataset, started = server.upload(frame.to_csv(index=False)), time.perf_counter()
    return server.train(dataset, "auto", "y", forecast=forecast), time.perf_counter() - started


def accuracy(server: Server) -> None:
    heading("Table", "Error", "Of the naive's", "Of the best peer's", "In 80% range", "Seconds")
    names, ratios, shares = chosen("TABLES", [table.name for table in TABLES]), [], []
    for table in (table for table in TABLES if table.name in names):
        train, test = table.frame("train"), table.frame("test")
        known = [name for name in train if name not in ("series", "time", "y")]
        version, taken = trained(server, train, horizon=table.horizon, known=known)
        reply = server.api.post(
            f"{server.path(version)}/predict?interval=0.8",
            content=test.to_csv(index=False),
            headers={"Content-Type": "text/csv", "Accept": "text/csv"},
        )
        found = pd.read_csv(io.BytesIO(reply.raise_for_status().content))
        error = table.error(train, test, found.prediction.to_numpy())
        ratios.append(error / table.seasonal_naive)
        shares.append(float(found.y.between(found.low, found.high).mean()))
        figures = f"{error:.3f}", ratios[-1], error / table.best_peer, f"{shares[-1]:.0%}", taken
        row(f"`{table.name}`", *figures)
    row("Geometric mean, or median", "", geometric_mean(ratios), "", f"{median(shares):.0%}", "")


def smoothing(server: Server) -> None:
    """Each side fits and forecasts on one core, from series that are in memory."""
    table, every = TABLES[0], 1 if RUNS >= 5 else 3
    train, test = (table.frame(part).sort_values(["series", "time"]) for part in ("train", "test"))
    names = train.series.unique()[::every]
    train, test = (frame[frame.series.isin(names)] for frame in (train, test))
    panel = find_panel(series_table(train.y, series=train.series, time=train.time), Options(), [])
    series, steps = np.divmod(np.arange(len(test)), table.horizon)
    query, found = Query(series, panel.ends[series] + steps + 1, {}), []
    load_kernels()
    ours = seconds(
        lambda: found.append(ExponentialSmoothing().learn(panel, Run()).predict(panel, query))
    )
    train.to_csv(path := server.folder / "series.csv", index=False)
    script = ["-m", "benchmarks.peers.forecasting", path, str(table.horizon), str(table.season)]
    theirs = json.loads(subprocess.check_output([peer_python("forecasting"), *script], cwd=ROOT))
    heading(f"{len(names):,} series of `{table.name}`", "MASE", "Seconds")
    row("`exponential_smoothing`", f"{table.error(train, test, found[0]):.3f}", ours)
    error = table.error(train, test, np.array(theirs["forecasts"]))
    row("statsforecast's AutoETS", f"{error:.3f}", theirs["seconds"])


def synthetic(count: int, length: int) -> pd.DataFrame:
    """Monthly series, each with its own size, drift and season."""
    rng, t = np.random.default_rng(0), np.arange(length)
    season = 1 + rng.random((count, 1)) / 2 * np.sin(
        (t + rng.integers(12, size=(count, 1))) * np.pi / 6
    )
    level = rng.lognormal(4, 1, (count, 1)) * np.exp(rng.normal(0, 0.02, (count, length)).cumsum(1))
    y = level * season * rng.normal(1, 0.05, (count, length))
    months = np.datetime_as_string((np.datetime64("2008-01") + t).astype("datetime64[D]"))
    names = np.repeat([f"s{index}" for index in range(count)], length)
    return pd.DataFrame({"series": names, "time": np.tile(months, count), "y": y.ravel().round(2)})


def scale(server: Server) -> None:
    count = scaled(10_000)
    with watching(server.trainers) as memory:
        version, taken = trained(server, synthetic(count, 200))
    tried = len(server.describe(version)["methods"]["rows"])
    every = seconds(lambda: ok(server.api.post(f"{server.path(version)}/forecast?horizon=6")))
    heading("Series of 200 months", "Seconds", "MB", "Methods tried", "Seconds to forecast all")
    row(f"{count:,}", taken, max(memory), tried, every)


def serving(server: Server) -> None:
    """The web worker has one core, and wrk another."""
    version, _ = trained(server, synthetic(100, 60))
    for process in server.part("web"):
        pin(process, 0)
    heading("Twelve months of one series", "Requests a second", "99th percentile, ms")
    newer = [{"series": "s7", "time": "2013-01-01", "y": 50}]
    for title, more in (("As trained", {}), ("With a newer row", {"history": newer})):
        path, body = f"{server.path(version)}/forecast", {"series": ["s7"], **more}
        ok(server.api.post(path, json=body))
        url = f"{server.url}/api/v1{path}"
        found = load(server.folder, [url], body, duration=3, prefix=["taskset", "-c", "1"])
        assert not found.errors
        row(title, found.rate, found.p99_ms)


def main(folder: Path) -> None:
    parts = {part.__name__: part for part in (accuracy, smoothing, scale, serving)}
    with Server(folder) as server:
        server.wait_for_kernels()
        for name in chosen("PARTS", list(parts)):
            parts[name](server)
