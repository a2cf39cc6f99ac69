"""Each algorithm's time and memory at ten times the rows: one fit, then predicting 100 rows."""

import multiprocessing
import re
import time
from pathlib import Path
from statistics import median

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.shared import data
from benchmarks.shared.measuring import figure, heading, row
from plainfit_models import catalog
from plainfit_models.core.learner import Learner
from plainfit_models.core.run import Run
from plainfit_models.core.table import Table
from plainfit_models.meta.wrapping import usable
from plainfit_models.warming import warm
from tests.support.tables import table_of

STEPS = {"max_iterations": 10, "restarts": 1, "tolerance": 0}
CASES = [
    *(
        (name, {}, 10_000)
        for name in ("naive_bayes", "id3", "c45", "adaboost", "logistic_regression")
    ),
    *((name, {}, 10_000) for name in ("linear_regression", "gaussian_bayes", "knn", "rbf_network")),
    *((name, {}, 10_000) for name in ("locally_weighted_regression", "case_based")),
    ("candidate_elimination", {}, 10_000),
    ("neural_network", {"epochs": 10}, 10_000),
    ("svm", {"kernel": "linear", "calibrate": False}, 10_000),
    ("svm", {"kernel": "rbf", "calibrate": False}, 2000),
    *((name, STEPS, 10_000) for name in ("kmeans", "gaussian_mixture", "latent_class", "hmm")),
    *(("hierarchical", {"linkage": each}, 1000) for each in ("ward", "average")),
]


def _table(learner: Learner, rows: int) -> Table:
    frame, task = data.adult_like(rows), learner.tasks[0]
    if learner.name == "candidate_elimination":
        frame["income"] = np.where(frame.sex.eq("Female") & frame.race.eq("White"), "yes", "no")
    target = {"classification": "income", "regression": "age"}.get(task)
    values = frame.astype(object).where(frame.notna(), None).to_dict("list")
    return usable(learner, table_of(values, target, task))


def _status(name: str) -> float:
    return int(re.search(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1000


def _measure(learner: Learner, table: Table) -> tuple[float, float]:
    warm()
    times, before = [], _status("VmRSS")
    Path("/proc/self/clear_refs").write_text("5")  # Forget the peak so far.
    with threadpool_limits(1):
        for _ in range(3):
            started = time.perf_counter()
            learner.fit(table, Run()).predict(table.take(slice(100)))
            times.append(time.perf_counter() - started)
    return median(times), _status("VmHWM") - before


def main(folder: Path) -> None:
    heading("Algorithm", "Rows", "Seconds", "At 10×", "Ratio", "Added MB", "At 10×")
    for name, params, rows in CASES:
        learner, found = catalog.parse({"algorithm": name, "params": params}), []
        for count in (rows, 10 * rows):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                found.append(pool.apply(_measure, (learner, _table(learner, count))))
        (small, less), (large, more) = found
        title = f"`{name}` {params.get('kernel', params.get('linkage', ''))}".strip()
        row(title, f"{rows:,}", small, large, f"{figure(large / small)}×", round(less), round(more))
