"""The design matrix: a mixed table as numbers, by rules that are learned from the training rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from plainfit_models.core.schema import Column, Schema, Value, spell
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import LARGEST_NUMBER, Array, Table
from plainfit_models.preprocessing.words import Vocabulary

Scale = Literal["standard", "range", "none"]
Sparse = Any
"""A SciPy CSR array. SciPy is large, so it is imported only where one is made."""

WIDEST_DENSE = 300
_ROWS_IN_CACHE = 4096


@dataclass(frozen=True, eq=False)
class DesignMatrix(Stored, kind="design"):
    """The terms are the numbers, then one for each level, then one for each word.

    A number becomes (x − shift) / spread, and a missing one its column's mean. A level or a word
    is 1 where it is present, so a missing or unseen one is all zeros.
    """

    schema: Schema
    means: Array
    shifts: Array
    spreads: Array
    vocabularies: dict[str, Vocabulary]

    @classmethod
    def fit(cls, table: Table, scale: Scale) -> Self:
        weights = table.row_weights
        moments = [_moments(table[column.name], weights) for column in table.schema.numbers]
        means, deviations, lows, ranges = np.array(moments).reshape(-1, 4).T.copy()
        shifts, spreads = {
            "standard": (means, deviations),
            "range": (lows, ranges),
            "none": (np.zeros_like(means), np.ones_like(means)),
        }[scale]
        vocabularies = {c.name: Vocabulary.fit(table[c.name]) for c in table.schema.texts}
        return cls(table.schema, means, shifts, np.where(spreads > 0, spreads, 1.0), vocabularies)

    @cached_property
    def number_columns(self) -> tuple[Column, ...]:
        return self.schema.numbers

    @cached_property
    def spans(self) -> dict[str, slice]:
        """The terms of each column."""
        widths = {column.name: 1 for column in self.number_columns}
        widths |= {column.name: len(column.levels) for column in self.schema.categories}
        widths |= {name: len(vocabulary) for name, vocabulary in self.vocabularies.items()}
        ends = np.cumsum(list(widths.values())).tolist()
        return {
            name: slice(end - widths[name], end) for name, end in zip(widths, ends, strict=True)
        }

    @cached_property
    def width(self) -> int:
        return max((span.stop for span in self.spans.values()), default=0)

    @property
    def is_wide(self) -> bool:
        """Whether there are so many levels and words that the matrix must stay sparse."""
        return self.width - len(self.means) > WIDEST_DENSE

    def terms(self) -> list[str]:
        names = [column.name for column in self.number_columns]
        names += [
            f"{c.name} = {spell(level)}" for c in self.schema.categories for level in c.levels
        ]
        for name, vocabulary in self.vocabularies.items():
            names += [f"{name} has {word}" for word in vocabulary.words]
        return names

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
        """The numeric terms of one point, as the user would write them."""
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

    def dense(self, table: Table) -> Array:
        matrix = np.zeros((len(table), self.width))
        for start in range(0, len(table), _ROWS_IN_CACHE):
            part = slice(start, start + _ROWS_IN_CACHE)
            matrix[part, : len(self.means)] = self.numbers(table, part)
        for rows, terms in self.ones(table):
            matrix[rows, terms] = 1
        return matrix

    def sparse(self, table: Table) -> Sparse:
        from scipy.sparse import csr_array

        numbers = self.numbers(table)
        cells = np.indices(numbers.shape, dtype=np.int32).reshape(2, -1)
        rows, terms = (
            np.concatenate(places, dtype=np.int32)
            for places in zip((cells[0], cells[1]), *self.ones(table), strict=True)
        )
        values = np.ones(len(rows))
        values[: numbers.size] = numbers.ravel()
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
        """Those that have levels: their names, their first terms and their counts of levels."""
        names = [column.name for column in self.schema.categories if column.levels]
        ends = np.array([(self.spans[n].start, self.spans[n].stop) for n in names]).reshape(-1, 2)
        return names, ends[:, :1], np.diff(ends)

    def times(self, table: Table, weights: Array) -> Array:
        """The matrix times `weights`, without ever holding all of it."""
        names, starts, sizes = self._categories
        if names and not self.vocabularies and len(names) * len(table) * weights.shape[1] < 2**18:
            codes = np.array([table.columns[name] for name in names])
            found = weights.take(codes + starts, axis=0, mode="clip") * (codes < sizes)[..., None]
            return np.asarray(self.numbers(table) @ weights[: len(self.means)] + found.sum(axis=0))
        if len(table) <= 8192:
            return np.asarray(self.encode(table) @ weights)
        parts = (table.take(slice(start, start + 8192)) for start in range(0, len(table), 8192))
        return np.concatenate([self.times(part, weights) for part in parts])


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
