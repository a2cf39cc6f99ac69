"""What training's rows were like, so that absurd input gets a warning."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from plainfit_models.core.anonymity import rounded_range
from plainfit_models.core.errors import DataWarning, about_rows
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.schema import Column
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table, are_cells

FEWEST_FOR_A_SHARE = 20
"""With fewer rows than this, their range and their share of gaps say too little."""
_RARELY_MISSING, _OFTEN_MISSING = 0.02, 0.3
_DECADE = 3653


@dataclass(frozen=True, eq=False)
class UsualInputs(Stored, kind="usual_inputs"):
    """`extremes` has the least and the greatest value of each of the `numbers`.

    A value is far out if it lies beyond them by more than the distance between them, or is
    negative where none was. No date is too late. `complete` columns were nearly never missing.
    The extremes are rounded outward first, or a caller could work out the rows that hold them.
    """

    numbers: tuple[Column, ...]
    extremes: Array
    complete: tuple[Column, ...]

    @classmethod
    def of(cls, table: Table) -> Self:
        gaps = {c.name: int(table.missing(c).sum()) for c in table.schema.features}
        most_gaps = len(table) - FEWEST_FOR_A_SHARE
        known = [column for column in table.schema.features if gaps[column.name] <= most_gaps]
        numbers = tuple(column for column in known if column.is_number)
        extremes = [(np.nanmin(table[c.name]), np.nanmax(table[c.name])) for c in numbers]
        complete = tuple(c for c in known if gaps[c.name] <= _RARELY_MISSING * len(table))
        return cls(numbers, np.array(extremes).reshape(-1, 2), complete)

    @cached_property
    def _ranges(self) -> list[tuple[float, float]]:
        return [rounded_range(least, most) for least, most in self.extremes.tolist()]

    @cached_property
    def _limits(self) -> list[tuple[str, float, float]]:
        limits = []
        for column, (least, most) in zip(self.numbers, self._ranges, strict=True):
            margin = (most - least) or abs(most) or 1.0
            low, high = max(least - margin, 0.0 if least >= 0 else -np.inf), most + margin
            if column.type == "date":
                low, high = least - max(margin, _DECADE), np.inf
            limits.append((column.name, low, high))
        return limits

    @cached_property
    def _limit_arrays(self) -> Array:
        return np.array([each[1:] for each in self._limits]).reshape(-1, 2).T[..., None]

    def warnings(self, table: Table, earlier: list[DataWarning]) -> list[DataWarning]:
        """The gaps in a column that has an `earlier` warning need no other."""
        if len(table.rows) == 1:  # Plain floats are far quicker than NumPy's calls.
            cells = table.columns
            for name, low, high in self._limits:
                value = cells[name].item()
                if value < low or value > high:
                    return self._out_of_range(table)
            return []
        found = self._out_of_range(table)
        if len(table) >= FEWEST_FOR_A_SHARE:
            found += self._unusually_missing(table, {each.get("column") for each in earlier})
        return found

    def _out_of_range(self, table: Table) -> list[DataWarning]:
        values, (lows, highs) = table.numbers(self.numbers).T, self._limit_arrays
        outside, found = (values < lows) | (values > highs), []
        if not np.count_nonzero(outside):
            return []
        for index in np.flatnonzero(outside.any(axis=1)):
            column, rows = self.numbers[index], outside[index]
            usual = "what training held"
            if column.type == "numeric":
                least, most = map(column.show, self._ranges[index])
                usual += f" (within {least} to {most})"
            detail = (
                f'"{column.name}" is {column.show(values[index, rows][0])}, far outside {usual}, '
                "so the answer is a guess. Check the value and its unit."
            )
            warning = DataWarning(code="out_of_range", detail=detail, column=column.name)
            found.append(about_rows(warning, table.rows[rows]))
        return found

    @cached_property
    def _complete_by_type(self) -> tuple[list[Column], list[Column], Array, list[Column]]:
        categories = [column for column in self.complete if column.type == "categorical"]
        return (
            [column for column in self.complete if column.is_number],
            categories,
            np.array([len(column.levels) for column in categories])[:, None],
            [column for column in self.complete if column.type == "text"],
        )

    def _unusually_missing(
        self, table: Table, explained: Collection[str | None]
    ) -> list[DataWarning]:
        numbers, categories, missing_codes, texts = self._complete_by_type
        codes = np.array([table[column.name] for column in categories]).reshape(-1, len(table))
        gaps = np.vstack(
            [np.isnan(table.numbers(numbers).T), codes == missing_codes, *map(table.missing, texts)]
        )
        columns, found = [*numbers, *categories, *texts], []
        for index in np.flatnonzero(gaps.sum(axis=1) >= _OFTEN_MISSING * len(table)):
            if (column := columns[index]).name not in explained:
                detail = (
                    f'"{column.name}" is missing in {gaps[index].mean():.0%} of these rows, and '
                    "training nearly always had it. Check where the rows come from."
                )
                warning = DataWarning(code="unusually_missing", detail=detail, column=column.name)
                found.append(about_rows(warning, table.rows[gaps[index]]))
        return found

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        extremes = checks.numbers("extremes", len(self.numbers), 2)
        for column, ends in zip(self.numbers, extremes, strict=True):
            checks.require(column.is_number and are_cells(ends, column, 2), "extremes")
