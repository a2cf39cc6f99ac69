"""Recognising a time series, and the baseline that a forecast has to beat."""

from typing import NamedTuple

import numpy as np

from plainfit_models.core.schema import Column
from plainfit_models.core.splits import Splits
from plainfit_models.core.table import Array, Table

_FEWEST_MOMENTS = 24
_USUAL_SHARE = 0.75


class Series(NamedTuple):
    """One row for each moment of `column`, or for each moment and value of `key`, such as a shop.

    `step` is the usual number of days from one moment to the next.
    """

    column: Column
    key: Column | None
    step: float

    @property
    def season(self) -> str:
        """What the baseline repeats."""
        if self.step < 1:
            return "the same hour of the week before"
        return "the same weekday before" if self.step < 7 else "the same season before"

    def phases(self, table: Table) -> Array:
        """Rows share a phase if they have the same key, and the same place in the week or year."""
        days = table[self.column.name]
        if self.step < 7:
            phases = np.round(days * 86_400) % (7 * 86_400)
        else:
            steps_in_year = max(round(365.25 / self.step), 1)
            phases = np.round((days - days.min()) / self.step) % steps_in_year
        return np.asarray(self.keys(table) * 1e6 + phases)

    def keys(self, table: Table) -> Array:
        return _codes(table[self.key.name]) if self.key else np.zeros(len(table))


def find_series(table: Table) -> Series | None:
    """A numeric target at regularly spaced moments. Weekends and a few gaps may be missing."""
    if not table.schema.traits.answers_numbers:
        return None
    for column in (each for each in table.schema.features if each.type == "date"):
        if np.isnan(days := table[column.name]).any():
            continue
        moments, moment_of_row = np.unique(days, return_inverse=True)
        if len(moments) < _FEWEST_MOMENTS:
            continue
        gaps = np.diff(moments)
        # Months, quarters and years differ a little in length.
        regular = np.abs(gaps / np.median(gaps) - 1) < 0.11
        if regular.mean() < _USUAL_SHARE:
            continue
        step = float(gaps[regular].mean())
        if len(moments) == len(table):
            return Series(column, None, step)
        for key in table.schema.features:
            if key.type in ("categorical", "numeric") and _completes(
                table[key.name], moment_of_row
            ):
                return Series(column, key, step)
    return None


def _codes(cells: Array) -> Array:
    return np.unique(cells, return_inverse=True)[1]


def _completes(cells: Array, moment_of_row: Array) -> bool:
    """Whether no value has two rows at one moment, and the values have rows at most moments."""
    codes = _codes(cells)
    pairs = (codes.max() + 1) * (moment_of_row.max() + 1)
    if len(cells) < pairs / 2:
        return False
    return len(np.unique(moment_of_row * (codes.max() + 1) + codes)) == len(cells)


def seasonal_naive(series: Series, table: Table, splits: Splits) -> Array:
    """For each tested row, the last target that its split trained on with the same phase.

    Failing that, it is the last with the same key, or else the last of all. Other rows get NaN.
    """
    forecasts, days = np.full(len(table), np.nan), table[series.column.name]
    for train, test in splits:
        latest_first = train[np.argsort(-days[train], kind="stable")]
        forecasts[test] = table.y[latest_first[0]]
        for kinds in (series.keys(table), series.phases(table)):
            known, firsts = np.unique(kinds[latest_first], return_index=True)
            indices = np.minimum(known.searchsorted(kinds[test]), len(known) - 1)
            found = known[indices] == kinds[test]
            forecasts[test[found]] = table.y[latest_first[firsts[indices[found]]]]
    return forecasts
