"""`auto` ships what it scored, and the learners that its recipes are written in."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx

from plainfit_models import catalog
from plainfit_models.core import splits
from plainfit_models.core.errors import Refusal
from plainfit_models.core.learner import Refit
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column
from plainfit_models.evaluation.plan import Plan
from plainfit_models.evaluation.report import train_and_evaluate
from plainfit_models.evaluation.series import find_series, seasonal_naive
from plainfit_models.meta.race import Race
from tests.support.tables import fit, table_of, table_of_matrix

LINEAR, TREE = {"algorithm": "linear_regression"}, {"algorithm": "regression_tree"}
MONDAY = 19_723


def auto(table, plan=None, run=None, **params):
    learner = catalog.parse({"algorithm": "auto", "params": {"time_limit": 3} | params})
    return train_and_evaluate(learner, table, plan or Plan("cross_validation", 4), run or Run())


def dated(values):
    table = table_of(values, "y", "regression")
    features = [Column("day", "date") if c.name == "day" else c for c in table.schema.features]
    return replace(table, schema=replace(table.schema, features=tuple(features)))


def curved(rows, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 4))
    return table_of_matrix(x, x[:, 0] * x[:, 1] + x[:, 2] + rng.normal(0, 0.5, rows) > 0)


@pytest.mark.parametrize("limit", [0.05, 2])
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
    first, second = (auto(each, plan, time_limit=600) for each in (table, flipped))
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
    whole, run = shops(240), Run()
    past, future = whole.take(slice(420)), whole.take(slice(420, None))
    trained = auto(replace(past, order=past["day"]), Plan("forward", 5), run)
    assert np.sqrt(np.mean((trained.model.predict(future).values - future.y) ** 2)) < 4
    report = trained.report
    assert report["baseline"]["repeats"] == "the same weekday before"
    assert report["metrics"]["rmse"] < report["baseline"]["rmse"] / 2
    assert "time_series" in {each["code"] for each in report["warnings"]}


def test_the_seasonal_baseline_repeats_each_shop_s_last_week():
    table = shops(42)
    split = splits.Split(np.arange(56), np.arange(56, 84))
    forecasts = seasonal_naive(find_series(table), table, [split])
    assert_array_equal(forecasts[56:], np.tile(table.y[42:56], 2))


@pytest.mark.parametrize(
    ("days", "is_series"),
    [
        ([day for day in range(70) if day % 7 < 5], True),
        (
            np.arange("2020-01", "2024-01", dtype="datetime64[M]")
            .astype("datetime64[D]")
            .astype(int),
            True,
        ),
        (np.arange(100) / 24, True),
        (np.random.default_rng(0).permutation(1000)[:100], False),
        (np.random.default_rng(0).integers(50, size=400), False),
    ],
    ids=["working days", "months", "hours", "scattered", "several a day"],
)
def test_what_is_a_series(days, is_series):
    noise = np.random.default_rng(1).normal(size=(2, len(days))).tolist()
    table = dated({"day": list(days), "x": noise[0], "y": noise[1]})
    assert (find_series(table) is not None) == is_series


@pytest.mark.parametrize("drifts", [True, False])
def test_shuffled_rows_that_flatter_get_a_warning(drifts):
    rng, run = np.random.default_rng(0), Run()
    day, x = rng.integers(200, size=400), rng.normal(size=400)
    y = x + drifts * 3 * np.sin(day / 15) + rng.normal(0, 0.3, 400)
    learner = catalog.parse({"algorithm": "auto"})
    table = dated({"day": (MONDAY + day).tolist(), "x": x.tolist(), "y": y.tolist()})
    race = Race(table, splits.k_fold(table, 2, run.rng), "rmse", Refit(len(table), y.min()))
    with patch("plainfit_models.meta.race.further_candidates", return_value=[]):
        race.hold(learner.time_limit, run)
    assert [each["code"] for each in run.warnings] == ["time_order"] * drifts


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
    settled, answers = catalog.parse(boosting).validated(table, folds, 0, Run())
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
