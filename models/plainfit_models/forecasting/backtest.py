"""Forecasting the past from rolling origins (Hyndman and Athanasopoulos, section 5.10)."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from plainfit_models.core.errors import Refusal
from plainfit_models.core.run import Run
from plainfit_models.core.table import Array
from plainfit_models.forecasting.method import Method
from plainfit_models.forecasting.panel import Panel, Query

_LEAST_ORIGINS, _MOST_ORIGINS, _WANTED_FORECASTS = 3, 12, 240
_LEAST_HISTORY = 2


class Fold(NamedTuple):
    """What was known at one origin, and the values that followed. `begun` indexes the whole."""

    past: Panel
    begun: Array
    query: Query
    actual: Array

    @classmethod
    def at(cls, panel: Panel, origin: int) -> "Fold | None":
        past, begun = panel.until(origin)
        cells = panel.everything()
        is_ahead = (cells.periods > origin) & (cells.periods <= origin + panel.layout.horizon)
        has_past = np.isin(cells.series, begun[past.lengths >= _LEAST_HISTORY])
        rows = np.flatnonzero(is_ahead & has_past & ~np.isnan(panel.values))
        query = cells.take(rows)
        query = query._replace(series=begun.searchsorted(query.series))
        return cls(past, begun, query, panel.values[rows]) if len(rows) else None

    def forecasts(self, method: Method, run: Run) -> Array:
        found = method.learn(self.past, run).predict(self.past, self.query)
        return np.maximum(found, self.past.floors[self.query.series])


@dataclass(frozen=True, eq=False)
class Backtest:
    """Its arrays have one cell for each value that was forecast, fold after fold."""

    panel: Panel
    folds: list[Fold]

    @classmethod
    def of(cls, panel: Panel, origins: int | None) -> Self:
        folds = [Fold.at(panel, origin) for origin in _origins(panel, origins)]
        if not any(folds):
            detail = (
                f"A forecast needs a series of {_LEAST_HISTORY + 1} periods or more, so that it "
                f"can be tested. The longest has {panel.lengths.max()}."
            )
            raise Refusal("too_few_rows", detail, "dataset")
        return cls(panel, [fold for fold in folds if fold])

    def forecasts(self, method: Method, run: Run) -> Array:
        """Each fold's, by the method as it learns from that fold's past alone."""
        noun = f"{method.name} at origin"
        return np.concatenate(run.each(lambda f, own: f.forecasts(method, own), self.folds, noun))

    def _by_row(self, of_series: list[Array]) -> Array:
        pairs = zip(of_series, self.folds, strict=True)
        return np.concatenate([cells[fold.query.series] for cells, fold in pairs])

    @cached_property
    def actual(self) -> Array:
        return np.concatenate([fold.actual for fold in self.folds])

    @cached_property
    def fold(self) -> Array:
        return np.repeat(np.arange(len(self.folds)), [len(fold.actual) for fold in self.folds])

    @cached_property
    def series(self) -> Array:
        return self._by_row([fold.begun for fold in self.folds])

    @cached_property
    def steps(self) -> Array:
        periods = np.concatenate([fold.query.periods for fold in self.folds])
        return np.asarray(periods - self._by_row([fold.past.ends for fold in self.folds]))

    @cached_property
    def spreads(self) -> Array:
        return self._by_row([fold.past.spreads for fold in self.folds])

    @cached_property
    def is_sparse(self) -> Array:
        return self._by_row([fold.past.is_sparse for fold in self.folds])

    @cached_property
    def _naive_errors(self) -> dict[int, Array]:
        return {power: self.panel.naive_errors(power) for power in (1, 2)}

    def scaled_errors(self, forecasts: Array, power: int, rows: Array | None = None) -> Array:
        """Each series' MASE, or with power 2 its RMSSE, over some rows. NaN where it has none."""
        rows = np.ones(len(forecasts), dtype=bool) if rows is None else rows
        series, errors = self.series[rows], np.abs(forecasts - self.actual)[rows] ** power
        sums, counts = (np.bincount(series, w, len(self.panel)) for w in (errors, None))
        units = counts * self._naive_errors[power]
        return np.asarray((sums / np.where(units > 0, units, np.nan)) ** (1 / power))


def _origins(panel: Panel, count: int | None) -> list[int]:
    """Periods a horizon apart, or closer where the series are short. Few series get more of them.

    The earliest leaves a typical series half of its periods, and two seasons if it can spare them.
    """
    end, horizon = int(panel.ends.max()), panel.layout.horizon
    length, season = int(np.median(panel.lengths)), panel.layout.calendar.season
    kept = max(length // 2, _LEAST_HISTORY)
    for seasons in (1, 2):
        if length >= seasons * season + _LEAST_ORIGINS:
            kept = max(kept, seasons * season)
    span = max(length - kept, 1)
    wanted = math.ceil(_WANTED_FORECASTS / len(panel))
    count = count or min(max(wanted, _LEAST_ORIGINS), _MOST_ORIGINS)
    earliest = min(count * horizon, span)
    latest = min(horizon, math.ceil(earliest / count))
    return sorted({end - round(back) for back in np.linspace(latest, earliest, count).tolist()})
