"""For every algorithm, a weight of two acts as the row twice, or weights are refused by name."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from plainfit_models.core.errors import Refusal
from tests.models.contract.cases import CASES, fit, learner_for, mixed_values, table_for
from tests.support.tables import table_of

ROWS = 96
WITHOUT_CHANCE = {
    "gradient_boosting": {
        "early_stopping": False,
        "rounds": 10,
        "row_share": 1,
        "column_share": 1,
        "min_leaf": 1,
        "max_leaves": 4,
    },
    "regression_tree": {"min_leaf": 1, "max_depth": 2},
    "neural_network": {"batch_size": 1000, "epochs": 30},
    "svm": {"calibrate": False, "tolerance": 1e-6},
    "rbf_network": {"k": 1},
    "kmeans": {"k": 2},
    "hierarchical": {"k": 2},
    "gaussian_mixture": {"k": 2, "tolerance": 1e-12},
    "latent_class": {"k": 2, "tolerance": 1e-12, "smoothing": 0},
    "text_linear": {"l2": 10, "temperature": 1},
    "ensemble": {"weights": [0.5, 0.5]},
}
"""Parameters under which a fit draws no rows, so that two fits can be equal."""
NEVER_EXACT = {
    "random_forest",
    "auto",
    "bayes_optimal",
    "feature_selection",
    "grid_search",
}
"""These draw rows at random."""


def weighted_and_repeated(learner, task):
    values = mixed_values(task, ROWS)
    if learner.name != "candidate_elimination":  # It cannot learn from wrong labels.
        values["y"][::6] = values["y"][3::6]
    table = table_for(learner, task, values)
    if learner.name != "text_linear":
        table = table.select(set(table.columns) - {"note"} or {"note"})
    is_heavy = np.random.default_rng(0).random(ROWS) < np.where(table.y > table.y.mean(), 0.8, 0.2)
    is_heavy = is_heavy[table.examples()]
    repeated = table.take(np.append(np.arange(ROWS), np.flatnonzero(is_heavy)))
    return table, replace(table, weights=1.0 + is_heavy), repeated


def figures(model, table):
    """What the model says, in the finest form that it has."""
    if hasattr(model, "decisions"):
        return model.decisions(table)
    if hasattr(model, "merges"):
        return model.merges[-5:, 2]
    answers = model.predict(table)
    return answers.values if answers.probabilities is None else answers.probabilities


@pytest.mark.parametrize(("name", "task"), [c for c in CASES if c.values[0] not in NEVER_EXACT])
def test_a_weight_of_two_acts_as_the_row_twice(name, task, monkeypatch):
    monkeypatch.setattr("plainfit_models.linear.dual_descent._TOLERANCE", 0)
    learner = learner_for(name, task).with_params(WITHOUT_CHANCE.get(name, {}))
    table, weighted, repeated = weighted_and_repeated(learner, task)
    if not learner.takes_weights():
        with pytest.raises(Refusal, match=f"^{name} cannot learn from weighted rows"):
            learner.check_weights_and_exposure(table.schema, has_weights=True)
        return
    found, expected = (figures(fit(learner, each), table) for each in (weighted, repeated))
    assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "task"),
    [
        c
        for c in CASES
        if c.values[0] in {*NEVER_EXACT, "gradient_boosting", "neural_network", "text_linear"}
    ],
)
def test_a_learner_that_draws_or_counts_rows_finds_what_the_repeated_rows_show(name, task):
    """Three rows in ten are ones and weigh nine, so 27 / 34 of the weight is theirs."""
    rng, learner = np.random.default_rng(0), learner_for(name, task)
    learner = learner.with_params({"time_limit": 2} if name == "auto" else {})
    if task in ("clustering", "sequence"):
        _, weighted, repeated = weighted_and_repeated(learner, task)
        assert_allclose(*(figures(fit(learner, e), weighted) for e in (weighted, repeated)))
        return
    y = (np.arange(600) % 10 < 3) * 1

    def noise():
        values = {"x": list(rng.normal(size=600)), "z": list(rng.normal(size=600))}
        values |= {"note": rng.choice(["red box", "tin lid"], 600).tolist(), "y": y.tolist()}
        return table_of(values, "y", task, texts=["note"], weights=1 + 8 * y)

    table, asked = noise(), noise()
    answers = fit(learner, table).predict(asked).figures(np.ones(600, dtype=int))
    assert answers.mean() == pytest.approx(27 / 34, abs=0.05)


def test_a_learner_made_of_one_that_refuses_weights_names_it():
    learner = replace(learner_for("grid_search", "regression"), learner=learner_for("knn", ""))
    schema = table_for(learner, "regression").schema
    with pytest.raises(Refusal, match=r"^knn cannot"):
        learner.check_weights_and_exposure(schema, has_weights=True)
