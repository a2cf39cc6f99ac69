"""`auto` ships what it scored, and the learners that its recipes are written in."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

from plainfit_models import catalog
from plainfit_models.core import splits
from plainfit_models.core.errors import Refusal
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column
from plainfit_models.core.table import Table
from plainfit_models.evaluation.plan import Plan
from plainfit_models.evaluation.report import train_and_evaluate
from plainfit_models.evaluation.series import find_series
from tests.support.tables import ROOT, csv_columns, fit, table_of, table_of_matrix

LINEAR, TREE = {"algorithm": "linear_regression"}, {"algorithm": "regression_tree"}
MONDAY = 19_723
# With no time, or with all the time there is, the machine's speed changes nothing.
NO_TIME, NO_LIMIT = 1e-6, 86_400


def auto(table, plan=None, run=None, **params):
    learner = catalog.parse({"algorithm": "auto", "params": {"time_limit": NO_LIMIT} | params})
    return train_and_evaluate(learner, table, plan or Plan("cross_validation", 4), run or Run())


def dated(values):
    table = table_of(values, "y", "regression")
    features = [Column("day", "date") if c.name == "day" else c for c in table.schema.features]
    return replace(table, schema=replace(table.schema, features=tuple(features)))


def curved(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4))
    return table_of_matrix(x, x[:, 0] * x[:, 1] + x[:, 2] + rng.normal(0, 0.5, rows) > 0)


@pytest.mark.parametrize("limit", [NO_TIME, pytest.param(NO_LIMIT, marks=pytest.mark.slow)])
def test_the_score_is_of_what_ships_and_chosen_trains_it_again(limit):
    table, fresh = curved(1000), curved(5000, seed=1)
    trained = auto(table, time_limit=limit)
    answers = trained.model.predict(fresh)
    true_loss = -np.log(answers.figures(fresh.y)).mean()
    # Three standard errors of the report, and what a quarter more rows can gain.
    assert trained.report["metrics"]["log_loss"] == approx(true_loss, abs=0.08)
    again = catalog.parse(trained.chosen.spec()).fit(table, Run())
    assert_array_equal(again.predict(fresh).probabilities, answers.probabilities)


def test_a_holdout_takes_no_part_in_the_choosing():
    """Other labels in the held-out rows change the score, and not the choice."""
    table, plan = replace(curved(40), order=np.arange(40)), Plan("holdout", test_fraction=0.25)
    flipped = replace(table, target=np.where(table.order < 30, table.y, 1 - table.y))
    first, second = (auto(each, plan) for each in (table, flipped))
    assert first.chosen.spec() == second.chosen.spec()
    assert first.report["metrics"]["accuracy"] + second.report["metrics"]["accuracy"] == approx(1)


def test_a_line_gets_one_readable_model_and_no_answer_below_zero():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, (200, 2))
    trained = auto(table_of_matrix(x, 5 + x @ [2, 3] + rng.normal(0, 0.5, 200), "regression"))
    assert "coefficients" in trained.model.describe()
    assert trained.chosen.spec()["params"]["learner"]["algorithm"] == "linear_regression"
    far_below = table_of_matrix([[-50, -50]])
    [shown] = trained.model.explain(far_below)
    assert trained.model.predict(far_below).values.tolist() == [0]
    assert shown["base"] + sum(c["contribution"] for c in shown["contributions"]) == approx(
        0, abs=1e-9
    )


def shops(days):
    rng, day, shop = np.random.default_rng(0), np.repeat(np.arange(days), 2), np.tile([0, 1], days)
    y = 100 + 0.5 * day + 30 * (day % 7 > 4) + 50 * shop + rng.normal(0, 2, len(day))
    return dated({"day": (MONDAY + day).tolist(), "shop": ["ab"[s] for s in shop], "y": y.tolist()})


def test_a_series_is_forecast_past_its_end_and_beats_last_week():
    whole = shops(240)
    past, future = whole.take(slice(420)), whole.take(slice(420, None))
    trained = auto(replace(past, order=past["day"]), Plan("forward", 5, series=find_series(past)))
    assert np.sqrt(np.mean((trained.model.predict(future).values - future.y) ** 2)) < 4
    report = trained.report
    assert report["baseline"]["repeats"] == "the same weekday before"
    assert report["metrics"]["rmse"] < report["baseline"]["rmse"] / 2
    assert "time_series" in {each["code"] for each in report["warnings"]}


def test_an_ensemble_is_its_members_weighted_mean_and_drops_a_useless_one():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 3))
    y = 2 * x[:, 0] + 3 * (np.abs(x[:, 1]) > 1) + rng.normal(0, 0.3, 600)
    table = table_of_matrix(x, y, "regression")
    alone = [fit(each["algorithm"], table).predict(table).values for each in (LINEAR, TREE)]
    given = fit("ensemble", table, members=[LINEAR, TREE], weights=[3, 1])
    assert_allclose(given.predict(table).values, 0.75 * alone[0] + 0.25 * alone[1])
    useless = {"algorithm": "linear_regression", "params": {"l2": 1e9}}
    fit("ensemble", table, run := Run(), members=[LINEAR, TREE, useless])
    assert [step["weight"] > 0 for step in run.traced] == [True, True, False]


def test_a_log_scale_and_a_trend_recover_steady_growth():
    day = np.arange(100.0)
    y = 50 * np.exp(0.02 * day)
    table = dated({"day": (MONDAY + day).tolist(), "y": y.tolist()})
    model = fit("transformed_target", table.take(slice(80)), learner=TREE, scale="log", trend="day")
    assert_allclose(model.predict(table).values, y, rtol=1e-6)
    [shown] = model.explain(table.take(slice(99, None)))
    assert shown["base"] + shown["contributions"][0]["parts"]["trend"] == approx(y[-1])


def test_boosting_heeds_the_clock_though_the_earliest_rows_are_of_one_class():
    table = replace(curved(300), order=np.arange(300))
    table = replace(table, target=np.where(table.order < 100, 0, table.y).astype(np.int32))
    folds, boosting = splits.k_fold(table, 2, Run().rng), {"algorithm": "gradient_boosting"}
    settled, answers = catalog.parse(boosting).validated(table, folds, stop_by=0, run=Run())
    assert settled.rounds == 1
    assert_allclose(answers.probabilities, settled.held_out(table, folds, Run()).probabilities)


def test_auto_is_refused_where_each_fold_would_choose_afresh():
    table, inner = shops(30), {"algorithm": "auto"}
    for outer, params in {
        "ensemble": {"members": [inner]},
        "transformed_target": {"learner": inner},
    }.items():
        with pytest.raises(Refusal, match="Train it first"):
            fit(outer, table, **params)


def test_a_refund_among_the_held_out_rows_rules_a_log_scale_out():
    x = np.random.default_rng(0).normal(size=(60, 2))
    y = np.append(np.exp(2 * x[:-1, 0]), -5)
    table = replace(table_of_matrix(x, y, "regression"), order=np.arange(60))
    recipe = str(auto(table, Plan("holdout")).chosen.spec())
    assert (
        "'log'" not in recipe and "poisson" not in recipe and "'non_negative': True" not in recipe
    )


def test_with_no_time_it_ships_its_baseline():
    rng = np.random.default_rng(0)
    centres, y = 2 * rng.normal(size=(40, 20)), np.arange(400) % 40
    table = table_of_matrix(centres[y] + rng.normal(size=(400, 20)), y)
    trained = auto(table, run=(run := Run()), time_limit=NO_TIME)
    baseline = fit("naive_bayes", table)
    assert_array_equal(trained.model.predict(table).values, baseline.predict(table).values)
    assert [each["code"] for each in run.warnings] == ["time_limit_reached"]


def test_with_no_time_a_wide_table_keeps_the_columns_that_matter():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 800))
    trained = auto(table_of_matrix(x, x[:, 700] - x[:, 5] > 0), time_limit=NO_TIME)
    kept = {column.name for column in trained.model.schema.features}
    assert {"x5", "x700"} < kept and len(kept) <= 50
    assert trained.report["metrics"]["accuracy"] > 0.7


@pytest.mark.parametrize("algorithm", ["naive_bayes", "gradient_boosting"])
def test_columns_are_screened_without_the_rows_that_score_them(algorithm):
    """Screened on all rows, the best 20 of 1,000 columns of noise would get about 80% right."""
    rng = np.random.default_rng(0)
    table = table_of_matrix(rng.normal(size=(120, 1000)), np.arange(120) % 2)
    params = {"learner": {"algorithm": algorithm}, "columns": 20}
    learner = catalog.parse({"algorithm": "subsample", "params": params})
    _, answers = learner.validated(table, splits.k_fold(table, 4, rng), np.inf, Run())
    assert np.mean(answers.values == table.y) < 0.5 + 3 * 0.5 / 120**0.5


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_screening_prefers_a_weak_signal_to_many_levels_of_noise(task):
    rng = np.random.default_rng(0)
    x, colour = rng.normal(size=600), rng.choice(["red", "blue"], 600)
    y = 0.4 * x + 0.8 * (colour == "red") + rng.normal(size=600)
    values = {
        "many": [f"level {level}" for level in rng.integers(200, size=600)],
        "constant": [0.1] * 600,
        "noise": rng.normal(size=600).tolist(),
        "x": [None, *x[1:].tolist()],
        "colour": colour.tolist(),
        "y": (y if task == "regression" else y > 0).tolist(),
    }
    model = fit("subsample", table_of(values, "y", task), learner={"algorithm": "knn"}, columns=2)
    assert [column.name for column in model.schema.features] == ["x", "colour"]


def test_boosting_s_rounds_are_not_chosen_by_the_rows_that_score_them():
    """With one split, other labels in its second half must not change that half's answers."""
    table, later = curved(400), np.arange(400) >= 350
    flipped = replace(table, target=np.where(later, 1 - table.y, table.y))
    split = [splits.Split(np.arange(300), np.arange(300, 400))]
    boosting = catalog.parse({"algorithm": "gradient_boosting", "params": {"rounds": 20}})
    (first, answers), (second, flipped_answers) = (
        boosting.validated(each, split, np.inf, Run()) for each in (table, flipped)
    )
    assert first.rounds > second.rounds
    assert_array_equal(answers.probabilities[50:], flipped_answers.probabilities[50:])


