"""Intervals' coverage and width, calibration on Adult, and the memory of scoring with reasons."""

from pathlib import Path

import numpy as np
from scipy.stats import gmean

from benchmarks.shared import data
from benchmarks.shared.measuring import heading, row, watching
from benchmarks.shared.tables import real_tables
from plainfit import Client
from tests.support.servers import Server

LEVEL = 0.9
_SPLIT_BY_TIME = ("births",)


def _intervals(client: Client) -> None:
    """The constant interval is the narrowest that covers as many of the test rows."""
    heading("Table", "Test rows", "Coverage", "Mean width", "Constant width", "Ratio")
    ratios = []
    for table in real_tables():
        if table.task != "regression" or table.name in _SPLIT_BY_TIME:
            continue
        dataset, test = client.upload(table.path("train")), table.frame("test")
        version = client.train(table.name, dataset, table.target, "gradient_boosting")
        answers = client.predict_file(version, table.path("test"), interval=LEVEL)
        truth, predicted = test[table.target].to_numpy(), np.array(answers["predictions"])
        low, high = np.array(answers["intervals"]).T
        coverage = float(np.mean((low <= truth) & (truth <= high)))
        reach = np.quantile(np.abs(truth - predicted), coverage, method="inverted_cdf")
        floor = 0 if truth.min() >= 0 else -np.inf
        constant = float(np.mean(predicted + reach - np.maximum(predicted - reach, floor)))
        width = float(np.mean(high - low))
        ratios.append(width / constant)
        row(table.name, len(test), f"{coverage:.1%}", width, constant, ratios[-1])
    row("Geometric mean", "", "", "", "", float(gmean(ratios)))


def _calibration(client: Client) -> None:
    heading("Naive Bayes on Adult's test file", "Calibration error", "Brier", "Log loss", "AUC")
    train, test = (client.upload(data.adult(name)) for name in ("adult.data", "adult.test"))
    for calibrate in (False, True):
        request = {"calibrate": calibrate, "evaluate": {"dataset": test["id"]}}
        version = client.train("adult", train, "income", "naive_bayes", **request)
        figures = version["evaluation"]["metrics"]
        names = "calibration_error", "brier", "log_loss", "roc_auc"
        row("Calibrated" if calibrate else "As it is", *map(figures.get, names))


def _memory(client: Client, server: Server, path: Path) -> None:
    heading("Rows scored", "Job's peak with no reasons, MB", "With three reasons, MB")
    train = client.upload(data.adult()[:5000])
    version = client.train("reasons", train, "income", "gradient_boosting")
    for rows in (25_000, 100_000, 400_000):
        data.adult_like(rows).to_csv(path, index=False)
        peaks = []
        for reasons in (0, 3):
            with watching(server.trainers) as sizes:
                assert client.score_file(version, path, reasons=reasons)["row_count"] == rows
            peaks.append(max(sizes))
        row(f"{rows:,}", *peaks)


def main(folder: Path) -> None:
    with Server(folder) as server, Client(server.url) as client:
        _intervals(client)
        _calibration(client)
        server.wait_for_kernels()  # A job inherits their memory.
        _memory(client, server, folder / "rows.csv")
