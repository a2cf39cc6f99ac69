"""No split, at any depth of any wrapper, parts a group or trains on the future."""

import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import TimeSeriesSplit

from plainfit_models import catalog
from plainfit_models.core import splits
from plainfit_models.core.run import Run
from plainfit_models.core.table import Table
from plainfit_models.evaluation.plan import Plan
from plainfit_models.evaluation.report import train_and_evaluate
from tests.support.tables import table_of, table_of_matrix


def learner(algorithm, **params):
    return {"algorithm": algorithm, "params": params}


KNN, BAYES = learner("knn"), learner("naive_bayes")
BOOSTING = learner("gradient_boosting", rounds=3, most_levels=2)
SEARCH = learner("grid_search", learner=KNN, grid={"k": [1, 3]}, folds=2)
NESTS = [
    learner("feature_selection", learner=SEARCH, count=1),
    learner("grid_search", learner=BOOSTING, grid={"max_leaves": [2, 3]}, folds=2),
    learner("bayes_optimal", hypotheses=[SEARCH, learner("svm")], folds=2),
    learner("ensemble", members=[SEARCH, learner("neural_network", early_stopping=True, epochs=2)]),
    learner("ensemble", members=[BAYES, learner("random_forest", trees=2)]),
    learner("auto", time_limit=1),
]


def assert_bound(table, train, test):
    assert len(train) and len(test)
    if table.groups is not None:
        assert not set(table.groups[train]) & set(table.groups[test])
    if table.order is not None:
        assert table.order[train].max() < table.order[test].min()


def bound_table(grouped, ordered, rng, rows=240):
    """Groups last a few moments each, so that some straddle any cut."""
    groups = rng.permutation(rows) // 3
    values = {
        "x": rng.normal(size=rows).tolist(),
        "shop": [f"s{code}" for code in rng.integers(70, size=rows)],
        "y": rng.integers(2, size=rows).tolist(),
    }
    order = groups + rng.integers(4, size=rows)
    return replace(
        table_of(values, "y"), groups=groups if grouped else None, order=order if ordered else None
    )


@pytest.mark.parametrize("nest", NESTS, ids=lambda nest: nest["algorithm"])
@pytest.mark.parametrize(("grouped", "ordered"), [(True, False), (False, True), (True, True)])
def test_every_split_at_every_depth_is_bound(nest, grouped, ordered, monkeypatch):
    """Each split is judged by the whole table's keys, so a wrapper that lost them is caught."""
    whole, sizes = bound_table(grouped, ordered, np.random.default_rng(0)), set()

    def watched(splitter):
        def split(table: Table, *arguments):
            made = splitter(table, *arguments)
            for train, test in made:
                assert_bound(whole, table.rows[train], table.rows[test])
                sizes.add(len(table))
            return made

        return split

    for name in ("k_fold", "holdout"):
        original = getattr(splits, name)
        for module in [m for key, m in sys.modules.items() if key.startswith("plainfit_models")]:
            if getattr(module, name, None) is original:
                monkeypatch.setattr(module, name, watched(original))
    plan = Plan("forward" if ordered else "cross_validation", folds=2, importance=True)
    train_and_evaluate(catalog.parse(nest), whole, plan, Run())
    assert len(sizes) > 1


@given(st.integers(0, 1000), st.booleans(), st.booleans(), st.integers(2, 12))
def test_splits_are_bound_and_test_no_row_twice(seed, grouped, ordered, count):
    rng = np.random.default_rng(seed)
    table = bound_table(grouped, ordered, rng, rows=60)
    for made in (splits.k_fold(table, count, rng), splits.holdout(table, 1 / count, rng)):
        for train, test in made:
            assert_bound(table, train, test)
            assert not set(train) & set(test)
        assert len(set(splits.tested_rows(made))) == sum(len(test) for _, test in made) > 0


def test_forward_splits_are_scikit_learn_s():
    table = replace(table_of_matrix(np.zeros((60, 1))), order=np.arange(60))
    ours, theirs = splits.k_fold(table, 5, Run().rng), TimeSeriesSplit(5).split(table.rows)
    assert [[*map(list, split)] for split in ours] == [[*map(list, split)] for split in theirs]


def test_a_search_among_near_copies_is_not_fooled():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(80), 5)
    centres = rng.normal(size=(80, 3))
    y = (centres[:, 0] + rng.normal(0, 1.2, 80) > 0)[groups] * 1
    table = table_of_matrix(centres[groups] + rng.normal(0, 0.01, (400, 3)), y)
    search = catalog.parse(learner("grid_search", learner=KNN, grid={"k": [1, 75]}))
    model = search.fit(replace(table, groups=groups), Run())
    best = model.describe()["results"]["entries"][0]
    assert best["params"]["k"] == 75 and best["score"] < 0.85
