"""What every forecast promises: no look ahead, true ranges, and no loss to the baseline."""

import io
from dataclasses import replace

import holidays
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from plainfit_models import catalog
from plainfit_models.artifact import Artifact
from plainfit_models.core.errors import Refusal
from plainfit_models.core.run import Run
from plainfit_models.export import model_file
from plainfit_models.forecasting.backtest import Fold
from plainfit_models.forecasting.harmonic_regression import HarmonicRegression
from plainfit_models.forecasting.lags import lags_of
from plainfit_models.forecasting.options import Options, find_panel
from plainfit_models.forecasting.outlook import Question, outlook
from plainfit_models.forecasting.seasonal_naive import SeasonalNaive
from plainfit_models.forecasting.theta import Theta
from plainfit_models.forecasting.training import candidates, train
from tests.support.forecasting import monthly, series_table

METHODS = [name for name, learner in catalog.LEARNERS.items() if learner.tasks == ("forecast",)]
T = np.arange(60)


def seasonal(count, seed=0):
    rng = np.random.default_rng(seed)
    shape = 1 + 0.3 * np.sin(T * np.pi / 6) + T / 100
    return rng.lognormal(4, 1, (count, 1)) * (shape + rng.normal(0, 0.05, (count, 60)))


def blended(table, **options):
    return train(table, Options(**options), Run(), origins=2)


def changed_after(origin, seed):
    """Two panels that differ only after a period, in values, gaps, signs and a known column."""
    rng = np.random.default_rng(seed)
    y, price = seasonal(3, seed), rng.random((3, 60))
    y[:, 5:][rng.random((3, 55)) < 0.1] = np.nan
    y[:, origin] = 50
    other_y, other_price = y.copy(), price.copy()
    other_y[:, origin + 1 :] = rng.normal(0, 1000, (3, 59 - origin))
    other_price[:, origin + 7 :] += 1
    options = Options(horizon=6, known=("price",), absent="unknown")
    tables = monthly(*y, price=price.ravel()), monthly(*other_y, price=other_price.ravel())
    return [find_panel(table, options, []) for table in tables]


@given(st.integers(0, 50), st.integers(0, 1000))
def test_changing_the_future_changes_no_lag(origin, seed):
    found = []
    for panel in changed_after(origin, seed):
        query = panel.everything().take(np.arange(origin + 1, origin + 7) + panel.offsets[1])
        found.append(lags_of(panel, query, np.full(6, panel.starts[0] + origin)))
    assert_array_equal(found[0][:2], found[1][:2])
    assert_array_equal(*(list(each.features.values()) for each in found))


@settings(max_examples=3)
@given(st.integers(10, 50), st.integers(0, 1000))
def test_changing_the_future_changes_no_forecast(origin, seed):
    panels = changed_after(origin, seed)
    first, second = (Fold.at(panel, panel.starts[0] + origin) for panel in panels)
    second = second._replace(query=first.query)
    for method in candidates(panels[0], 1, 3).values():
        assert_array_equal(first.forecasts(method, Run()), second.forecasts(method, Run()))


def test_a_column_that_is_not_known_is_never_read():
    y = seasonal(3)
    plain, with_copy = (blended(monthly(*y, **more)) for more in ({}, {"revenue": y.ravel()}))
    assert plain.report["metrics"] == with_copy.report["metrics"]
    assert "revenue" not in [column.name for column in with_copy.model.schema.features]


def test_forecasts_that_were_worked_out_in_advance_are_those_that_the_members_give():
    model = blended(monthly(*seasonal(3), seasonal(1, seed=1)[0, :57])).model
    plain = replace(model, upcoming=None)
    assert model.upcoming.shape == (4, 12)
    for question in (Question(), Question(horizon=13), Question(wanted=[{"name": "s3"}])):
        assert_allclose(outlook(model, question).forecasts, outlook(plain, question).forecasts)


def test_the_report_s_baseline_is_the_seasonal_naive_by_hand():
    y = seasonal(5)
    report = train(monthly(*y), Options(horizon=6), Run(), Theta(), origins=2).report
    errors = np.abs(y[:, 48:] - y[:, 36:48]).mean(axis=1)
    units = np.abs(y[:, 12:] - y[:, :-12]).mean(axis=1)
    assert report["origins"] == ["2023-12-01", "2024-06-01"] and report["row_count"] == 60
    assert report["baseline"]["mase"] == pytest.approx(np.mean(errors / units))
    assert report["baseline"]["mae"] == pytest.approx(errors.mean())


def test_ranges_hold_their_share_in_small_and_large_series_and_widen_as_a_walk_does():
    rng = np.random.default_rng(0)
    sizes = np.repeat([1, 1000], 200)[:, None]
    y = sizes * (100 + rng.normal(size=(400, 69)).cumsum(axis=1))
    model = train(monthly(*y[:, :60]), Options(horizon=9), Run(), SeasonalNaive(season=1)).model
    found, order = outlook(model, Question()), [int(key[1:]) for (key,) in model.panel.keys]
    low, high = found.bounds.T.reshape(2, 400, 9)[:, np.argsort(order)]
    is_held = (low <= y[:, 60:]) & (y[:, 60:] <= high)
    for part in (is_held[:200], is_held[200:], is_held[:, :2], is_held[:, -2:]):
        assert part.mean() == pytest.approx(0.8, abs=0.05)
    assert_allclose((high - low)[:, 8] / (high - low)[:, 0], 3, rtol=0.15)