def test_weights_reach_every_candidate():
    """Each row is there twice, with opposite targets, and only the weights tell them apart."""
    x = np.tile(np.linspace(-1, 1, 40), 2)[:, None]
    signs = np.repeat([1, -1], 40)
    table = table_of_matrix(x, signs * x[:, 0], "regression", weights=np.where(signs > 0, 9, 1))
    model = auto(replace(table, groups=np.arange(80) % 40)).model
    assert model.predict(table_of_matrix([[0.5]])).values[0] == approx(0.8 * 0.5, abs=0.06)


def test_answers_are_proportional_to_the_exposure_and_chosen_takes_it_too():
    rng = np.random.default_rng(0)
    x, years = rng.normal(size=300), rng.uniform(0.2, 5, 300)
    table = table_of_matrix(np.c_[x, years], rng.poisson(years * np.exp(x / 2)), "regression")
    table = replace(table, schema=replace(table.schema, exposure="x1"))
    trained = auto(table)
    one, three = trained.model.predict(Table.of(table.schema, {"x0": [0, 0], "x1": [1, 3]})).values
    assert one == approx(1, abs=0.2) and three == approx(3 * one)
    assert catalog.parse(trained.chosen.spec()).takes_exposure()


@pytest.mark.parametrize("params", [{"non_negative": True}, {"scale": "log"}])
def test_a_transformed_target_keeps_its_learner_s_warnings(params):
    """`auto` wraps its choice so whenever no target is below zero."""
    messages = csv_columns(ROOT / "examples" / "messages.csv")["message"]
    values = {"message": messages, "length": [*map(len, messages)]}
    table = table_of(values, "length", "regression", texts=["message"])
    model = fit("transformed_target", table, learner={"algorithm": "text_linear"}, **params)
    asked = Table.of(model.schema, {"message": ["my parcel is late", "xq zzkw vvjq"]})
    warnings = model.predict(asked).warnings
    assert [(each["code"], each["row_indices"]) for each in warnings] == [("unfamiliar_text", [1])]


@pytest.mark.parametrize(
    ("algorithm", "members"), [("ensemble", "members"), ("bayes_optimal", "hypotheses")]
)
def test_a_vote_keeps_its_members_warnings(algorithm, members):
    columns = csv_columns(ROOT / "examples" / "messages.csv")
    table = table_of(
        {name: columns[name] for name in ("message", "team")}, "team", texts=["message"]
    )
    member = {"algorithm": "text_linear", "params": {"l2": 1, "temperature": 1}}
    model = fit(algorithm, table, **{members: [member, member]})
    asked = Table.of(model.schema, {"message": ["my parcel is late", "xq zzkw vvjq"]})
    warnings = model.predict(asked).warnings
    assert [(each["code"], each["row_indices"]) for each in warnings] == [("unfamiliar_text", [1])]
