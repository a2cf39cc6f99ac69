"""Loading the compiled kernels before they are needed. The first time, this compiles them.

A step fits one algorithm on a few rows, which calls its kernels as a real fit would.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from plainfit_models import catalog
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.table import Table
from plainfit_models.core.tasks import Task
from plainfit_models.forecasting.training import load_kernels
from plainfit_models.linear import solvers
from plainfit_models.linear.dual_descent import DualDescent
from plainfit_models.linear.svm_dual import MOST_ROWS_FOR_LINEAR_SMO
from plainfit_models.preprocessing.design_matrix import DesignMatrix

Step = Callable[[], None]


def _rows(count: int, task: Task = "classification", classes: int = 2) -> Table:
    target = {
        "classification": Column("y", "categorical", tuple(range(classes))),
        "regression": Column("y", "numeric"),
    }.get(task)
    schema = Schema((Column("x", "numeric"),), task, target, 1 if classes == 2 else None)
    indices = np.arange(count)
    return Table.of(schema, {"x": indices.tolist(), "y": (indices // 2 % classes).tolist()})


def _fit(
    algorithm: str, rows: int = 40, classes: int = 2, explain: bool = False, **params: Any
) -> None:
    learner = catalog.parse({"algorithm": algorithm, "params": params})
    table = _rows(rows, learner.tasks[0], classes)
    model = learner.fit(table, Run())
    model.predict(table)
    if explain:
        model.explain(table)


def _sparse_logistic() -> None:
    table = _rows(40)
    solvers.logistic(
        DesignMatrix.fit(table, "none").sparse(table), table.y, table.row_weights, 1, Run()
    )


def _dual_descent() -> None:
    table = _rows(40)
    matrix, targets = DesignMatrix.fit(table, "range").sparse(table), np.eye(2)[table.y]
    DualDescent(matrix, targets, table.row_weights, is_logistic=True).solve(1, Run())


_BOOSTING: tuple[Step, ...] = (
    partial(_fit, "gradient_boosting", rounds=2),
    partial(_fit, "gradient_boosting", classes=3, rounds=2),
)
_REST_OF_AUTO: tuple[Step, ...] = (
    partial(_fit, "random_forest", trees=2),
    _sparse_logistic,
    _dual_descent,
)
_OTHERS: tuple[Step, ...] = (
    partial(_fit, "c45"),
    partial(_fit, "id3"),
    partial(_fit, "adaboost", loss="logistic", rounds=2),
    partial(_fit, "gradient_boosting", explain=True, rounds=2),
    partial(_fit, "regression_tree"),
    partial(_fit, "outliers", rows=100),
    partial(_fit, "kmeans", restarts=1),
    partial(_fit, "svm", calibrate=False),
    partial(_fit, "svm", MOST_ROWS_FOR_LINEAR_SMO + 1, kernel="linear", calibrate=False),
    *(partial(_fit, "hierarchical", linkage=each) for each in ("ward", "average", "centroid")),
    partial(_fit, "hmm", restarts=1, max_iterations=2),
)

FOR_AUTO = (*_BOOSTING, *_REST_OF_AUTO)
FOR_FORECASTS = (_BOOSTING[0], load_kernels)
EVERY_STEP = (*_REST_OF_AUTO, *_BOOSTING, *_OTHERS, load_kernels)
"""In another order than `FOR_AUTO`, so that two processes that start together share the work."""


def warm(steps: Iterable[Step] = EVERY_STEP) -> None:
    for step in steps:
        step()


class _NotCompiled(Exception):
    pass


def load(step: Step) -> bool:
    """Take the step if that needs no compiling, and say whether it was taken."""
    from numba.core import event

    class Refusing(event.Listener):
        def on_start(self, _: object) -> None:
            raise _NotCompiled

        def on_end(self, _: object) -> None:
            pass

    with suppress(_NotCompiled), event.install_listener("numba:compile", Refusing()):
        step()
        return True
    return False


if __name__ == "__main__":
    warm()
