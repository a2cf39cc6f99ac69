"""Scores and intervals for rows that come after training, on trends whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from plainfit_models.algorithms.linear_regression import LinearRegression
from plainfit_models.algorithms.random_forest import RandomForest
from plainfit_models.core.error_growth import ErrorGrowth, Leads
from plainfit_models.core.run import Run
from plainfit_models.evaluation.plan import Plan
from plainfit_models.evaluation.report import train_and_evaluate
from tests.support import shapes
from tests.support.tables import table_of

FOREST, LEADS = RandomForest(trees=20), Leads("day", 0.0, np.linspace(0, 50, 2000))


def in_order(frame):
    table = shapes.as_table(frame)
    return replace(table, order=table["ordered"])


def trained(learner, frame):
    plan = Plan("forward", folds=2, test_fraction=0.25, time=("ordered",))
    return train_and_evaluate(learner, in_order(frame), plan, Run())


def rmse(model, table):
    return np.sqrt(np.mean((model.predict(table).values - table.y) ** 2))


def share_held(model, table):
    low, high = model.ranges(table, model.predict(table).values, 0.9).T
    return np.mean((low <= table.y) & (table.y <= high))


def test_a_forest_on_a_trend_is_as_good_on_the_next_period_as_it_reports():
    found = []
    for seed in range(4):
        old, new = shapes.orders(np.random.default_rng(seed))
        model, _, report, _ = trained(FOREST, old)
        new = in_order(new)
        found.append((rmse(model, new) / report["metrics"]["rmse"], share_held(model, new)))
    assert np.mean(found, axis=0) == pytest.approx([1, 0.9], rel=0.1)


def test_a_forest_of_later_rows_still_learns_a_yearly_cycle():
    rng, days = np.random.default_rng(0), np.arange(730)
    y = 10 * np.sin(2 * np.pi * days / 365) + rng.normal(size=730)
    rows = shapes.measurements(rng, 730, 1).assign(ordered=shapes.dates("2023-01-01", days), y=y)
    # With no part of the year, its best answer would be the mean, which is off by 10 / √2.
    assert rmse(FOREST.fit(in_order(rows[:450]), Run()), in_order(rows[450:])) < 5


def test_rows_far_ahead_get_wider_intervals_and_a_warning_only_where_errors_grow():
    old, far = shapes.orders(np.random.default_rng(0))
    old = old[old.ordered < "2023-11-20"]
    old, near = shapes.cut(old, old.ordered < "2023-11-01")
    forest, far = trained(FOREST, old).model, in_order(far)
    assert share_held(forest, far) >= 0.85
    [warning] = forest.input_warnings(far, [])
    assert (warning["code"], warning["count"]) == ("beyond_horizon", len(far))
    assert not forest.input_warnings(in_order(near), [])
    assert trained(LinearRegression(), old).model.intervals.growth is None


def test_the_rate_of_growth_is_recovered_and_steady_errors_have_none():
    rng = np.random.default_rng(0)
    noise = np.abs(rng.laplace(size=(200, len(LEADS.values))))
    assert not any(ErrorGrowth.fit(LEADS, errors) for errors in noise)
    growth = ErrorGrowth.fit(LEADS, noise[0] * (1 + 3 * LEADS.values / 50))
    assert (growth.reach, growth.rate) == (50, pytest.approx(3, rel=0.25))


def test_growth_never_narrows_the_intervals_of_nearer_rows():
    growth = ErrorGrowth("day", last=100, reach=40, rate=6)
    table = table_of({"day": [0, 100, 120, 140, 180, None], "y": [0.5] * 6}, "y", "regression")
    assert growth.of(table).tolist() == [4, 4, 4, 7, 13, 7]
