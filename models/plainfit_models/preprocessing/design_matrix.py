"""The design matrix: a mixed table as numbers, by rules that are learned from the training rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.schema import Column, Schema, Value, to_text
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import LARGEST_NUMBER, Array, Table
from plainfit_models.preprocessing.cycles import Cycle
from plainfit_models.preprocessing.seasonality import find_cycles
from plainfit_models.preprocessing.words import Vocabulary

Scale = Literal["standard", "range", "none"]
Sparse = Any
"""A SciPy CSR array. SciPy is large, so it is imported only where one is made."""

WIDEST_DENSE = 300
_ROWS_IN_CACHE = 4096


@dataclass(frozen=True, eq=False)
class DesignMatrix(Stored, kind="design"):
    """Encodes a table as a numeric matrix, whose columns are called terms.

    The terms are the numbers, one for each level, one for each word, and then the cycles'.

    A number becomes (x − shift) / spread, and a missing one its column's mean. A level or a word
    is 1 where it is present, so a missing or unseen one is all zeros. A date or a time is a number,
    its trend, and also has the `cycles` that the target was found to follow.
    """

    schema: Schema
    means: Array
    shifts: Array
    spreads: Array
    vocabularies: dict[str, Vocabulary]
    cycles: tuple[Cycle, ...] = ()

    @classmethod
    def fit(cls, table: Table, scale: Scale, with_cycles: bool = True) -> Self:
        weights = table.row_weights
        moments = [_moments(table[column.name], weights) for column in table.schema.numbers]
        means, deviations, lows, ranges = np.array(moments).reshape(-1, 4).T.copy()
        shifts, spreads = {
            "standard": (means, deviations),
            "range": (lows, ranges),
            "none": (np.zeros_like(means), np.ones_like(means)),
        }[scale]
        vocabularies = {c.name: Vocabulary.fit(table[c.name]) for c in table.schema.texts}
        spreads = np.where(spreads > 0, spreads, 1.0)
        cycles = find_cycles(table) if with_cycles else ()
        return cls(table.schema, means, shifts, spreads, vocabularies, cycles)

    @cached_property
    def number_columns(self) -> tuple[Column, ...]:
        return self.schema.numbers

    @cached_property
    def spans(self) -> dict[str, slice]:
        """The terms of each column, apart from its cycles."""
        widths = {column.name: 1 for column in self.number_columns}
        widths |= {column.name: len(column.levels) for column in self.schema.categories}
        widths |= {name: len(vocabulary) for name, vocabulary in self.vocabularies.items()}
        ends = np.cumsum(list(widths.values())).tolist()
        return {
            name: slice(end - widths[name], end) for name, end in zip(widths, ends, strict=True)
        }

    @cached_property
    def cycle_spans(self) -> list[tuple[Cycle, slice]]:
        """Each cycle with its terms."""
        start, spans = max((span.stop for span in self.spans.values()), default=0), []
        for cycle in self.cycles:
            spans.append((cycle, slice(start, start + cycle.width)))
            start += cycle.width
        return spans

    @cached_property
    def width(self) -> int:
        spans = (*self.spans.values(), *(span for _, span in self.cycle_spans))
        return max((span.stop for span in spans), default=0)

    @property
    def is_wide(self) -> bool:
        """Whether there are so many levels and words that the matrix must stay sparse."""
        return self.width - len(self.means) > WIDEST_DENSE

    def terms(self) -> list[str]:
        names = [column.name for column in self.number_columns]
        names += [
            f"{c.name} = {to_text(level)}" for c in self.schema.categories for level in c.levels
        ]
        for name, vocabulary in self.vocabularies.items():
            names += [f"{name} has {word}" for word in vocabulary.words]
        return names + [term for cycle in self.cycles for term in cycle.terms()]

    def numbers(self, table: Table, rows: slice = slice(None)) -> Array:
        """The numeric terms alone."""
        terms = table.numbers(self.number_columns, rows)
        np.copyto(terms, self.means, where=np.isnan(terms))
        terms -= self.shifts
        terms /= self.spreads
        np.minimum(terms, LARGEST_NUMBER, out=terms)
        return np.asarray(np.maximum(terms, -LARGEST_NUMBER, out=terms))

    def with_gaps(self, table: Table) -> Array:
        """The numeric terms, with NaN where a number is missing."""
        return np.asarray((table.numbers(self.number_columns) - self.shifts) / self.spreads)

    def in_own_units(self, terms: Array) -> dict[str, Value | None]:
        """Unscale the numeric terms of one point, to values as the user would write them."""
        figures = terms[: len(self.means)] * self.spreads + self.shifts
        return {c.name: c.show(x) for c, x in zip(self.number_columns, figures, strict=True)}

    def ones(self, table: Table) -> Iterator[tuple[Array, Array]]:
        """For each categorical or text column, the rows and the terms that hold a 1."""
        for column in self.schema.categories:
            codes = table[column.name]
            rows = np.flatnonzero(codes < len(column.levels))
            yield rows, codes[rows] + self.spans[column.name].start
        for name, vocabulary in self.vocabularies.items():
            found = vocabulary.count(table[name])
            yield found.rows, found.words + self.spans[name].start

    def _cycle_entries(self, table: Table) -> tuple[Array, Array]:
        """The terms that each row's cycles set, and their values, both as (rows, entries)."""
        terms, values = [], []
        for cycle, span in self.cycle_spans:
            indices, amounts = cycle.entries(table[cycle.column.name])
            terms.append(indices + span.start)
            values.append(amounts)
        return np.hstack(terms), np.hstack(values)

    def dense(self, table: Table) -> Array:
        matrix = np.zeros((len(table), self.width))
        for start in range(0, len(table), _ROWS_IN_CACHE):
            part = slice(start, start + _ROWS_IN_CACHE)
            matrix[part, : len(self.means)] = self.numbers(table, part)
        for rows, terms in self.ones(table):
            matrix[rows, terms] = 1
        if self.cycles:
            np.put_along_axis(matrix, *self._cycle_entries(table), axis=1)
        return matrix

    def sparse(self, table: Table) -> Sparse:
        from scipy.sparse import csr_array

        # Every row has these entries. The rest, for levels and words, are all 1.
        figures = self.numbers(table)
        indices = np.indices(figures.shape, dtype=np.int32)
        rows, terms = indices[0], indices[1]
        if self.cycles:
            cycle_terms, cycle_values = self._cycle_entries(table)
            terms, figures = np.hstack([terms, cycle_terms]), np.hstack([figures, cycle_values])
            rows = np.indices(figures.shape)[0]
        all_rows, all_terms = zip((rows.ravel(), terms.ravel()), *self.ones(table), strict=True)
        rows = np.concatenate(all_rows, dtype=np.int32)
        terms = np.concatenate(all_terms, dtype=np.int32)
        values = np.ones(len(rows))
        values[: figures.size] = figures.ravel()
        return csr_array((values, (rows, terms)), shape=(len(table), self.width))

    def encode(self, table: Table) -> Array | Sparse:
        """The matrix, sparse if it is wide."""
        return self.sparse(table) if self.is_wide else self.dense(table)

    def compact(self, table: Table) -> Array | Sparse:
        """The matrix as it multiplies fastest: sparse if it is large and mostly zeros."""
        thin = self.width > 4 * len(self.schema.features) and len(table) * self.width > 500_000
        return self.sparse(table) if thin else self.encode(table)

    @cached_property
    def _categories(self) -> tuple[list[str], Array, Array]:
        """The categorical columns that have levels: their names, first terms and level counts."""
        names = [column.name for column in self.schema.categories if column.levels]
        ends = np.array([(self.spans[n].start, self.spans[n].stop) for n in names]).reshape(-1, 2)
        return names, ends[:, :1], np.diff(ends)

    @cached_property
    def _plain_rules(self) -> tuple[list[tuple[Any, ...]], list[tuple[Any, ...]]]:
        """Each number's name, mean, shift and spread, and each of `_categories`, without NumPy."""
        numbers = [column.name for column in self.number_columns]
        scales = self.means.tolist(), self.shifts.tolist(), self.spreads.tolist()
        names, starts, sizes = self._categories
        spans = starts.ravel().tolist(), sizes.ravel().tolist()
        return list(zip(numbers, *scales, strict=True)), list(zip(names, *spans, strict=True))

    def _entries_of_one_row(self, table: Table) -> tuple[list[int], list[float]]:
        """The indices and values of the terms that a one-row table sets.

        For so few, plain floats are quicker than NumPy's calls.
        """
        (numbers, categories), cells = self._plain_rules, table.columns
        terms, values = list(range(len(numbers))), []
        for name, mean, shift, spread in numbers:
            number = cells[name].item()
            scaled = ((mean if math.isnan(number) else number) - shift) / spread
            values.append(max(min(scaled, LARGEST_NUMBER), -LARGEST_NUMBER))
        for name, start, size in categories:
            if (code := cells[name].item()) < size:
                terms.append(start + code)
                values.append(1.0)
        return terms, values

    def times(self, table: Table, weights: Array) -> Array:
        """The matrix times `weights`, without ever holding all of it."""
        if len(table) == 1 and not (self.vocabularies or self.cycles):
            indices, amounts = self._entries_of_one_row(table)
            return np.asarray(np.dot([amounts], weights.take(indices, axis=0)))
        names, starts, sizes = self._categories
        if names and not self.vocabularies and len(names) * len(table) * weights.shape[1] < 2**18:
            codes = np.array([table.columns[name] for name in names])
            found = weights.take(codes + starts, axis=0, mode="clip") * (codes < sizes)[..., None]
            product = self.numbers(table) @ weights[: len(self.means)] + found.sum(axis=0)
            if self.cycles:
                terms, values = self._cycle_entries(table)
                product += np.einsum("re,reo->ro", values, weights[terms])
            return np.asarray(product)
        if len(table) <= 8192:
            return np.asarray(self.encode(table) @ weights)
        parts = (table.take(slice(start, start + 8192)) for start in range(0, len(table), 8192))
        return np.concatenate([self.times(part, weights) for part in parts])

    def check_fields(self, checks: FieldChecks) -> None:
        """Check that the fields match the schema.

        SciPy's compiled products trust the terms of a sparse matrix to be within its width.
        """
        super().check_fields(checks)
        numbers = len(self.schema.numbers)
        checks.numbers("means", numbers)
        checks.numbers("shifts", numbers)
        checks.positive("spreads", numbers)
        checks.require(
            self.vocabularies.keys() == {c.name for c in self.schema.texts}, "vocabularies"
        )
        checks.require(all(cycle.column in self.schema.features for cycle in self.cycles), "cycles")


def _moments(cells: Array, weights: Array) -> tuple[float, float, float, float]:
    """The mean, standard deviation, least value and range of the known cells."""
    known = ~np.isnan(cells)
    if not known.all():
        cells, weights = cells[known], weights[known]
    if not len(cells):
        return 0, 0, 0, 0
    low, high = cells.min(), cells.max()
    if low == high:
        return low, 0, low, 0
    total = weights.sum()
    mean = cells @ weights / total
    return mean, np.sqrt((cells - mean) ** 2 @ weights / total), low, high - low


def squared_norms(points: Array | Sparse) -> Array:
    if isinstance(points, np.ndarray):
        return np.asarray(np.einsum("ij,ij->i", points, points))
    return np.asarray((points * points).sum(axis=1))


def as_array(matrix: Array | Sparse) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())


def dot_products(points: Array | Sparse, others: Array | Sparse) -> Array:
    return as_array(points @ others.T)
