"""Finding each row's nearest stored rows. Every row tied with the k-th counts too."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from plainfit_models.core.explanations import Explanation, Neighbour, Neighbours
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.model import Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table
from plainfit_models.geometry.distances import Metric
from plainfit_models.preprocessing.design_matrix import Sparse, squared_norms

_TIE = 1e-9
_FOLD, _ASKERS_AT_ONCE = 32, 64


@dataclass(frozen=True, eq=False)
class NeighbourPairs:
    """Pairs for `count` asking rows, sorted by `asker` (from 0), then distance, then row."""

    count: int
    askers: Array
    rows: Array
    distances: Array

    def each(self, figures: Array | None = None) -> Iterator[tuple[Array, Array]]:
        """Each asker's rows, with their distances or other `figures`."""
        figures = self.distances if figures is None else figures
        ends = np.bincount(self.askers, minlength=self.count).cumsum()[:-1]
        return zip(np.split(self.rows, ends), np.split(figures, ends), strict=True)

    def nearest(self, k: int) -> "NeighbourPairs":
        starts = self.askers.searchsorted(np.arange(self.count + 1))
        limits = self.distances[np.minimum(starts[:-1] + k, starts[1:]) - 1]
        return self.where(self.distances <= limits[self.askers] * (1 + _TIE) + 1e-12)

    def where(self, kept: Array) -> "NeighbourPairs":
        return NeighbourPairs(self.count, self.askers[kept], self.rows[kept], self.distances[kept])


def _sorted(count: int, askers: Array, rows: Array, distances: Array) -> NeighbourPairs:
    return NeighbourPairs(count, askers, rows, distances).where(
        np.lexsort((rows, distances, askers))
    )


