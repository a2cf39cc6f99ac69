"""Loading the compiled kernels before they are needed. The first time, this compiles them."""

from dataclasses import replace
from functools import cache

import numpy as np

from plainfit_models import catalog
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.table import Table
from plainfit_models.linear import solvers
from plainfit_models.linear.svm_dual import MOST_ROWS_FOR_LINEAR_SMO
from plainfit_models.preprocessing.design_matrix import DesignMatrix

_OTHER_PATHS = (
    {"algorithm": "hierarchical", "params": {"linkage": "average"}},
    {"algorithm": "hierarchical", "params": {"linkage": "centroid"}},
    {"algorithm": "adaboost", "params": {"loss": "logistic", "rounds": 2}},
)


@cache
def warm() -> None:
    """Fit every algorithm on a few rows."""
    for learner in (*catalog.defaults(), *map(catalog.parse, _OTHER_PATHS)):
        task = learner.tasks[0]
        table = _rows(12, Schema((Column("x", "numeric"),), task, _TARGETS.get(task), 1))
        if learner.can_use(table.schema.features[0]):
            learner.fit(table, Run()).predict(table)
    unlabelled = _rows(100, Schema((Column("x", "numeric"),), "anomaly"))
    catalog.parse({"algorithm": "outliers"}).fit(unlabelled, Run())
    three = Schema(
        (Column("x", "numeric"),), "classification", Column("y", "categorical", (0, 1, 2))
    )
    rows = replace(_rows(12, three), target=np.arange(12, dtype=np.int32) % 3)
    catalog.parse({"algorithm": "gradient_boosting"}).fit(rows, Run()).explain(rows)
    many = Schema((Column("x", "numeric"),), "classification", _TARGETS["classification"], 1)
    linear = catalog.parse({"algorithm": "svm", "params": {"kernel": "linear", "calibrate": False}})
    linear.fit(rows := _rows(MOST_ROWS_FOR_LINEAR_SMO + 1, many), Run())
    solvers.logistic(
        DesignMatrix.fit(rows, "none").sparse(rows), rows.y, rows.row_weights, 1, Run()
    )


_TARGETS = {
    "classification": Column("y", "categorical", (0, 1)),
    "regression": Column("y", "numeric"),
}


def _rows(count: int, schema: Schema) -> Table:
    x = np.linspace(0, 1, count)
    return Table.of(schema, {"x": x.tolist(), "y": (np.sin(9 * x) > 0).astype(int).tolist()})


if __name__ == "__main__":
    warm()