def test_sparse_demand_keeps_its_mean_and_no_range_goes_below_zero():
    y = np.random.default_rng(0).poisson(0.3, (30, 60))
    found = outlook(blended(monthly(*y)).model, Question())
    assert found.forecasts.mean() == pytest.approx(0.3, rel=0.2) and found.bounds.min() == 0


def test_a_series_that_goes_below_zero_is_forecast_below_zero():
    found = outlook(blended(monthly(10 * np.sin(T * np.pi / 6) + T / 100)).model, Question())
    assert_allclose(found.forecasts, 10 * np.sin(T[:12] * np.pi / 6) + 0.66, atol=0.5)


def test_auto_ships_the_baseline_where_nothing_beats_it():
    season = np.random.default_rng(0).normal(100, 30, 12)
    model = blended(monthly(np.tile(season, 5))).model
    assert list(model.members) == ["seasonal_naive"]
    assert_allclose(outlook(model, Question()).forecasts, season)


@pytest.mark.parametrize("link", [np.positive, np.exp])
def test_a_regression_finds_a_series_trend_waves_week_and_known_column(link):
    time = np.arange("2021-01-01", "2024-01-01", dtype="datetime64[D]")
    t, price = np.arange(len(time)), np.random.default_rng(0).random(len(time))
    y = link(3 + t / 2000 + np.sin(t * 2 * np.pi / 365.25) / 3 + (t % 7 == 2) / 2 - price)
    table = series_table(y, time=time, price=price)
    options = Options(known=("price",))
    model = train(table.take(t < 900), options, Run(), HarmonicRegression(), origins=1).model
    assert_allclose(model.predict(table.take(t >= 900)).values, y[900:], rtol=1e-3)


def test_a_method_that_does_not_fit_in_the_time_is_left_out():
    run = Run()
    model = train(monthly(*seasonal(3)), Options(), run, time_limit=1e-9).model
    assert list(model.errors) == ["seasonal_naive", "theta"]
    assert {warning["code"] for warning in run.warnings} == {"time_limit_reached"}


@pytest.mark.slow
def test_a_country_s_holidays_are_foreseen_though_they_move():
    time = np.arange("2020-01-01", "2024-04-05", dtype="datetime64[D]")
    closed = holidays.country_holidays("DE")
    y = np.array([20 if day in closed else 100 for day in time.tolist()], dtype=float)
    noise = np.random.default_rng(0).normal(0, 2, len(y))
    table = series_table((y + noise)[:-14], time=time[:-14])
    model = train(table, Options(horizon=14, country="DE"), Run(), time_limit=20, origins=7).model
    assert y[-14:].tolist().count(20) == 2  # Good Friday and Easter Monday.
    assert_allclose(outlook(model, Question()).forecasts, y[-14:], atol=15)


@pytest.mark.parametrize(
    "series",
    [[[1, 2, 3]], [[7] * 30], [[0] * 30], [[1e90, -1e90] * 9], [[0] * 29 + [1]], [T, [5], [0, 0]]],
)
def test_short_flat_and_huge_series_get_finite_forecasts(series):
    model = blended(monthly(*series, price=np.arange(sum(map(len, series))) % 3), known=("price",))
    found = outlook(model.model, Question(wanted=[{}], horizon=30))
    assert np.isfinite(found.bounds).all()
    assert ((found.bounds[:, 0] <= found.forecasts) & (found.forecasts <= found.bounds[:, 1])).all()


def test_two_periods_are_too_few():
    with pytest.raises(Refusal, match="3 periods or more"):
        blended(monthly([1, 2]))


@pytest.mark.parametrize("name", METHODS)
def test_each_method_scales_with_its_series_and_survives_a_file(name):
    method = catalog.parse({"algorithm": name})
    table = monthly(*seasonal(2), region=["east"] * 60 + ["west"] * 60)
    model, scaled = (
        train(each, Options(horizon=3), Run(), method, origins=1).model
        for each in (table, replace(table, target=table.y * 1024))
    )
    expected = outlook(model, Question())
    assert_allclose(outlook(scaled, Question()).bounds, 1024 * expected.bounds, rtol=1e-6)
    sample = replace(expected.table, target=expected.forecasts)
    model_file.write(file := io.BytesIO(), Artifact(model, [], sample), {})
    again, manifest = model_file.read(file)
    assert_array_equal(outlook(again.model, Question()).bounds, expected.bounds)
    assert manifest["holds_training_rows"]


def test_a_file_whose_offsets_pass_its_values_is_refused():
    model = train(monthly(*seasonal(2)), Options(), Run(), Theta()).model
    sample = outlook(model, Question()).table
    broken = replace(model, panel=replace(model.panel, offsets=np.array([0, 60, 10**6])))
    model_file.write(file := io.BytesIO(), Artifact(broken, [], sample), {})
    with pytest.raises(Refusal, match="offsets"):
        model_file.read(file)
