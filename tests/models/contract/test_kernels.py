"""Compiled loops check no bounds, so each also runs as plain Python, which does."""

import json
import os
import subprocess
import sys

import numpy as np
from pytest import approx

from plainfit_models import catalog
from plainfit_models.core.run import Run
from plainfit_models.linear import solvers, svm_dual
from plainfit_models.preprocessing.design_matrix import DesignMatrix
from plainfit_models.trees.tree_model import TreeModel
from tests.models.contract import cases
from tests.support.tables import ROOT, fit, table_of_matrix

LINKAGES = ("single", "complete", "average", "centroid", "ward")
LEARNERS = [
    *((name, {}) for name in ("id3", "c45", "kmeans")),
    *(("adaboost", {"rounds": 3, "max_depth": 2, "criterion": c}) for c in ("gini", "error")),
    *(("svm", {"kernel": each}) for each in ("linear", "rbf")),
    *(("hierarchical", {"linkage": each}) for each in LINKAGES),
    ("hierarchical", {"linkage": "single", "distance": "gower"}),
    ("hmm", {}),
    ("text_linear", {"l2": 1, "temperature": 1}),
    ("gradient_boosting", {"rounds": 2, "row_share": 0.8, "monotone": {"size": 1}}),
    ("gradient_boosting", {"rounds": 2, "thresholds": "random", "early_stopping": False}),
    ("random_forest", {"trees": 2}),
    ("regression_tree", {}),
]


def answers():
    found = []
    for name, params in LEARNERS:
        learner = catalog.parse({"algorithm": name, "params": params})
        table = cases.table_for(learner, learner.tasks[0])
        model = cases.fit(learner, table)
        found += model.predict(table).values.tolist()
        if isinstance(model, TreeModel):
            found += model.attribute(table, np.ones(len(table), int)).total().tolist()
    rng = np.random.default_rng(0)
    x = rng.normal(size=(svm_dual.MOST_ROWS_FOR_LINEAR_SMO + 1, 2))
    many = table_of_matrix(x, x[:, 0] + rng.normal(size=len(x)) > 0)
    few = many.take(slice(200))
    found += fit("svm", many, kernel="linear", c=0.01, calibrate=False).predict(few).values.tolist()
    found += fit("id3", few).predict(many).values.tolist()
    found += fit("hmm", table_of_matrix(x[:40], task="sequence"), max_iterations=2).history
    sparse = DesignMatrix.fit(few, "none").sparse(few)
    return [*found, *solvers.logistic(sparse, few.y, few.row_weights, 1, Run()).weights.ravel()]


def test_plain_python_gives_what_the_compiled_loops_do():
    command = [sys.executable, "-m", "tests.models.contract.test_kernels"]
    plain = subprocess.check_output(command, cwd=ROOT, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert json.loads(plain) == approx(answers())


if __name__ == "__main__":
    print(json.dumps(answers()))
