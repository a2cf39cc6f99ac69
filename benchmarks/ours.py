"""plainfit's side of the training benchmark, with its cores shared as in a job."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import data
from benchmarks.fitting import Work, answer
from plainfit_models import catalog
from plainfit_models.core import splits
from plainfit_models.core.model import Model
from plainfit_models.core.run import Run
from plainfit_models.core.table import Table
from tests.support.tables import accuracy, table_of, table_of_matrix

POOL = ThreadPoolExecutor(2)


def values(frame: pd.DataFrame) -> dict[str, list[Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def fit(algorithm: str, table: Table, **params: Any) -> Model:
    return catalog.parse({"algorithm": algorithm, "params": params}).fit(table, Run(map=POOL.map))


def classifier(
    algorithm: str, rows: int | None = None, numeric: bool = False, **params: Any
) -> Work:
    frames = data.adult()[:rows], data.adult("adult.test")
    train, test = map(values, data.as_numbers(*frames) if numeric else frames)
    table = table_of(train, "income")
    held = Table.of(table.schema, test)
    return lambda: fit(algorithm, table, **params), lambda model: accuracy(model, held)


def knn() -> Work:
    train, score = classifier("knn")
    model = train()
    return lambda: score(replace(model, memory=replace(model.memory))), float


def descent(algorithm: str, table: Table, steps: int, **params: Any) -> Work:
    def objective(model: Any) -> float:
        assert len(model.history) == steps + 1
        return model.history[-1]

    return lambda: fit(algorithm, table, max_iterations=steps, tolerance=0, **params), objective


def kmeans() -> Work:
    x = data.blobs(200_000, 16, 40)
    return descent("kmeans", table_of_matrix(x), 30, init=x[:16].tolist(), scale="none")


def gaussian_mixture() -> Work:
    x = data.blobs(100_000, 8, 8)
    start = {"means": x[:8].tolist(), "covariances": [1] * 8}
    return descent("gaussian_mixture", table_of_matrix(x), 20, init=start)


def linkage(method: str) -> Work:
    table = table_of_matrix(data.blobs(10_000, 8, 8))
    return lambda: fit("hierarchical", table, linkage=method, scale="none"), lambda m: m.merges[
        :, 2
    ].sum()


def baum_welch() -> Work:
    seen, transitions, emissions = data.symbols()
    table = table_of({"x": [f"s{symbol}" for symbol in seen]}, task="sequence")
    each = [{f"s{symbol}": p for symbol, p in enumerate(state)} for state in emissions.tolist()]
    start = {"start": [1 / 8] * 8, "transitions": transitions.tolist(), "emissions": {"x": each}}
    return descent("hmm", table, 10, init=start)


def leave_one_out() -> Work:
    table = table_of(values(*data.as_numbers(data.adult()[:2000])), "income")
    learner = catalog.parse({"algorithm": "naive_bayes"})
    return lambda: learner.held_out(table, splits.leave_one_out(table), Run()), lambda a: np.mean(
        a.values == table.y
    )


WORK = {
    **{
        name: lambda name=name: classifier(name)
        for name in ("adaboost", "c45", "id3", "naive_bayes")
    },
    "logistic": lambda: classifier("logistic_regression"),
    "knn": knn,
    "svm": lambda: classifier("svm", 10_000, gamma=0.1, calibrate=False),
    "network": lambda: classifier("neural_network", hidden=[100], epochs=10, early_stopping=False),
    "kmeans": kmeans,
    "gaussian_mixture": gaussian_mixture,
    "average": lambda: linkage("average"),
    "ward": lambda: linkage("ward"),
    "baum_welch": baum_welch,
    "selection": lambda: classifier(
        "feature_selection", numeric=True, learner={"algorithm": "naive_bayes"}, folds=5, count=7
    ),
    "leave_one_out": leave_one_out,
}

if __name__ == "__main__":
    with threadpool_limits(1):
        answer(WORK[sys.argv[1]]())
