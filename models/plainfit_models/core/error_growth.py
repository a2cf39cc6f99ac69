"""Errors that grow with the time since training, as a tree's do on a trend."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from plainfit_models.core.errors import DataWarning, about_rows
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.splits import Splits
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table

_RATES = np.geomspace(0.25, 16, 25)
_LEAST_GAIN = 5
"""In log likelihood. Independent errors that do not grow gain this in under 1 of 1,000 tables."""


class Leads(NamedTuple):
    """How far each tested row lay past the rows that its split trained on, by one `column`.

    `last` is the column's latest value in the whole table.
    """

    column: str
    last: float
    values: Array

    @classmethod
    def of(cls, table: Table, column: str, splits: Splits, tested: Array) -> Self:
        times, leads = table[column], np.zeros(len(table))
        for train, test in splits:
            leads[test] = times[test] - np.fmax.reduce(times[train])
        return cls(column, float(np.fmax.reduce(times)), np.nan_to_num(leads[tested]).clip(0))


@dataclass(frozen=True, eq=False)
class ErrorGrowth(Stored, kind="error_growth"):
    """A row's errors are 1 + `rate` × lead / `reach` times those at the end of training.

    Its lead is how far its `column` lies past the `last` value that training had. `reach` is the
    longest lead that was tested.
    """

    column: str
    last: float
    reach: float
    rate: float

    @classmethod
    def fit(cls, leads: Leads, errors: Array) -> Self | None:
        """The likeliest rate for Laplace errors, or None if chance explains their growth."""
        reach = float(leads.values.max())
        if not (reach and errors.any()):
            return None
        errors = np.minimum(errors, np.quantile(errors[errors > 0], 0.99))
        shares, usual = leads.values / reach, errors.mean()

        def gain(rate: float) -> float:
            factors = 1 + rate * shares
            return float(-np.log(factors * np.mean(errors / factors) / usual).sum())

        rate, dispersion = float(max(_RATES, key=gain)), (errors / usual).var()
        if gain(rate) <= _LEAST_GAIN * dispersion + 1e-9:
            return None
        return cls(leads.column, leads.last, reach, rate)

    def at(self, leads: Array) -> Array:
        return np.asarray(1 + self.rate * leads / self.reach)

    def of(self, table: Table) -> Array:
        """Each row's factor. One with no time is taken to be as far ahead as was tested.

        No row gets less than a row halfway there. Growth may be a season and no line, so it can
        widen the interval that the tested rows support, but never narrow it.
        """
        leads = np.nan_to_num(table[self.column] - self.last, nan=self.reach)
        return self.at(leads.clip(self.reach / 2))

    def warnings(self, table: Table) -> list[DataWarning]:
        if not len(rows := table.rows[table[self.column] > self.last + self.reach]):
            return []
        detail = (
            f'By "{self.column}", {len(rows):,} of the rows are further ahead than the model was '
            "tested. Its errors grow with time, so theirs will be larger than its score says, and "
            "their intervals are wider. Retrain it on newer rows."
        )
        return [about_rows(DataWarning(code="beyond_horizon", detail=detail), rows)]

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(np.isfinite([self.last, self.reach, self.rate]).all(), "last")
        checks.require(self.reach > 0 and self.rate > 0, "rate")
