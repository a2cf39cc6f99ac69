"""Rows with no target, dates that follow no step, and a model of only some of its series."""

import numpy as np
import pandas as pd
import pytest

from plainfit_models.core.errors import Refusal
from plainfit_models.core.run import Run
from plainfit_models.forecasting.calendar_regression import CalendarRegression
from plainfit_models.forecasting.harmonic_regression import HarmonicRegression
from plainfit_models.forecasting.options import Options, find_panel
from plainfit_models.forecasting.outlook import Question, outlook
from plainfit_models.forecasting.theta import Theta
from plainfit_models.forecasting.training import train
from tests.support.forecasting import month, monthly, series_table


def test_blank_rows_do_not_make_a_partial_month_whole():
    time = [*pd.date_range("2023-01-01", "2023-04-10").to_numpy(), "2023-05-01", "2023-06-01"]
    table = series_table([1.0] * 100 + [None] * 2, time=time)
    panel = find_panel(table, Options(combine="sum", step="month"), [])
    assert panel.values.tolist() == [31, 28, 31]


def test_blank_rows_are_no_repeats_and_give_way_to_the_row_with_a_target():
    indices = [*range(8, 14), *range(8, 14), *range(12)] * 2
    table = series_table(
        ([None] * 12 + [*range(1, 13)]) * 2,
        time=map(month, indices),
        shop=["north"] * 24 + ["south"] * 24,
        price=([9.0] * 12 + [4.0] * 12) * 2,
    )
    panel = find_panel(table, Options(known=("price",)), warnings := [])
    assert panel.values.tolist() == [*range(1, 13)] * 2
    assert set(panel.known["price"]) == {4} and not warnings


@pytest.mark.parametrize("frequency", ["SMS", "SME"])
def test_twice_monthly_dates_are_refused_unless_they_are_taken_by_month(frequency):
    table = series_table(np.ones(48), time=pd.date_range("2021", periods=48, freq=frequency))
    with pytest.raises(Refusal, match='"step": "month"'):
        find_panel(table, Options(), [])
    assert find_panel(table, Options(step="month", combine="sum"), []).values.tolist() == [2] * 24


@pytest.mark.parametrize("step", [10, 14, 15])
def test_evenly_spaced_dates_are_not_taken_for_days_of_the_month(step):
    time = pd.date_range("2021-04-01", periods=9, freq=f"{step}D")
    panel = find_panel(series_table(np.ones(9), time=time), Options(), [])
    assert panel.layout.calendar.step_days == step


@pytest.mark.parametrize("method", [Theta(), HarmonicRegression(), CalendarRegression()])
def test_leaving_rare_series_out_changes_no_other_forecast(method):
    rng = np.random.default_rng(0)
    table = monthly([5.0, 6.0], rng.normal(50, 3, 30), rng.normal(900, 9, 30))
    model = train(table, Options(horizon=3), Run(), method).model
    common = model.without_rare_series
    assert common.panel.keys == [("s1",), ("s2",)]
    for question in (Question(), Question(horizon=5)):
        assert outlook(common, question).bounds == pytest.approx(outlook(model, question).bounds)
