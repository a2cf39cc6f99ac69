"""Distances between mixed rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np

from plainfit_models.core.schema import Column
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.cycles import Cycle
from plainfit_models.preprocessing.design_matrix import (
    DesignMatrix,
    Scale,
    Sparse,
    dot_products,
    squared_norms,
)

Distance = Literal["euclidean", "manhattan", "cosine", "gower"]
HALF_ROOT = 0.5**0.5


def takes(distance: Distance, column: Column) -> bool:
    return column.type != "text" or distance in ("euclidean", "cosine")


@dataclass(frozen=True, eq=False)
class Metric(Stored, kind="metric"):
    """A distance between rows of mixed columns.

    Two different categories are 1 apart, as are two texts with no word in common. A missing number
    is its column's mean, and a missing category is ½ from every other (before the square root).
    Gower's distance is the mean gap over the columns that both rows know. A date's cycles count by
    how much of the target they explain, since a faint one would otherwise part rows that are alike
    in all that matters.
    """

    design: DesignMatrix
    distance: Distance

    @classmethod
    def fit(
        cls, table: Table, scale: Scale, distance: Distance = "euclidean", with_cycles: bool = True
    ) -> Self:
        scale = "range" if distance == "gower" else scale
        return cls(DesignMatrix.fit(table, scale, with_cycles), distance)

    @property
    def is_vector(self) -> bool:
        """Whether the distance rises with the Euclidean distance between `points`."""
        return self.distance in ("euclidean", "cosine")

    @cached_property
    def _term_weights(self) -> Array:
        weights = np.ones(self.design.width)
        for cycle, span in self.design.cycle_spans:
            weights[span] = _weight(cycle)
        return weights

    def points(self, table: Table) -> Array | Sparse:
        """Encode rows as the points that `between` compares.

        They are vectors if `is_vector`, or else the numbers, categories' codes and cycles, with NaN
        where missing.
        """
        design, numbers = self.design, len(self.design.means)
        if not self.is_vector:
            cells = design.with_gaps(table) if self.distance == "gower" else design.numbers(table)
            codes = [
                np.where(table.missing(c), np.nan, table[c.name]) for c in design.schema.categories
            ]
            cycles = [cycle.coordinates(table[cycle.column.name]) for cycle in design.cycles]
            return np.column_stack([cells, *codes, *cycles])
        points = design.encode(table)
        rows, terms, values = _entries(points)
        if design.width > numbers:
            values *= np.where(terms >= numbers, HALF_ROOT, 1)
        if design.cycles:
            values *= self._term_weights[terms]
        for name in design.vocabularies:
            words = (design.spans[name].start <= terms) & (terms < design.spans[name].stop)
            lengths = _row_sums(rows, words * (values != 0), len(table))
            values /= np.where(words, np.sqrt(np.maximum(lengths, 1))[rows], 1)
        if self.distance == "cosine":
            values /= np.sqrt(np.maximum(squared_norms(points), 1e-300))[rows]
        return points

    def from_squared(self, squared: Array) -> Array:
        """Distances from squared Euclidean ones. Cosine's is 1 − cos."""
        return squared / 2 if self.distance == "cosine" else np.sqrt(squared)

    def between(self, points: Array | Sparse, others: Array | Sparse) -> Array:
        if self.is_vector:
            return self.from_squared(squared_distances(points, others))
        total, known = np.zeros((2, len(points), len(others)))
        for gaps in self.column_gaps(points, others):
            missing = np.isnan(gaps)
            total += np.where(missing, 0.5 if self.distance == "manhattan" else 0, gaps)
            known += ~missing
        if self.distance == "manhattan":
            return np.asarray(total)
        return np.where(known > 0, total / np.maximum(known, 1), 1)

    def column_gaps(self, points: Array, others: Array) -> Iterator[Array]:
        numbers, columns = len(self.design.means), len(self.design.schema.features)
        cycles = [cycle for cycle in self.design.cycles for _ in range(2 if cycle.harmonic else 1)]
        for j in range(points.shape[1]):
            gaps = np.abs(points[:, j, None] - others[:, j])
            if j < numbers:
                yield gaps
            elif j < columns:
                yield np.minimum(gaps, 1)
            else:
                yield np.minimum(gaps, 1) * _weight(cycles[j - columns])


def _weight(cycle: Cycle) -> float:
    """A cycle's weight in a distance.

    One that explains a quarter of the target's variance counts as much as a category.
    """
    return min(2 * math.sqrt(cycle.share), 1.0)


def _entries(points: Array | Sparse) -> tuple[Array, Array, Array]:
    """The row and the term of each value, and the values themselves, to be changed in place."""
    if isinstance(points, np.ndarray):
        return np.arange(len(points))[:, None], np.arange(points.shape[1]), points
    return (
        np.repeat(np.arange(points.shape[0]), np.diff(points.indptr)),
        points.indices,
        points.data,
    )


def _row_sums(rows: Array, values: Array, count: int) -> Array:
    return values.sum(axis=1) if values.ndim == 2 else np.bincount(rows, values, count)


def squared_distances(points: Array | Sparse, others: Array | Sparse) -> Array:
    if isinstance(points, np.ndarray) and isinstance(others, np.ndarray):
        if len(points) * others.size <= 50_000:
            gaps = points[:, None] - others
            return np.asarray(np.einsum("ijk,ijk->ij", gaps, gaps))
        from scipy.spatial.distance import cdist

        return np.asarray(cdist(points, others, "sqeuclidean"))
    norms = squared_norms(points)[:, None] + squared_norms(others)
    return np.asarray(np.maximum(norms - 2 * dot_products(points, others), 0))
