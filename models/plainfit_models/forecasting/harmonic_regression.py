"""A linear regression for each series (Hyndman and Athanasopoulos, sections 7.4 and 10.5).

Its terms are a trend, the waves of the year, each period of the week, holidays and the known
columns. What they leave unexplained lately is smoothed, and added to every forecast.
"""

from dataclasses import dataclass

import numpy as np

from plainfit_models.core.descriptions import Description
from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.run import Run
from plainfit_models.core.table import Array
from plainfit_models.forecasting.features import holiday_features
from plainfit_models.forecasting.layout import Layout
from plainfit_models.forecasting.method import Member, Method
from plainfit_models.forecasting.panel import Panel, Query

_YEAR = 365.25
_YEARS_READ, _LEAST_READ, _MOST_READ = 5, 30, 5000
_MOST_WAVES, _LEAST_YEARS_FOR_WAVES = 6, 1.5
_MOST_LEVELS = 30
_RIDGE = 0.1
"""On terms of unit variance. It only keeps a short series' equations solvable."""
_MOST_LOG_RISE = 2.0
"""A logarithm may pass the series' largest by so much, or a wild input would overflow."""
_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True)
class HarmonicRegression(Method):
    """Least squares on each series' values, or on their logarithms where that is likelier."""

    name = "harmonic_regression"

    def learn(self, panel: Panel, run: Run) -> "HarmonicMember":
        periods = _YEARS_READ * _YEAR / panel.layout.calendar.step_days
        panel = panel.tail(int(np.clip(periods, _LEAST_READ, _MOST_READ)))
        cells, fits = panel.everything(), []
        for series in run.steps(len(panel), "series"):
            rows = panel.offsets[series] + np.flatnonzero(~np.isnan(panel.series(series)))
            terms = _terms(panel.layout, cells.take(rows))
            if len(rows) * panel.layout.calendar.step_days < _LEAST_YEARS_FOR_WAVES * _YEAR:
                terms[:, 2 : 2 + 2 * _waves(panel.layout)] = 0
            fits.append(_fit(terms, panel.values[rows]))
        return HarmonicMember(*map(np.array, zip(*fits, strict=True)))


def _waves(layout: Layout) -> int:
    return min(int(_YEAR / layout.calendar.step_days / 2 + 0.01), _MOST_WAVES)


def _terms(layout: Layout, query: Query) -> Array:
    """(rows, terms): a constant, the trend, the year's sines and cosines, and then the rest."""
    calendar, periods = layout.calendar, query.periods[:, None]
    years = periods * calendar.step_days / _YEAR
    if calendar.step_days < 28:
        years = calendar.dates(query.periods)[:, None] / _YEAR
    angles = 2 * np.pi * years * np.arange(1, _waves(layout) + 1)
    terms = [np.ones(periods.shape), years, np.sin(angles).round(9), np.cos(angles).round(9)]
    if calendar.step_days < 7 and calendar.cycle <= _MOST_READ // 10:
        terms.append(periods % calendar.cycle == np.arange(calendar.cycle))
    if len(layout.holidays):
        terms.append(holiday_features(layout, query.periods)["holidays"][:, None])
    for column in layout.known:
        cells = query.known[column.name][:, None]
        if column.is_number:
            terms.append(cells)
        elif len(column.levels) <= _MOST_LEVELS:
            terms.append(cells == np.arange(len(column.levels)))
    return np.hstack(terms, dtype=np.float64)


def _fit(terms: Array, y: Array) -> tuple[Array, float]:
    """The weights, and for logarithms the largest that may be forecast. That is otherwise NaN."""
    from plainfit_models.forecasting.theta_kernels import fit_all

    targets = np.column_stack([y, np.log(y)] if y.min() > 0 else [y])
    means, varies = terms.mean(axis=0), np.ptp(terms, axis=0) > 0
    spreads = np.where(varies, terms.std(axis=0), np.inf)
    x, centred = (terms - means) / spreads, targets - targets.mean(axis=0)
    weights = np.linalg.solve(x.T @ x + _RIDGE * np.eye(len(means)), x.T @ centred)
    residuals = centred - x @ weights
    # The geometric mean puts an error of the logarithm in the series' own units (Box and Cox).
    errors = np.linalg.norm(residuals, axis=0)
    in_logs = len(errors) > 1 and errors[1] * np.exp(targets[:, 1].mean()) < errors[0]
    chosen, whole = int(in_logs), np.array([0, len(y)])
    [[_, recent, _]] = fit_all(residuals[:, chosen].copy(), whole, np.nan)
    own = weights[:, chosen] / spreads
    own[0] = targets[:, chosen].mean() + recent - means @ own
    return own, targets[:, 1].max() + _MOST_LOG_RISE if in_logs else np.nan


@dataclass(frozen=True, eq=False)
class HarmonicMember(Member, kind="harmonic_regression"):
    """`weights` is (series, terms). A series that is not in logarithms has NaN for its ceiling."""

    weights: Array
    log_ceilings: Array

    def moved_to(self, panel: Panel) -> "HarmonicMember":
        return HarmonicRegression().learn(panel, Run())

    def take(self, series: Array) -> "HarmonicMember":
        return HarmonicMember(self.weights[series], self.log_ceilings[series])

    def predict(self, panel: Panel, query: Query) -> Array:
        step = max(_CELLS_AT_ONCE // self.weights.shape[1], 1)
        pieces = (query.take(slice(i, i + step)) for i in range(0, len(query.series), step))
        sums = np.concatenate(
            [
                (_terms(panel.layout, each) * self.weights[each.series]).sum(axis=1)
                for each in pieces
            ]
        )
        ceilings = self.log_ceilings[query.series]
        return np.where(np.isnan(ceilings), sums, np.exp(np.minimum(sums, ceilings)))

    def fits(self, panel: Panel) -> bool:
        return len(self.weights) == len(panel)

    def describe(self, panel: Panel) -> Description:
        return {}

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        weights = checks.numbers("weights", ANY_LENGTH, ANY_LENGTH)
        checks.of_type("log_ceilings", np.float64, len(weights))
