"""The model that a forecast's training makes: its series, its members and its ranges."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.anonymity import FEWEST_HOLDERS
from plainfit_models.core.errors import DataWarning
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.model import Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Value
from plainfit_models.core.table import Array, Table
from plainfit_models.forecasting.assembling import is_given, keys_of, latest_outcomes, period_totals
from plainfit_models.forecasting.blending import blend
from plainfit_models.forecasting.method import Member
from plainfit_models.forecasting.panel import Panel, Query
from plainfit_models.forecasting.ranges import Ranges

_MOST_UPCOMING = 250_000


@dataclass(frozen=True, eq=False)
class Forecaster(Model, kind="forecaster"):
    """`weights` has a column for each of the `members`. It and `ranges_by_kind` have one entry for
    dense series, and one for sparse ones. `errors` has the MASE of every method that was tried.
    `plans` are training rows that had no target yet, and give the known columns' future values.
    `upcoming` is (series, horizon): the forecasts after the last period, worked out in advance.
    """

    panel: Panel
    members: dict[str, Member]
    weights: Array
    ranges_by_kind: tuple[Ranges, Ranges]
    errors: dict[str, float | None]
    plans: Table | None = None
    upcoming: Array | None = None

    def completed(self, query: Query) -> Query:
        """With the series' usual value in place of a known one that is missing."""
        known = {}
        for column in self.panel.layout.known:
            cells, usual = query.known[column.name], self.panel.usual_known[column.name]
            known[column.name] = np.where(is_given(column, cells), cells, usual[query.series])
        return query._replace(known=known)

    def with_upcoming(self) -> Self:
        """Most requests are for the next periods, which only known columns could change."""
        panel, horizon = self.panel, self.panel.layout.horizon
        if panel.layout.known or len(panel) * horizon > _MOST_UPCOMING:
            return self
        series, steps = np.divmod(np.arange(len(panel) * horizon), horizon)
        forecasts = self.forecast(Query(series, panel.last_period + 1 + steps, {}))
        return replace(self, upcoming=forecasts.reshape(-1, horizon))

    def forecast(self, query: Query) -> Array:
        panel, series = self.panel, query.series
        steps = query.periods - panel.last_period - 1
        if self.upcoming is not None and 0 <= steps.min() <= steps.max() < self.upcoming.shape[1]:
            return np.asarray(self.upcoming[series, steps])
        forecasts = np.array([member.predict(panel, query) for member in self.members.values()])
        blended = blend(self.weights, panel.is_sparse[series], forecasts)
        return np.maximum(blended, panel.floors[series])

    def bounds(self, query: Query, forecasts: Array, level: float) -> Array:
        """(rows, 2): the range round each forecast."""
        panel, series = self.panel, query.series
        spreads, steps = panel.spreads[series], query.periods - panel.ends[series]
        dense, sparse = (each.reach(level, spreads, steps) for each in self.ranges_by_kind)
        reach = np.where(panel.is_sparse[series], sparse, dense)
        lows = np.maximum(forecasts - reach, panel.floors[series])
        return np.column_stack([lows, forecasts + reach])

    def moved_to(self, panel: Panel) -> Self:
        """This model for other series, or newer values. Its weights and regressions stay."""
        members = {name: member.moved_to(panel) for name, member in self.members.items()}
        return replace(self, panel=panel, members=members, upcoming=None)

    @cached_property
    def without_rare_series(self) -> Self | None:
        """This model less the series that only a row or two hold, or None if all are such."""
        kept = np.flatnonzero(self.panel.value_counts >= FEWEST_HOLDERS)
        if not len(kept):
            return None
        members = {name: member.take(kept) for name, member in self.members.items()}
        panel = self.panel.take(kept)
        keeps_upcoming = self.upcoming is not None and panel.last_period == self.panel.last_period
        upcoming = np.asarray(self.upcoming)[kept] if keeps_upcoming else None
        return replace(self, panel=panel, members=members, upcoming=upcoming)

    @cached_property
    def has_rare_series(self) -> bool:
        return bool(self.panel.value_counts.min() < FEWEST_HOLDERS)

    def is_past(self, table: Table) -> Array:
        """Whether each row is for a period that training covered."""
        days = self.panel.layout.time.days(table)
        is_dated = ~np.isnan(days)
        periods = self.panel.layout.calendar.periods(np.where(is_dated, days, 0))
        return np.asarray(is_dated & (periods <= self.panel.last_period))

    def rows_trained_on(self, table: Table) -> Array:
        """The indices of the rows whose series and period it learned from."""
        query, is_unknown = self.query_of(table)
        starts, ends = self.panel.starts[query.series], self.panel.ends[query.series]
        return np.flatnonzero(~is_unknown & (starts <= query.periods) & (query.periods <= ends))

    def predict(self, table: Table) -> Predictions:
        """A row with no time is for the next period. An unknown series is answered as a typical."""
        query, is_unknown = self.query_of(table)
        is_closed = self.panel.layout.calendar.is_closed(self._days(table, query.series))
        is_far = query.periods > self.panel.origins[query.series] + self.panel.layout.horizon
        warnings = (
            *_warning(is_unknown, _UNKNOWN, code="unknown_series"),
            *_warning(is_closed, _CLOSED, code="between_periods"),
            *_warning(is_far, _FAR, code="beyond_horizon"),
        )
        return Predictions(self.forecast(self.completed(query)), warnings=warnings)

    def ranges(self, table: Table, answers: Array, level: float) -> Array:
        """An unknown series may be as large or as small as the known ones are."""
        query, is_unknown = self.query_of(table)
        bounds = self.bounds(query, answers, level)
        if is_unknown.any():
            low, high = np.quantile(self._levels, [(1 - level) / 2, (1 + level) / 2])
            bounds[is_unknown, 0] = np.minimum(bounds[is_unknown, 0], low)
            bounds[is_unknown, 1] = np.maximum(bounds[is_unknown, 1], high)
        return bounds

    def scored_rows(self, table: Table, are_logged: bool = False) -> Table:
        """A log's outcomes are totals already, and it has a period each time that it was asked."""
        layout = self.panel.layout
        if table.target is None:
            return table
        if are_logged:
            return latest_outcomes(table, [*layout.time.names, *(c.name for c in layout.keys)])
        return period_totals(table, layout) if layout.combine == "sum" else table

    @cached_property
    def _levels(self) -> Array:
        recent = self.panel.tail(self.panel.layout.calendar.season)
        return recent.means(recent.values)

    @cached_property
    def largest_first(self) -> Array:
        """The series in order of their recent level."""
        return np.argsort(-self._levels, kind="stable")

    def next_period(self) -> dict[str, Value | None]:
        """The time columns of the first period after training."""
        layout = self.panel.layout
        shown = layout.time.shown(layout.calendar.dates(np.array([self.panel.last_period + 1])))
        return {name: value for name, [value] in zip(layout.time.names, shown, strict=True)}

    def _days(self, table: Table, series: Array) -> Array:
        layout = self.panel.layout
        days = layout.time.days(table)
        if (is_missing := np.isnan(days)).any():
            return np.where(is_missing, layout.calendar.dates(self.panel.ends[series] + 1), days)
        return days

    def query_of(self, table: Table) -> tuple[Query, Array]:
        """The rows' query, and whether each is of a series that the model does not have."""
        layout = self.panel.layout
        keys, _, key_of_row = keys_of(table, layout)
        series = np.array([self.panel.index_of_key.get(key, -1) for key in keys])[key_of_row]
        if (is_unknown := series < 0).any():
            series[is_unknown] = self.largest_first[len(self.panel) // 2]
        periods = layout.calendar.periods(self._days(table, series))
        return Query(series, periods, {c.name: table[c.name] for c in layout.known}), is_unknown

    def describe(self) -> descriptions.Description:
        panel, layout = self.panel, self.panel.layout
        facts: dict[str, Value] = {
            "series": len(panel),
            "step": layout.calendar.step_name,
            "season": layout.calendar.season,
            "horizon": layout.horizon,
            "first period": layout.period_name(panel.starts.min()),
            "last period": layout.period_name(panel.ends.max()),
            "an absent period is": layout.absent,
            "sparse series": int(panel.is_sparse.sum()),
        }
        weights = dict(zip(self.members, self.weights.T.tolist(), strict=True))
        rows = [[name, error, *weights.get(name, (0, 0))] for name, error in self.errors.items()]
        columns = ["method", "mase", "weight", "weight for sparse series"]
        parts: descriptions.Description = {
            "series": descriptions.facts("The series", facts),
            "methods": descriptions.listing("The methods that were tried", columns, rows),
        }
        for member in self.members.values():
            parts = parts | member.describe(panel) | parts
        return parts

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.non_negative("weights", 2, len(self.members))
        if self.upcoming is not None:
            checks.numbers("upcoming", len(self.panel), self.panel.layout.horizon)
        checks.require(self.schema.features == self.panel.layout.inputs, "schema")
        checks.require(all(each.fits(self.panel) for each in self.members.values()), "members")


_UNKNOWN = (
    "name a series that training did not see, and got the forecast of a typical one. For their "
    'own, send their "history" to /forecast.'
)
_CLOSED = "fall when the series never had a row, and got the forecast of the next period."
_FAR = (
    "are further ahead than the model was tested, so their errors will be larger than its score "
    'says, and their intervals are wider. Retrain it on newer rows, or with a longer "horizon".'
)


def _warning(rows: Array, what: str, code: str) -> list[DataWarning]:
    if not rows.any():
        return []
    indices = np.flatnonzero(rows).tolist()
    detail = f"{len(indices):,} of the rows {what}"
    return [{"code": code, "detail": detail, "count": len(indices), "row_indices": indices}]
