"""What the textbook says must hold of each algorithm."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytest import approx

from plainfit_models import catalog
from plainfit_models.core import splits
from plainfit_models.core.errors import Refusal
from plainfit_models.core.learner import Learner
from plainfit_models.core.run import Run
from plainfit_models.networks.backpropagation import (
    backpropagate,
    cross_entropy,
    sigmoid_squared_error,
    squared_error,
)
from tests.support.tables import accuracy, fit, one_row, play_tennis, table_of, table_of_matrix

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def test_a_deep_tree_needs_no_stack():
    table = table_of({"x": list(range(2400)), "y": [0, 1] * 1200}, "y")
    model = fit("id3", table)
    assert accuracy(model, table) == 1
    assert len(model.describe()["tree"]["nodes"]) == 4799
    assert max(len(why["steps"]) for why in model.explain(table.take(np.array([0, 2399])))) > 1000


def test_c45_sends_a_missing_value_down_every_branch():
    table = play_tennis()
    row = one_row(table.schema, humidity="high", wind="weak")
    assert fit("c45", table).predict(row).probabilities[0] == approx([5 / 14, 9 / 14])


def test_c45_discounts_the_gain_of_a_column_with_gaps():
    """Quinlan (1993), section 3.2: with one overcast day's outlook unknown, 0.199 over 1.809."""
    table = play_tennis()
    table.columns["outlook"][11] = 3
    fit("c45", table, run := Run(full_trace=True))
    assert run.traced[0]["candidates"]["outlook"] == approx(
        {"gain": 0.199, "gain_ratio": 0.199 / 1.809}, abs=1e-3
    )


def test_the_m_estimate():
    outlook = fit("naive_bayes", play_tennis(), m=6).describe()["column:outlook"]
    assert outlook["values"][outlook["rows"].index("overcast")] == approx(
        [(0 + 2) / (5 + 6), (4 + 2) / (9 + 6)]
    )


def test_mdl_cuts_where_classes_change_and_not_in_noise():
    values = {
        "x": list(range(90)),
        "noise": np.random.default_rng(0).random(90).tolist(),
        "y": [0] * 30 + [1] * 30 + [0] * 30,
    }
    parts = fit("naive_bayes", table_of(values, "y"), numeric="discretize").describe()
    assert (parts["column:x"]["rows"], parts["column:noise"]["rows"]) == (
        ["<= 29.5", "<= 59.5", "> 59.5"],
        ["any"],
    )


@given(seeds)
def test_boosting_s_bound_holds_and_each_tree_is_left_at_chance(rng):
    x = rng.normal(size=(40, 2))
    fit("adaboost", table_of_matrix(x, x.prod(axis=1) > 0), run := Run(full_trace=True), rounds=8)
    for step, following in zip(run.traced, run.traced[1:], strict=False):
        epsilon = step["epsilon"]
        assert step["alpha"] == approx(math.log((1 - epsilon) / epsilon) / 2)
        assert step["z"] == approx(2 * math.sqrt(epsilon * (1 - epsilon)))
        assert step["training_error"] <= step["bound"]
        raised = np.array(following["distribution"]) > step["distribution"]
        assert np.sum(following["distribution"], where=raised) == approx(0.5)


def test_boosting_stops_at_no_error_and_its_line_search_finds_the_log_odds():
    fit("adaboost", table_of_matrix([[0], [1]], [0, 1]), run := Run())
    assert [step["epsilon"] for step in run.traced] == [0]
    fit(
        "adaboost",
        table_of_matrix([[0]] * 4 + [[1]] * 4, [0, 0, 0, 1, 1, 1, 1, 0]),
        run := Run(),
        loss="logistic",
    )
    assert run.traced[0]["alpha"] == approx(math.log(3))


@pytest.mark.parametrize("activation", ["sigmoid", "tanh", "relu"])
@pytest.mark.parametrize(
    ("outputs", "error"),
    [(1, cross_entropy), (3, cross_entropy), (1, squared_error), (3, sigmoid_squared_error)],
)
def test_backpropagation_matches_finite_differences(activation, outputs, error):
    rng = np.random.default_rng(0)
    layers, slopes, spare = (
        [(rng.normal(size=(a, b)), rng.normal(size=b)) for a, b in ((4, 5), (5, 3), (3, outputs))]
        for _ in "123"
    )
    goals = np.eye(3)[rng.integers(0, 3, 9)][:, :outputs]
    if error is squared_error:
        goals = rng.normal(size=(9, 1))
    batch = activation, error, rng.normal(size=(9, 4)), goals, rng.dirichlet([3] * 9)
    backpropagate(layers, *batch, slopes)
    for weights, slope in zip(sum(layers, ()), sum(slopes, ()), strict=True):
        for index in np.ndindex(weights.shape):
            weights[index] += 1e-6
            above = backpropagate(layers, *batch, spare)
            weights[index] -= 2e-6
            below = backpropagate(layers, *batch, spare)
            weights[index] += 1e-6
            assert slope[index] == approx((above - below) / 2e-6, abs=1e-6)