def search(
    between: Callable[[slice], Array], count: int, stored: int, k: int
) -> Iterator[NeighbourPairs]:
    """Search by brute force, given the distances from any stretch of the `count` asking rows."""
    step, k = max(2**18 // stored, 1), min(k, stored)
    for start in range(0, count, step):
        distances = between(slice(start, start + step))
        limits = np.partition(distances, k - 1, axis=1)[:, k - 1, None]
        askers, rows = np.nonzero(distances <= limits * (1 + _TIE) + 1e-12)
        yield _sorted(len(distances), askers, rows, distances[askers, rows])


@dataclass(frozen=True, eq=False)
class NeighbourIndex(Stored, kind="memory"):
    """Training rows, to be searched."""

    metric: Metric
    table: Table

    @cached_property
    def points(self) -> Array | Sparse:
        return self.metric.points(self.table)

    def nearest(self, table: Table, k: int) -> Iterator[NeighbourPairs]:
        """The neighbours of consecutive stretches of rows."""
        asking, stored = self.metric.points(table), len(self.table)
        dense = self.metric.is_vector and isinstance(asking, np.ndarray) and asking.shape[1] > 0
        if not dense or stored < 4 * _FOLD * k or stored < 2000:
            yield from search(
                lambda part: self.metric.between(asking[part], self.points), len(table), stored, k
            )
            return
        shortlist = self._by_tree if asking.shape[1] <= 8 else self._by_products
        for start in range(0, len(table), _ASKERS_AT_ONCE):
            part = asking[start : start + _ASKERS_AT_ONCE]
            askers, rows = shortlist(part, k)
            pieces = np.array_split(np.arange(len(rows)), len(rows) // 2**15 + 1)
            squared = [squared_norms(part[askers[i]] - self.points[rows[i]]) for i in pieces]
            distances = self.metric.from_squared(np.concatenate(squared))
            yield _sorted(len(part), askers, rows, distances).nearest(k)

    def explain(
        self, table: Table, k: int, weigh: Callable[[NeighbourPairs], Array]
    ) -> list[Explanation]:
        found = self.nearest(table, k)
        return [each for some in found for each in shown(self.table, some, weigh(some))]

    @cached_property
    def _tree(self) -> Any:
        from scipy.spatial import KDTree

        return KDTree(self.points)

    def _by_tree(self, asking: Array, k: int) -> tuple[Array, Array]:
        radii = self._tree.query(asking, [k])[0][:, 0] * (1 + 2 * _TIE) + 1e-11
        found = self._tree.query_ball_point(asking, radii)
        return np.repeat(np.arange(len(found)), [len(rows) for rows in found]), np.concatenate(
            found
        )

    @cached_property
    def _rough(self) -> tuple[Array, float, Array]:
        """A centre, a radius, and (−2x, ‖x‖²) within them as single-precision columns.

        About the median, a category's term is zero in most rows, and can often be left out.
        """
        centre = np.median(self.points[:: len(self.points) // 1000], axis=0)
        inside = self.points - centre
        radius = float(squared_norms(inside).max()) ** 0.5 or 1.0
        inside /= radius
        columns = np.zeros((len(centre) + 1, -(-len(inside) // _FOLD) * _FOLD), dtype=np.float32)
        columns[-1] = 1e30
        columns[:-1, : len(inside)], columns[-1, : len(inside)] = inside.T, squared_norms(inside)
        columns[:-1] *= -2
        return centre, radius, columns

    def _by_products(self, asking: Array, k: int) -> tuple[Array, Array]:
        """Every row that rounding leaves in the running, by one rough matrix product.

        The k-th least of the minima of groups of rows bounds the k-th distance, so only groups
        whose minimum is within it are looked into.
        """
        centre, radius, columns = self._rough
        inside = np.clip((asking - centre) / radius, -1e12, 1e12)
        factors = np.column_stack([inside, np.ones(len(inside))]).astype(np.float32)
        used = factors.any(axis=0)
        rough = factors[:, used] @ columns[used] if used.mean() < 0.8 else factors @ columns
        groups = rough.reshape(len(inside), _FOLD, -1)
        minima = groups.min(axis=1)
        slack = 1.2e-7 * (len(columns) + 2) * (1 + np.sqrt(squared_norms(inside))) ** 2
        limits = np.minimum(np.partition(minima, k - 1, axis=1)[:, k - 1] + slack, 1e29)
        askers, indices = np.divmod(np.flatnonzero(minima <= limits[:, None]), minima.shape[1])
        pairs, layers = np.nonzero(groups[askers, :, indices] <= limits[askers, None])
        return askers[pairs], layers * minima.shape[1] + indices[pairs]

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        checks.require(len(self.table), "table")


def alike_together(table: Table) -> Array:
    """An order in which neighbouring rows share levels, so that a search skips most terms."""
    return np.lexsort([table.rows, *(table[column.name] for column in table.schema.categories)])


def closeness(found: NeighbourPairs) -> Array:
    """Weights of 1/d². Where a neighbour is the very row asked about, it alone counts."""
    least = found.distances[found.askers.searchsorted(found.askers)]
    ratios = (least / np.maximum(found.distances, 1e-12)) ** 2
    return np.where(least > 1e-9, ratios, found.distances <= 1e-9)


def poll(table: Table, found: NeighbourPairs, weights: Array, targets: Array) -> Array:
    """Each asker's weighted mean of its pairs' targets, or weighted share of each class."""
    totals = np.bincount(found.askers, weights, found.count)
    if table.schema.traits.answers_numbers:
        return np.asarray(np.bincount(found.askers, weights * targets, found.count) / totals)
    classes = len(table.schema.classes)
    votes = np.bincount(found.askers * classes + targets, weights, found.count * classes)
    return np.asarray(votes.reshape(-1, classes) / totals[:, None])


def answers(polls: list[Array]) -> Predictions:
    joined = np.concatenate(polls)
    return Predictions(joined) if joined.ndim == 1 else Predictions.most_probable(joined)


def as_neighbour(table: Table, row: int, distance: float) -> Neighbour:
    """A training row as an explanation lists it, with its name first if it has one."""
    found = Neighbour(row=int(table.rows[row]), distance=distance, values=table.record(row))
    return found if table.names is None else {"name": table.names[row], **found}


def shown(table: Table, found: NeighbourPairs, weights: Array) -> Iterator[Neighbours]:
    """Each asker's nearest few as an explanation."""
    assert table.schema.target is not None
    for (rows, distances), (_, shares) in zip(found.each(), found.each(weights), strict=True):
        neighbours: list[Neighbour] = [
            as_neighbour(table, row, float(distance))
            | {
                "weight": float(share / shares.sum()),
                "target": table.schema.target.show(table.y[row]),
            }
            for row, distance, share in zip(rows[:10], distances, shares, strict=False)
        ]
        yield {"kind": "neighbours", "count": len(rows), "neighbours": neighbours}


def check_remembered(model: Model, rows: Table, k: int, checks: FieldChecks) -> None:
    """Refuse a stored model unless the rows that it remembers can answer for it."""
    checks.require(k > 0, "k")
    checks.require(len(rows) and rows.schema.target == model.schema.target, "schema")
    is_known = rows.y < len(model.labels) if model.labels else np.isfinite(rows.y)
    checks.require(is_known.all(), "schema")
