"""The methods that fit each series alone, against statsmodels and the textbook."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from statsmodels.tsa.forecasting.theta import ThetaModel
from statsmodels.tsa.holtwinters import ExponentialSmoothing as HoltWinters
from statsmodels.tsa.seasonal import seasonal_decompose

from plainfit_models.core.run import Run
from plainfit_models.forecasting.exponential_smoothing import ExponentialSmoothing
from plainfit_models.forecasting.intermittent import Intermittent
from plainfit_models.forecasting.options import Options, find_panel
from plainfit_models.forecasting.panel import Query
from plainfit_models.forecasting.panel_kernels import seasonal_indices
from plainfit_models.forecasting.seasonal_naive import SeasonalNaive
from plainfit_models.forecasting.theta import Theta
from tests.support.forecasting import monthly, series_table

STEPS = np.arange(1, 12)
T = np.arange(96)
WALK = 100 + np.random.default_rng(0).normal(0.5, 2, 96).cumsum()
SEASONAL = WALK * (1 + 0.2 * np.sin(T * np.pi / 6)) + np.random.default_rng(1).normal(0, 2, 96)


def learned(method, table, run=None):
    panel = find_panel(table, Options(absent="unknown"), [])
    return method.learn(panel, run or Run()), panel


def forecasts(method, *series, steps=STEPS):
    """Of the first series."""
    member, panel = learned(method, monthly(*series))
    return member.predict(panel, Query(np.zeros(len(steps), int), panel.ends[0] + steps, {}))


@pytest.mark.parametrize("trend", ["none", "additive", "damped"])
@pytest.mark.parametrize("seasonal", ["none", "additive", "multiplicative"])
def test_smoothing_with_given_parameters_is_statsmodels_holt_winters(trend, seasonal):
    form = {"error": "additive", "trend": trend, "seasonal": seasonal}
    numbers = {"alpha": 0.4, "beta": 0.08, "gamma": 0.2, "phi": 0.9}
    ours = ExponentialSmoothing(**form, **numbers, initial_level=100, initial_slope=0.5)
    shape, rates = {"initial_level": 100}, {"smoothing_level": 0.4}
    if trend != "none":
        shape |= {"trend": "add", "damped_trend": trend == "damped", "initial_trend": 0.5}
        rates |= {"smoothing_trend": 0.08 / 0.4}
    if trend == "damped":
        rates["damping_trend"] = 0.9
    if seasonal != "none":
        start = seasonal_decompose(SEASONAL, seasonal, period=12).seasonal[:12]
        shape |= {"seasonal": seasonal, "seasonal_periods": 12, "initial_seasonal": start}
        rates["smoothing_seasonal"] = 0.2
    theirs = HoltWinters(SEASONAL, initialization_method="known", **shape)
    assert_allclose(forecasts(ours, SEASONAL), theirs.fit(**rates, optimized=False).forecast(11))


@pytest.mark.parametrize("error", ["additive", "multiplicative"])
def test_smoothing_finds_the_likeliest_parameters_as_statsmodels_does(error):
    y = WALK + np.random.default_rng(2).normal(0, 4, 96)
    theirs = ETSModel(pd.Series(y), error=error[:3]).fit(disp=False)
    member, _ = learned(
        ExponentialSmoothing(error=error, trend="none", seasonal="none"), monthly(y)
    )
    assert member.estimates["alpha"][0] == pytest.approx(theirs.smoothing_level, abs=0.03)
    assert member.level[0] == pytest.approx(theirs.forecast(1).item(), rel=2e-3)


def test_smoothing_chooses_the_form_that_made_each_series():
    noise = np.random.default_rng(3).normal(0, 1, (3, 96))
    wave = np.sin(T * np.pi / 6)
    series = noise[0], 5 * T + noise[1], (100 + 5 * T) * (1 + 0.3 * wave) * (1 + 0.01 * noise[2])
    member, _ = learned(ExponentialSmoothing(), monthly(*series))
    assert list(member.estimates["form"]) == ["ETS(A,N,N)", "ETS(A,A,N)", "ETS(M,A,M)"]


def test_the_slope_of_a_few_hours_is_not_carried_on_for_a_week():
    hours = np.arange("2024-01-01", "2024-01-21", dtype="datetime64[h]")
    y = 100 + np.random.default_rng(0).normal(0, 0.02, len(hours)).cumsum().cumsum()
    member, _ = learned(ExponentialSmoothing(), series_table(y, time=hours))
    assert member.damping[0] <= 0.98


@pytest.mark.parametrize("y", [WALK + np.random.default_rng(2).normal(0, 4, 96), SEASONAL])
def test_theta_is_statsmodels_theta(y):
    theirs = ThetaModel(pd.Series(y), period=12, deseasonalize=y is SEASONAL, use_test=False).fit()
    ours = forecasts(Theta(alpha=theirs.params["alpha"]), y)
    assert_allclose(ours, theirs.forecast(11), rtol=1e-6)


def test_a_shrunk_season_keeps_a_true_pattern_and_loses_most_of_one_that_is_noise():
    noise = 100 + np.random.default_rng(0).normal(0, 5, (50, 96))
    noisy, true = monthly(*noise).y, SEASONAL
    for y, offsets, kept in ((noisy, np.arange(51) * 96, 0.15), (true, np.array([0, 96]), 1)):
        plain, shrunk = (seasonal_indices(y, offsets, 12, False, each) for each in (False, True))
        assert np.abs(shrunk).sum() / np.abs(plain).sum() == pytest.approx(kept, abs=0.1)


def test_a_shrunk_season_is_found_in_a_series_too_short_for_the_test():
    y = 100 + T + 20 * np.sin(T * np.pi / 6)
    assert np.corrcoef(forecasts(Theta(shrink_season=True), y[:26]), y[26:37])[0, 1] > 0.95


def test_intermittent_demand_by_hand():
    # The chance starts at 1/2 and goes 1/4, 5/8, 5/16, 21/32. The size starts at 4: 5, then 3.5.
    found = forecasts(Intermittent(alpha=0.5, beta=0.5), [0, 6, 0, 2])
    assert_allclose(found, 21 / 32 * 3.5)


def test_intermittent_demand_is_statsmodels_smoothing_of_the_chance_and_of_the_size():
    y = np.random.default_rng(0).poisson(0.4, 96).astype(float)
    chance, size = (
        HoltWinters(part, initialization_method="known", initial_level=part.mean())
        .fit(smoothing_level=rate, optimized=False)
        .forecast(11)
        for part, rate in (((y > 0) * 1.0, 0.1), (y[y > 0], 0.2))
    )
    assert_allclose(forecasts(Intermittent(alpha=0.2, beta=0.1), y), chance * size)


def test_the_seasonal_naive_repeats_the_last_season_and_looks_further_back_past_a_gap():
    y = np.where(T == 86, np.nan, SEASONAL)
    expected = np.tile(np.where(T == 86, SEASONAL[74], SEASONAL)[84:], 2)
    assert_allclose(forecasts(SeasonalNaive(), y, steps=np.arange(1, 25)), expected)


@pytest.mark.parametrize(
    "method", [SeasonalNaive(), ExponentialSmoothing(), Theta(), Intermittent()]
)
def test_a_series_is_forecast_alike_among_others_and_a_full_trace_has_each_period(method):
    assert_allclose(forecasts(method, SEASONAL, [3.0], -WALK[:5]), forecasts(method, SEASONAL))
    learned(method, monthly(SEASONAL), run := Run(full_trace=True))
    assert [step["y"] for step in run.traced] == SEASONAL.tolist()
