"""plainfit's side of the training benchmark, with its cores shared as in a job.

Each piece of work starts from the frame or the matrix that its peer starts from.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.shared import data
from benchmarks.shared.fitting import Work, answer
from benchmarks.shared.frames import points_of, sequence_of, table_of, with_target
from plainfit_models import catalog
from plainfit_models.core import splits
from plainfit_models.core.model import Model
from plainfit_models.core.run import Run
from plainfit_models.core.table import Table
from tests.support.tables import accuracy

POOL = ThreadPoolExecutor(2)


def fit(algorithm: str, table: Table, **params: Any) -> Model:
    learner = catalog.parse({"algorithm": algorithm, "params": params})
    return learner.fit(table, Run(map=POOL.map, cores=2))


def classifier(
    algorithm: str, rows: int | None = None, numeric: bool = False, **params: Any
) -> Work:
    frames = data.adult()[:rows], data.adult("adult.test")
    train, test = map(with_target, data.as_numbers(*frames) if numeric else frames)
    schema = table_of(train).schema
    return (
        lambda: fit(algorithm, table_of(train), **params),
        lambda model: accuracy(model, table_of(test, schema)),
    )


def knn() -> Work:
    train, score = classifier("knn")
    model = train()
    return lambda: score(replace(model, memory=replace(model.memory))), float


def descent(algorithm: str, table: Callable[[], Table], steps: int, **params: Any) -> Work:
    def objective(model: Any) -> float:
        assert len(model.history) == steps + 1
        return model.history[-1]

    return lambda: fit(algorithm, table(), max_iterations=steps, tolerance=0, **params), objective


def kmeans() -> Work:
    x = data.blobs(200_000, 16, 40)
    return descent("kmeans", lambda: points_of(x), 30, init=x[:16].tolist(), scale="none")


def gaussian_mixture() -> Work:
    x = data.blobs(100_000, 8, 8)
    start = {"means": x[:8].tolist(), "covariances": [1] * 8}
    return descent("gaussian_mixture", lambda: points_of(x), 20, init=start)


def linkage(method: str) -> Work:
    x = data.blobs(10_000, 8, 8)
    return (
        lambda: fit("hierarchical", points_of(x), linkage=method, scale="none"),
        lambda model: model.merges[:, 2].sum(),
    )


def baum_welch() -> Work:
    seen, transitions, emissions = data.symbols()
    each = [{str(symbol): p for symbol, p in enumerate(state)} for state in emissions.tolist()]
    start = {"start": [1 / 8] * 8, "transitions": transitions.tolist(), "emissions": {"x": each}}
    return descent("hmm", lambda: sequence_of(seen), 10, init=start)


def leave_one_out() -> Work:
    frame = with_target(*data.as_numbers(data.adult()[:2000]))
    learner = catalog.parse({"algorithm": "naive_bayes"})

    def held_out() -> Any:
        table = table_of(frame)
        return learner.held_out(table, splits.leave_one_out(table), Run())

    return held_out, lambda answers: np.mean(answers.values == frame.y)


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
