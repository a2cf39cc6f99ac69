"""Rows to learn from or to predict, held column by column."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from plainfit_models.core.errors import Refusal
from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks, are_dates, has_form
from plainfit_models.core.schema import Column, Schema, Value
from plainfit_models.core.stored import Stored

Array = NDArray[Any]

# Sums of squares of anything larger could overflow, so no table holds it.
LARGEST_NUMBER = 1e100


@dataclass(frozen=True, eq=False)
class Table(Stored, kind="table"):
    """Columns by name, each held as `Column` describes. Nothing may write to these arrays.

    `rows` is each row's index in the dataset that it came from. `target` is held like any other
    column; it has missing values only where it merely scores clusters. A class or a level may
    have no row, as happens in a fold. `weights` are positive, and a weight of 2 counts as the row
    twice. Sequence i is the rows from `offsets[i]` up to `offsets[i + 1]`.

    `groups` and `order` hold a number for each row, and bind every split of the table: rows of one
    group stay together, and no model is tested on rows that precede those it was trained on.
    `names` holds each row's label, such as P1, for models that show their training rows.
    """

    schema: Schema
    columns: dict[str, Array]
    rows: Array
    target: Array | None = None
    weights: Array | None = None
    offsets: Array | None = None
    groups: Array | None = None
    order: Array | None = None
    names: Array | None = None

    @classmethod
    def of(cls, schema: Schema, values: Mapping[str, Sequence[Any]]) -> Self:
        """A table from lists of plain values, with `None` for a missing one."""
        columns = {column.name: _cells(column, values[column.name]) for column in schema.features}
        count = len(next(iter(values.values())))
        target = None
        if schema.target and schema.target.name in values:
            target = _cells(schema.target, values[schema.target.name])
        offsets = np.array([0, count]) if schema.traits.reads_sequences else None
        return cls(schema, columns, np.arange(count), target, offsets=offsets)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    @property
    def y(self) -> Array:
        """The target, where there has to be one."""
        assert self.target is not None
        return self.target

    @property
    def row_weights(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def exposures(self) -> Array:
        """Each row's exposure, which is 1 where the schema names none."""
        if self.schema.exposure is None:
            return np.ones(len(self))
        return self.columns[self.schema.exposure]

    def check_exposures(self, allow_zero: bool = False) -> None:
        """Refuse a missing or negative exposure. Zero can be predicted, but not learned from."""
        is_valid = self.exposures >= 0 if allow_zero else self.exposures > 0
        if count := np.count_nonzero(~is_valid):
            detail = (
                f'The exposure "{self.schema.exposure}" must be a number '
                f"{'of 0 or more' if allow_zero else 'above 0'} in every row. It is not in "
                f"{count:,} of {len(self):,}, first in row {self.rows[is_valid.argmin()]:,}."
            )
            raise Refusal("invalid_exposure", detail, "exposure")

    def class_totals(self) -> Array:
        """The weight of each class."""
        return np.bincount(self.y, self.row_weights, minlength=len(self.schema.classes))

    def missing(self, column: Column) -> Array:
        cells = self[column.name]
        if column.is_number:
            return np.asarray(np.isnan(cells))
        return np.asarray(cells == (len(column.levels) if column.type == "categorical" else ""))

    def numbers(self, columns: Sequence[Column], rows: slice = slice(None)) -> Array:
        """A new (rows, columns) matrix of numeric columns."""
        matrix = np.array([self.columns[column.name][rows] for column in columns], dtype=np.float64)
        return matrix.reshape(len(columns), len(self.rows[rows])).T

    def take(self, which: Array | slice) -> Self:
        """Some rows, by index, mask or slice. Neighbours from one sequence stay one sequence."""
        offsets = None
        if self.offsets is not None:
            sequence = self.examples()[which]
            starts = np.flatnonzero(np.diff(sequence, prepend=-1))
            offsets = np.append(starts, len(sequence))
        return replace(
            self,
            columns={name: cells[which] for name, cells in self.columns.items()},
            rows=self.rows[which],
            target=None if self.target is None else self.target[which],
            weights=None if self.weights is None else self.weights[which],
            offsets=offsets,
            groups=None if self.groups is None else self.groups[which],
            order=None if self.order is None else self.order[which],
            names=None if self.names is None else self.names[which],
        )

    def in_sequences(self, keys: Array) -> Self:
        """Rows that share a key as one sequence, keeping their order, in order of first row."""
        _, firsts, group = np.unique(keys, return_index=True, return_inverse=True)
        order = np.argsort(firsts[group], kind="stable")
        starts = np.flatnonzero(np.diff(group[order], prepend=-1))
        return replace(self.take(order), offsets=np.append(starts, len(self)))

    def select(self, names: Collection[str]) -> Self:
        """The same rows with only these features, and their exposure."""
        kept = {*names, self.schema.exposure}
        columns = {name: cells for name, cells in self.columns.items() if name in kept}
        return replace(self, schema=self.schema.select(names), columns=columns)

    def without_exposure(self) -> Self:
        """The same rows with only the features that a model may learn from."""
        columns = {n: cells for n, cells in self.columns.items() if n != self.schema.exposure}
        return replace(self, schema=self.schema.without_exposure(), columns=columns)

    def blank(self, column: Column) -> Self:
        """The same rows with one column missing throughout. An exposure becomes one unit."""
        value = 1.0 if column.name == self.schema.exposure else None
        cells = np.repeat(_cells(column, [value]), len(self))
        return replace(self, columns={**self.columns, column.name: cells})

    def examples(self) -> Array:
        """The example that each row belongs to: its sequence, or else itself."""
        if self.offsets is None:
            return np.arange(len(self))
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    def row_names(self) -> list[str]:
        """Each row's label, or else its index in its dataset."""
        if self.names is None:
            return [f"row {row}" for row in self.rows.tolist()]
        return list(self.names)

    def record(self, row: int) -> dict[str, Value | None]:
        """One row's features as the user would write them."""
        return {column.name: column.show(self[column.name][row]) for column in self.schema.features}

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        count = len(checks.of_type("rows", np.integer, ANY_LENGTH))
        for column in self.schema.features:
            checks.require(are_cells(self[column.name], column, count), "columns")
        checks.require(all(cells.shape == (count,) for cells in self.columns.values()), "columns")
        if self.target is not None:
            target = self.schema.target
            checks.require(target and are_cells(self.target, target, count), "target")
        if self.weights is not None:
            checks.positive("weights", count)
        if self.names is not None:
            checks.require(are_cells(self.names, Column("", "text"), count), "names")
        for field in ("groups", "order"):
            if getattr(self, field) is not None:
                checks.of_type(field, np.number, count)
        if self.offsets is not None:
            offsets = checks.indices("offsets", count + 1, ANY_LENGTH)
            rises = len(offsets) > 1 and (np.diff(offsets) > 0).all()
            checks.require(rises and offsets[0] == 0 and offsets[-1] == count, "offsets")


def weighted_median(values: Array, weights: Array) -> float:
    """The median, where a weight of two counts as the value twice."""
    order = np.argsort(values)
    passed = weights[order].cumsum()
    middles = [passed.searchsorted(passed[-1] / 2, side) for side in ("left", "right")]
    return float(values[order[middles]].mean())


def _cells(column: Column, values: Sequence[Any]) -> Array:
    if column.is_number:
        return np.array(values, dtype=np.float64)
    if column.type != "categorical":
        return np.array([value or "" for value in values], dtype=object)
    codes = {level: code for code, level in enumerate((*column.levels, None))}
    unseen = len(column.levels) + column.symbols
    return np.array([codes.get(value, unseen) for value in values], dtype=np.int32)


def are_cells(cells: Array, column: Column, count: int) -> bool:
    if column.type == "date" and not are_dates(cells):
        return False
    if column.is_number:
        return has_form(cells, np.float64, count) and not (abs(cells) > LARGEST_NUMBER).any()
    if column.type == "text":
        return has_form(cells, np.object_, count) and all(type(cell) is str for cell in cells)
    last = len(column.levels) + column.symbols
    return has_form(cells, np.signedinteger, count) and bool(((cells >= 0) & (cells <= last)).all())