def test_xor_needs_a_hidden_layer():
    table = table_of_matrix([[0, 0], [0, 1], [1, 0], [1, 1]] * 10, [0, 1, 1, 0] * 10)
    assert accuracy(fit("neural_network", table, hidden=[], optimizer="sgd"), table) <= 0.75
    assert accuracy(fit("neural_network", table), table) == 1


def test_every_row_tied_with_the_kth_votes():
    table = table_of({"x": ["a", "a", "a", "b"], "y": ["no", "yes", "yes", "no"]}, "y")
    assert fit("knn", table, k=1).predict(one_row(table.schema, x="a")).probabilities[0] == approx(
        [1 / 3, 2 / 3]
    )


@given(seeds, st.sampled_from(["knn", "naive_bayes"]), st.booleans())
def test_leaving_one_out_quickly_equals_refitting(rng, algorithm, other):
    values = {
        "a": rng.integers(0, 4, 25).tolist(),
        "b": rng.normal(size=25).tolist(),
        "c": rng.choice([*"xyz"], 25).tolist(),
    }
    table = table_of(
        values | {"y": rng.choice(4, 25, p=[0.45, 0.45, 0.05, 0.05]).tolist()},
        "y",
        weights=rng.uniform(0.5, 2, 25),
    )
    params = {"knn": {"weighting": "distance"}, "naive_bayes": {"m": 2}}[algorithm] if other else {}
    learner, each = (
        catalog.parse({"algorithm": algorithm, "params": params}),
        splits.leave_one_out(table),
    )
    assert_allclose(
        learner.held_out(table, each, Run()).probabilities,
        Learner.held_out(learner, table, each, Run()).probabilities,
        atol=1e-8,
    )


def test_a_case_is_adapted_for_its_differences_and_shows_each_similarity():
    rooms = np.arange(1.0, 41)
    table = table_of(
        {"rooms": rooms.tolist(), "kind": ["flat"] * 40, "price": (10 * rooms).tolist()},
        "price",
        "regression",
    )
    row = one_row(table.schema, rooms=43, kind="flat")
    assert fit("case_based", table, k=1, adapt=False).predict(row).values == approx([400])
    model = fit("case_based", table, k=1, weights={"rooms": 3})
    assert model.predict(row).values == approx([430], abs=1)
    [case] = model.explain(row)[0]["neighbours"]
    assert case["similarities"] == approx({"rooms": 1 - 3 / 39, "kind": 1})
    assert case["distance"] == approx(0.75 * 3 / 39)


def test_a_case_with_a_gap_is_as_similar_as_the_others_are_on_average():
    table = table_of(
        {"size": [0, 1, 10, None], "kind": ["flat"] * 4, "y": ["low", "low", "high", "high"]}, "y"
    )
    model = fit("case_based", table, k=4, weights={})
    [shown] = model.explain(one_row(table.schema, size=0.5, kind="flat"))
    distances = {case["row"]: case["distance"] for case in shown["neighbours"]}
    assert distances == approx({0: 0.025, 1: 0.025, 2: 0.475, 3: 0.175})
    rows = table_of({"size": [0.5, None], "kind": ["flat"] * 2, "y": ["low", "high"]}, "y")
    assert model.predict(rows).probabilities[:, 1] == approx(
        [80 / (80 + 1 / 0.475 + 1 / 0.175), 0.5]
    )
    # Release 1.0 left the column out, so that the case with the gap was a perfect match.
    assert replace(model, fills_gaps=False).predict(rows).probabilities[0] == approx([1, 0])


@given(seeds)
def test_the_version_space_is_every_conjunction_that_fits(rng):
    every = np.array(list(product("abc", repeat=3)))
    rows = every[rng.integers(0, 27, 4)]
    y = np.append((rows[:, 0] == "a") & (rng.random(4) < 0.9), True)
    seen = np.vstack([rows, ["a", "b", "c"]])

    def covers(hypothesis, examples):
        return ((examples == hypothesis) | (np.array(hypothesis) == "?")).all(axis=1)

    members = [h for h in product("abc?", repeat=3) if (covers(h, seen) == y).all()]
    values = {f"x{j}": [*seen[:, j].tolist(), *every[:, j].tolist()] for j in range(3)}
    whole = table_of(values | {"y": [*map(int, y), *[0] * 27]}, "y")
    if not members:
        with pytest.raises(Refusal, match="emptied"):
            fit("candidate_elimination", whole.take(slice(5)))
        return
    answers = fit("candidate_elimination", whole.take(slice(5))).predict(whole.take(slice(5, None)))
    assert answers.probabilities[:, 1] == approx(
        np.mean([covers(h, every) for h in members], axis=0)
    )


@given(seeds, st.sampled_from(["kmeans", "gaussian_mixture", "latent_class"]))
def test_the_objective_never_worsens(rng, algorithm):
    x = np.where(rng.random((40, 2)) < 0.1, np.nan, rng.normal(size=(40, 2)).round(1))
    fit(algorithm, table_of_matrix(x), run := Run(), restarts=1, max_iterations=30)
    scores = [step.get("log_likelihood", -step.get("sse", 0)) for step in run.traced]
    assert len(scores) > 1 and scores == sorted(scores)


