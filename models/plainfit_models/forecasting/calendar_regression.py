"""A level times the effect of the calendar and of the known columns.

It is a multiplicative decomposition (Hyndman and Athanasopoulos, section 3.4), with a regression in
place of the seasonal indices. It reads no lags, so it suits long daily or hourly series, and any
series that its known columns drive.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from plainfit_models.algorithms.gradient_boosting import GradientBoosting
from plainfit_models.core.descriptions import Description
from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.model import Model
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column
from plainfit_models.core.table import Array
from plainfit_models.forecasting import features
from plainfit_models.forecasting.method import Member, Method
from plainfit_models.forecasting.panel import Panel, Query

_BOOSTING = GradientBoosting(
    rounds=600,
    early_stopping=False,
    learning_rate=0.06,
    column_share=1,
    thresholds="random",
    most_levels=63,
)
_LEAST_RECENT = 4
_HALF_LIVES_READ = 8
_LEAST_EFFECT = 0.05
_HEAVIEST = 0.9
"""No row weighs more than this quantile of the weights."""


@dataclass(frozen=True)
class CalendarRegression(Method):
    """Boosting learns each value's ratio to the mean of the year round it."""

    name = "calendar_regression"
    fits_each_series = False

    examples: int = 100_000

    def learn(self, panel: Panel, run: Run) -> "CalendarMember":
        cells, shifts = panel.everything(), _shifts(panel)
        year = max(round(364 / panel.layout.calendar.step_days), _LEAST_RECENT)
        trend = panel.window_means(cells.series, cells.periods - year // 2, year)
        trend += shifts[cells.series]
        usable = np.flatnonzero(~np.isnan(panel.values) & (trend > 0))
        if not len(usable):
            return CalendarMember(None, np.zeros(len(panel)), shifts)
        rows = np.sort(np.random.default_rng(run.seed).permutation(usable)[: self.examples])
        query, trend = cells.take(rows), trend[rows]
        ratios = (panel.values[rows] + shifts[query.series]) / trend
        precisions = (trend / (panel.spreads[query.series] + 1e-6 * trend)) ** 2
        weights = np.minimum(precisions, np.quantile(precisions, _HEAVIEST))
        table = features.regression_table(_columns(panel, query), ratios, weights / weights.mean())
        model = _BOOSTING.fit(table, run.child(parallel=True))
        return CalendarMember(model, np.zeros(len(panel)), shifts).moved_to(panel)


def _columns(panel: Panel, query: Query) -> dict[Column, Array]:
    """A price means little beside other series' prices, and much beside its own usual one."""
    changes = {
        f"{name}: over its mean": panel.layout.change(
            name, query.known[name], panel.known_means[name][query.series]
        )
        for name in panel.layout.relative
    }
    return features.context(panel, query) | features.numeric(changes)


def _shifts(panel: Panel) -> Array:
    """What lifts a series that goes below zero far enough for its ratios to be stable."""
    least, most = (f.reduceat(panel.filled, panel.offsets[:-1]) for f in (np.minimum, np.maximum))
    return np.where(least < 0, most - 2 * least, 0.0)


@dataclass(frozen=True, eq=False)
class CalendarMember(Member, kind="calendar_regression"):
    """It forecasts level × the `model`'s effect − shift. Series of zeros alone need no model."""

    model: Model | None
    levels: Array
    shifts: Array

    def _effects(self, panel: Panel, query: Query) -> Array:
        if self.model is None:
            return np.ones(len(query.series))
        return self.model.predict(features.regression_table(_columns(panel, query))).values

    def moved_to(self, panel: Panel) -> Self:
        """The level is the ratio of the recent values to their effects, both smoothed alike."""
        shifts, half_life = _shifts(panel), max(panel.layout.horizon // 2, _LEAST_RECENT)
        recent = panel.tail(_HALF_LIVES_READ * half_life)
        cells = recent.everything()
        effects = np.where(np.isnan(recent.values), np.nan, self._effects(panel, cells))
        ages = recent.ends[cells.series] - cells.periods
        weights = 0.5 ** (ages / half_life)
        values = recent.means(weights * (recent.values + shifts[cells.series]))
        levels = values / recent.means(weights * np.maximum(effects, _LEAST_EFFECT))
        return replace(self, levels=levels, shifts=shifts)

    def take(self, series: Array) -> Self:
        return replace(self, levels=self.levels[series], shifts=self.shifts[series])

    def predict(self, panel: Panel, query: Query) -> Array:
        series = query.series
        return np.asarray(self.levels[series] * self._effects(panel, query) - self.shifts[series])

    def fits(self, panel: Panel) -> bool:
        return len(self.levels) == len(panel)

    def describe(self, panel: Panel) -> Description:
        if self.model is None:
            return {}
        importance = self.model.describe()["importance"]
        importance["title"] = "What the effect of the calendar and the known columns rests on"
        return {"effects": importance}

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.numbers("shifts", len(checks.numbers("levels", ANY_LENGTH)))
