"""From rows to series: the step, the keys, gaps and repeats. pandas' calendars are the oracle."""

import numpy as np
import pandas as pd
import pytest

from plainfit_models.core.errors import Refusal
from plainfit_models.core.run import Run
from plainfit_models.forecasting.options import Options, find_panel
from plainfit_models.forecasting.outlook import Question, outlook
from plainfit_models.forecasting.seasonal_naive import SeasonalNaive
from plainfit_models.forecasting.training import train
from tests.support.forecasting import days, month, monthly, series_table

RNG = np.random.default_rng(0)


def panel_and_codes(table, **options):
    panel = find_panel(table, Options(**options), warnings := [])
    return panel, {warning["code"] for warning in warnings}


def model_of(table, **options):
    return train(table, Options(**options), Run(), SeasonalNaive()).model


@pytest.mark.parametrize(
    ("frequency", "count", "season"),
    [
        ("15min", 400, 96),
        ("h", 100, 24),
        ("bh", 200, 8),
        ("D", 40, 7),
        ("B", 40, 5),
        ("W-SUN", 40, 52),
        ("2W-FRI", 40, 26),
        ("4W-MON", 40, 13),
        ("MS", 40, 12),
        ("ME", 40, 12),
        ("QS", 40, 4),
        ("QE-NOV", 40, 4),
        ("6MS", 40, 2),
        ("YS", 40, 1),
        ("YE-JUN", 40, 1),
    ],
)
def test_the_next_periods_go_on_as_the_calendar_does_though_some_are_absent(
    frequency, count, season
):
    moments = pd.date_range("1983-01-03", periods=count + 10, freq=frequency).to_numpy()
    kept = RNG.permutation(np.setdiff1d(np.arange(count), [7, 18, 19]))
    model = model_of(series_table(100.0 + kept, time=moments[kept]))
    assert model.panel.layout.calendar.season == season
    assert np.flatnonzero(np.isnan(model.panel.values)).tolist() == [7, 18, 19]
    assert outlook(model, Question(horizon=10)).days == pytest.approx(
        days(moments[count:]), abs=1e-6
    )


def test_a_year_and_its_week_go_on_through_week_53():
    weeks = pd.date_range("2019-01-07", periods=106, freq="W-MON").isocalendar()
    table = series_table(np.arange(102.0), year=weeks.year[:102], week=weeks.week[:102])
    found = outlook(model := model_of(table), Question(horizon=4))
    assert model.panel.layout.time.shown(found.days) == [[*weeks.year[102:]], [52, 53, 1, 2]]


def test_years_alone_are_a_time():
    model = model_of(series_table(np.arange(10.0), year=range(2001, 2011)))
    assert model.next_period() == {"year": 2011}


def test_absent_periods_are_zero_only_where_zero_would_be_no_surprise():
    time = np.arange("2024-01-01", "2024-07-01", dtype="datetime64[D]")
    rare, common = RNG.poisson(0.8, len(time)), RNG.poisson(50, len(time))
    rare[[0, -1]] = 1
    sold = rare > 0
    panel, codes = panel_and_codes(series_table(rare[sold], time=time[sold]))
    assert panel.values.tolist() == rare.tolist() and codes == {"absent_periods"}
    assert (
        panel_and_codes(series_table(common[sold], time=time[sold]))[0].layout.absent == "unknown"
    )
    told = panel_and_codes(series_table(rare[sold], time=time[sold]), absent="unknown")[0]
    assert np.isnan(told.values).tolist() == (~sold).tolist()


def test_a_blank_target_is_unknown_even_where_an_absent_period_is_zero():
    table = series_table([1, None, 2, 3], time=[month(index) for index in (0, 1, 3, 4)])
    assert (
        str(panel_and_codes(table, absent="zero")[0].values.tolist()) == "[1.0, nan, 0.0, 2.0, 3.0]"
    )


def test_a_copied_row_counts_once_and_a_differing_one_is_refused():
    time = [month(index) for index in (*range(40), 7)]
    panel, codes = panel_and_codes(series_table([*range(40), 7], time=time))
    assert panel.values.tolist() == [*range(40)] and codes == {"repeated_rows"}
    with pytest.raises(Refusal, match=r"2020-08-01.*combine"):
        panel_and_codes(series_table([*range(40), 9], time=time))


def test_a_clock_s_skipped_hour_is_unknown_and_its_repeated_hour_is_a_mean():
    hours = pd.date_range("2024-03-01", "2024-11-01", freq="h", tz="Europe/Berlin").tz_localize(
        None
    )
    panel, codes = panel_and_codes(series_table(1e5 + np.arange(len(hours)), time=hours.to_numpy()))
    assert np.isnan(panel.values).sum() == np.sum(panel.values % 1 == 0.5) == 1
    assert codes == {"absent_periods", "repeated_rows"}


def test_a_stopped_series_is_left_out_unless_it_is_named():
    model = model_of(monthly(RNG.normal(50, 5, 40), RNG.normal(50, 5, 20)), horizon=2)
    found = outlook(model, Question())
    assert found.keys == [("s0",)] * 2 and [w["code"] for w in found.warnings] == ["stopped_series"]
    assert outlook(model, Question(wanted=[{"name": "s1"}])).days[0] == days([month(20)])[0]


def test_periods_between_training_and_the_history_are_never_zero():
    time = np.arange("2024-01-01", "2024-03-01", dtype="datetime64[D]")
    model = model_of(series_table([5.0] * 50, time=time[:50]), absent="zero")
    found = outlook(model, Question(history=series_table([5.0], time=time[55:56])))
    assert found.forecasts == pytest.approx(5) and found.warnings[0]["code"] == "gap_in_history"


def test_a_wrong_year_is_refused_before_it_fills_the_memory():
    time = ["2024-01-01T00:00", "2024-01-01T00:01", "2024-01-01T00:02", "2204-01-01T00:03"]
    with pytest.raises(Refusal, match="2204-01-01"):
        panel_and_codes(series_table([1, 2, 3, 4], time=time))
