"""A table's columns as the inputs that binary trees split: numbers, and small categories."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.splits import k_fold
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.calendar import CalendarPart, calendar_part
from plainfit_models.preprocessing.seasonality import find_cycles
from plainfit_models.preprocessing.target_encoding import TargetEncoding, target_matrix
from plainfit_models.trees.text_score import TextScore

MOST_LEVELS = 63
"""A split holds its levels, and the missing one, as the bits of one 64-bit number."""

_ENCODING_FOLDS = 5
# The days that the training rows must span before a part says more than the trend does.
_LEAST_SPANS: dict[CalendarPart, float] = {
    "weekday": 7,
    "month": 365,
    "day_of_year": 365,
    "day_of_month": 60,
    "hour": 1,
}
_YEARLY = {"month", "day_of_year"}


class Input(NamedTuple):
    """A user's column as it is, or one `part` that was derived from it."""

    column: Column
    part: str | None = None

    @property
    def levels(self) -> int | None:
        """The number of levels, or None if it is not a category."""
        is_category = self.part is None and self.column.type == "categorical"
        return len(self.column.levels) if is_category else None

    @property
    def name(self) -> str:
        return self.column.name if self.part is None else f"{self.column.name} ({self.part})"


@dataclass(frozen=True, eq=False)
class TreeInputs(Stored, kind="tree_inputs"):
    """The rules that turn a table's columns into a tree's inputs.

    A date is its trend and its `calendar` parts. `encoders` replace texts and categories of many
    levels.
    """

    schema: Schema
    calendar: dict[str, tuple[CalendarPart, ...]]
    encoders: dict[str, TargetEncoding | TextScore]

    @classmethod
    def fit(
        cls, table: Table, seed: int, most_levels: int = MOST_LEVELS, whole: Collection[str] = ()
    ) -> tuple[Self, list[Array]]:
        """The rules, and the training rows' values of each input. Dates in `whole` get no parts."""
        features = table.schema.features
        calendar = {
            column.name: _useful_parts(table, column)
            for column in features
            if column.type == "date" and column.name not in whole
        }
        encoders, out_of_fold = dict[str, TargetEncoding | TextScore](), dict[str, Array]()
        if encoded := [c for c in features if c.type == "text" or len(c.levels) > most_levels]:
            splits = list(k_fold(table, _ENCODING_FOLDS, np.random.default_rng(seed)))
            truth = target_matrix(table), table.row_weights, splits
            for column in encoded:
                cells = table[column.name]
                encoders[column.name], out_of_fold[column.name] = (
                    TextScore.fit(cells, *truth)
                    if column.type == "text"
                    else TargetEncoding.fit(cells, len(column.levels), *truth)
                )
        rules = cls(table.schema, calendar, encoders)
        return rules, rules._values(table, out_of_fold)

    @cached_property
    def inputs(self) -> list[Input]:
        return [Input(c, part) for c in self.schema.features for part in self._parts(c.name)]

    def _parts(self, name: str) -> Sequence[str | None]:
        match self.encoders.get(name):
            case TargetEncoding(statistics=statistics):
                return [*_numbered("mean target", statistics.shape[1] - 1), "count"]
            case TextScore(weights=weights):
                return [*_numbered("score of words", weights.shape[1]), "length"]
        return [None, *self.calendar.get(name, ())]

    def values(self, table: Table) -> list[Array]:
        """These rows' values of each input."""
        encoded = {name: encoder.encode(table[name]) for name, encoder in self.encoders.items()}
        return self._values(table, encoded)

    def _values(self, table: Table, encoded: dict[str, Array]) -> list[Array]:
        values = list[Array]()
        for column in self.schema.features:
            name = column.name
            if name in encoded:
                values.extend(encoded[name].T)
            else:
                values.append(table.columns[name])
            if name in self.calendar:
                values += [calendar_part(table[name], part) for part in self.calendar[name]]
        return values

    @cached_property
    def _is_category(self) -> Array:
        return np.array([each.levels is not None for each in self.inputs])

    def matrices(self, table: Table) -> tuple[Array, Array]:
        """The rows' numbers and bits, each (rows, inputs), as `BinaryTrees` tests them."""
        from plainfit_models.trees.binary_tree_kernels import bits_of

        numbers = np.ascontiguousarray(np.array(self.values(table), dtype=np.float64).T)
        return numbers, bits_of(numbers, self._is_category)

    def check_fields(self, checks: FieldChecks) -> None:
        """Check that `matrices` will come out as wide as `inputs` is long."""
        super().check_fields(checks)
        columns = {column.name: column for column in self.schema.features}
        dates = {name for name, column in columns.items() if column.type == "date"}
        checks.require(self.calendar.keys() <= dates, "calendar")
        checks.require(self.encoders.keys() <= columns.keys(), "encoders")
        for name, column in columns.items():
            match self.encoders.get(name):
                case TargetEncoding(statistics=statistics):
                    fits = (
                        column.type == "categorical" and len(statistics) == len(column.levels) + 1
                    )
                case TextScore():
                    fits = column.type == "text"
                case _:
                    fits = column.type != "text" and len(column.levels) <= MOST_LEVELS
            checks.require(fits, "encoders")


def _numbered(name: str, count: int) -> list[str]:
    return [name] if count == 1 else [f"{name} {number}" for number in range(1, count + 1)]


def _useful_parts(table: Table, date: Column) -> tuple[CalendarPart, ...]:
    """A model of later rows gets the parts of a year only if the target follows a yearly cycle.

    Otherwise they stand in for a trend, and send next spring's rows back to last spring's level.
    """
    known = table[date.name][~table.missing(date)]
    parts = tuple(
        part
        for part, least_span in _LEAST_SPANS.items()
        if len(known) and np.ptp(known) >= least_span and np.ptp(calendar_part(known, part)) > 0
    )
    if table.order is None or _YEARLY.isdisjoint(parts):
        return parts
    follows_year = any(each.column == date and each.part in _YEARLY for each in find_cycles(table))
    return parts if follows_year else tuple(part for part in parts if part not in _YEARLY)
