from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from plainfit_models.core.splits import Split
from plainfit_models.evaluation.series import find_series, seasonal_naive
from plainfit_models.evaluation.time_columns import days, find_times
from tests.support.shapes import as_table, dates


def with_target(**columns):
    frame = pd.DataFrame(columns)
    return as_table(frame.assign(y=np.random.default_rng(1).normal(size=len(frame))))


@pytest.mark.parametrize(
    ("moments", "is_series"),
    [
        (pd.bdate_range("2024-01-01", periods=50), True),
        (pd.date_range("2020-01-31", periods=48, freq="ME"), True),
        (pd.date_range("2024-01-01", periods=100, freq="h"), True),
        (dates("2024-01-01", np.random.default_rng(0).permutation(1000)[:100]), False),
        (dates("2024-01-01", np.random.default_rng(0).integers(50, size=400)), False),
    ],
    ids=["working days", "month ends", "hours", "scattered", "several a day"],
)
def test_what_is_a_series(moments, is_series):
    assert (find_series(with_target(day=moments)) is not None) == is_series


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Year": 2023, "Month": "Sept."}, date(2023, 9, 1)),
        ({"yr": 2024, "Quarter": "Q3"}, date(2024, 7, 1)),
        ({"year": 2021, "week_of_year": 1}, date.fromisocalendar(2021, 1, 1)),
        ({"year": 2020, "week": "W53"}, date.fromisocalendar(2020, 53, 1)),
        ({"year": 1969, "month": 2, "day": 28}, date(1969, 2, 28)),
        ({"Year_Built": 1950, "Mo_Sold": 5, "Year_Sold": 2010}, date(2010, 5, 1)),
    ],
)
def test_a_time_in_several_columns_is_its_period_s_first_day(columns, expected):
    table = with_target(**{name: [value] for name, value in columns.items()})
    assert days(table, find_times(table)[0]).tolist() == [(expected - date(1970, 1, 1)).days]


def test_the_seasonal_baseline_repeats_each_shop_s_last_week():
    table = with_target(day=dates("2024-01-01", np.arange(84) // 2), shop=["a", "b"] * 42)
    split = Split(np.arange(56), np.arange(56, 84))
    forecasts = seasonal_naive(find_series(table), replace(table, order=table["day"]), [split])
    assert_array_equal(forecasts[56:], np.tile(table.y[42:56], 2))