def test_an_empty_cluster_keeps_its_centre():
    model = fit(
        "kmeans",
        table_of_matrix([[0], [1], [2]]),
        run := Run(full_trace=True),
        init=[[0], {"x0": 99}],
        scale="none",
    )
    assert [c["centre"]["x0"] for c in model.describe()["centres"]["centres"]] == [1, 99]
    assert [(step["sse"], step["assignments"]) for step in run.traced[:2]] == [
        (5, [0, 0, 0]),
        (2, [0, 0, 0]),
    ]
    assert run.warnings[0]["code"] == "empty_cluster"


def test_mitchell_s_mixture_moves_only_its_means():
    x, means = np.array([1.0, 2, 3, 6, 8]), np.array([2.0, 5])
    init = {"means": means.tolist(), "covariances": [1.5, 1.5], "weights": [0.5, 0.5]}
    fit(
        "gaussian_mixture",
        table_of_matrix(x[:, None]),
        run := Run(full_trace=True),
        init=init,
        fixed=["covariances", "weights"],
    )
    odds = np.exp(-((x[:, None] - means) ** 2) / 3)
    shares = odds / odds.sum(axis=1, keepdims=True)
    assert_allclose(run.traced[0]["responsibilities"], shares)
    assert_allclose(np.ravel(run.traced[1]["means"]), x @ shares / shares.sum(axis=0))
    assert (np.ravel(run.traced[-1]["covariances"]), run.traced[-1]["weights"]) == (
        approx([1.5, 1.5]),
        [0.5, 0.5],
    )


def test_latent_classes_step_from_a_given_start():
    init = {
        "weights": [0.5, 0.5],
        "columns": {"coin": [{"h": 0.8, "t": 0.2}, {"h": 0.4, "t": 0.6}]},
    }
    fit(
        "latent_class",
        table_of({"coin": [*"hhht"]}),
        run := Run(full_trace=True),
        init=init,
        fixed=["columns"],
    )
    assert run.traced[0]["log_likelihood"] == approx(math.log(0.6**3 * 0.4))
    assert run.traced[1]["weights"][0] == approx((3 * 2 / 3 + 1 / 4) / 4)


def test_collinear_columns_are_regularised_with_a_warning():
    x = np.random.default_rng(0).normal(size=(60, 1)) * [1, 2]
    for algorithm, table in (
        ("gaussian_mixture", table_of_matrix(x)),
        ("gaussian_bayes", table_of_matrix(x, x[:, 0] > 0)),
    ):
        fit(algorithm, table, run := Run())
        assert "regularised" in [warning["code"] for warning in run.warnings]


@pytest.mark.parametrize(
    "algorithm", ["kmeans", "hierarchical", "gaussian_mixture", "latent_class"]
)
def test_k_auto_finds_four_plain_clusters_and_what_sets_them_apart(algorithm):
    corners = np.repeat([[0, 0], [0, 20], [20, 0], [20, 20]], [80, 60, 50, 40], axis=0)
    model = fit(
        algorithm,
        table_of_matrix(corners + np.random.default_rng(0).normal(size=(230, 2))),
        k="auto",
    )
    clusters = model.clusters()["clusters"]
    assert (model.describe()["choice"]["chosen"], [each["size"] for each in clusters]) == (
        4,
        [80, 60, 50, 40],
    )
    assert clusters[1]["distinctions"][0]["column"] == "x1"
    assert clusters[1]["centre"] == approx({"x0": 0, "x1": 20}, abs=0.5)


def test_a_million_steps_do_not_underflow_and_an_unvisited_state_makes_no_nan():
    table = table_of({"x": ["a", "b"] * 500_000}, task="sequence")
    init = {
        "start": [1, 0],
        "transitions": [[1, 0], [0.5, 0.5]],
        "emissions": [{"a": 0.9, "b": 0.1}] * 2,
    }
    answers = fit("hmm", table, init=init, max_iterations=2).predict(table)
    assert answers.log_likelihoods == approx([10**6 * math.log(0.5)])
    assert (answers.probabilities == [1, 0]).all()


def test_baum_welch_finds_two_sticky_states():
    rng = np.random.default_rng(0)
    states = np.repeat(rng.integers(0, 2, 50), 30)
    table = table_of(
        {"x": np.where(rng.random(1500) < 0.2 + 0.6 * states, "a", "b").tolist()}, task="sequence"
    )
    assert abs(np.mean(fit("hmm", table).predict(table).values == states) - 0.5) > 0.43


@given(seeds, st.integers(2, 10))
def test_folds_keep_class_shares_and_never_split_a_sequence(rng, count):
    table = table_of({"y": rng.integers(0, 3, 50).tolist()}, "y")
    tested = [table.y[test] for _, test in splits.k_fold(table, count, rng)]
    assert (np.ptp([np.bincount(y, minlength=3) for y in tested], axis=0) <= 1).all()
    chained = replace(table, offsets=np.arange(0, 51, 5))
    for train, test in (*splits.k_fold(chained, count, rng), *splits.holdout(chained, 0.3, rng)):
        assert not set(train // 5) & set(test // 5)
