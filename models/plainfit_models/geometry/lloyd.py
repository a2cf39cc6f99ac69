"""Lloyd's algorithm, and k-means++ to start it."""

import math
from typing import NamedTuple

import numpy as np

from plainfit_models.core.run import Run
from plainfit_models.core.table import Array
from plainfit_models.geometry.distances import squared_distances
from plainfit_models.preprocessing.design_matrix import (
    Sparse,
    as_array,
    dot_products,
    squared_norms,
)

_ROWS_A_SHARE = 65_536


class LloydRun(NamedTuple):
    """J after each assignment, and under a full trace the centres and labels that gave it."""

    centres: Array
    labels: Array
    history: list[float]
    working: list[tuple[Array, Array]]


class _Assignment(NamedTuple):
    """Each row's label and lead, each cluster's sum and total weight in each term, and J."""

    centres: Array
    labels: Array
    leads: Array
    sums: Array
    totals: Array
    cost: float

    def means(self) -> Array:
        """A centre stays where it is in any term that none of its rows knows."""
        return np.where(self.totals > 0, self.sums / np.maximum(self.totals, 1e-300), self.centres)

    def keeps_the_precision_of(self, before: "_Assignment") -> bool:
        """A figure that falls steeply has lost digits to the subtraction."""
        return self.cost >= 0.75 * before.cost and bool((self.totals >= 0.5 * before.totals).all())


def kmeans_plus_plus(
    points: Array | Sparse, weights: Array, k: int, rng: np.random.Generator
) -> Array:
    """Each next centre is the best of a few rows, drawn by their squared distance from the rest."""
    if len(weights) > (most := max(20_000, 20 * k)):
        sample = rng.choice(len(weights), most, replace=False)
        points, weights = points[sample], weights[sample]
    chosen, least, norms = [], np.full(len(weights), np.inf), squared_norms(points)
    odds, tries = weights, 1
    for _ in range(k):
        rows = rng.choice(len(weights), tries, p=odds / odds.sum())
        squared = norms[rows, None] + norms - 2 * dot_products(points[rows], points)
        trials = np.clip(squared, 0, least)
        best = int((trials @ weights).argmin())
        chosen.append(rows[best])
        least, tries = trials[best], 2 + int(np.log(k))
        odds = least * weights if least.any() else weights
    return as_array(points[np.array(chosen)])


class Lloyd:
    """Holds the points as each step needs them, for any number of starts.

    `gaps` marks the missing numbers among the first terms. J is lowered over the known cells alone,
    so a missing number pulls no centre anywhere.
    """

    def __init__(self, points: Array | Sparse, weights: Array, gaps: Array | None = None) -> None:
        self.points, self.weights = points, np.array(weights)
        self._gaps = gaps if gaps is not None and gaps.any() else np.zeros((len(weights), 0), bool)
        self._is_dense = isinstance(points, np.ndarray) and points.shape[1] > 0
        if self._is_dense:
            self._cells = np.ascontiguousarray(points)
            if self._gaps.size:  # The kernel takes a missing number as NaN.
                self._cells = self._cells.copy()
                self._cells[:, : self._gaps.shape[1]][self._gaps] = np.nan
            self._norms = squared_norms(self._cells)

    def descend(self, centres: Array, iterations: int, tolerance: float, run: Run) -> LloydRun:
        """Assign and move in turn, until J falls by no more than `tolerance` of itself."""
        history, working, now = list[float](), [], self._assign(centres, run)
        for step in range(iterations + 1):
            run.progress(step / (iterations + 1), f"iteration {step + 1}")
            settled = bool(history) and history[-1] - now.cost <= tolerance * now.cost
            # J cannot rise, except by rounding error.
            history.append(min(now.cost, history[-1]) if history else now.cost)
            if run.full_trace:
                working.append((now.centres, now.labels))
            if settled or step == iterations:
                break
            now = self._step(now, run)
        return LloydRun(now.centres, now.labels, history, working)

    def _step(self, before: _Assignment, run: Run) -> _Assignment:
        """Few rows change cluster in a step, so the sums are corrected for those rows alone.

        Moving a centre to its rows' mean lowers J by their weight times the squared move. If
        the corrections cost precision, the sums are worked out afresh.
        """
        centres = before.means()
        if self._is_dense:
            squared_moves = (centres - before.centres) ** 2
            fall = float(np.vdot(before.totals, squared_moves))
            moved = before._replace(centres=centres, cost=before.cost - fall)
            after = self._reassign(moved, np.sqrt(squared_moves.sum(axis=1)), run)
            if after.keeps_the_precision_of(before):
                return after
        return self._assign(centres, run)

    def _assign(self, centres: Array, run: Run) -> _Assignment:
        if not self._is_dense:
            return self._assign_sparse(centres)
        unlabelled, no_leads = np.full(len(self.weights), -1, np.int32), np.zeros(len(self.weights))
        nothing = np.zeros(centres.shape)
        start = _Assignment(centres, unlabelled, no_leads, nothing, nothing, 0.0)
        return self._reassign(start, np.zeros(len(centres)), run)

    def _assign_sparse(self, centres: Array) -> _Assignment:
        from scipy.sparse import csr_array

        squared = squared_over_known(self.points, self._gaps, centres)
        labels, rows, count = squared.argmin(axis=1), np.arange(len(squared)), self._gaps.shape[1]
        members = csr_array((self.weights, (labels, rows)), shape=(len(centres), len(rows)))
        sums = as_array(members @ self.points)
        totals = np.repeat(members.sum(axis=1)[:, None], sums.shape[1], axis=1)
        if count:
            sums[:, :count] = members @ (as_array(self.points[:, :count]) * ~self._gaps)
            totals[:, :count] = members @ ~self._gaps
        cost = float(self.weights @ squared[rows, labels])
        return _Assignment(centres, labels, np.zeros(0), sums, totals, cost)

    def _reassign(self, before: _Assignment, moves: Array, run: Run) -> _Assignment:
        """`moves` is how far each centre has gone. It uses up the leads of `before`."""
        from plainfit_models.geometry.lloyd_kernels import reassign

        labels, centres = np.empty_like(before.labels), np.ascontiguousarray(before.centres)
        losses = moves + moves.max()

        def work(rows: slice) -> tuple[Array, Array, float]:
            fixed = self._cells[rows], self._norms[rows], self.weights[rows]
            changing = before.labels[rows], labels[rows], before.leads[rows]
            return reassign(*fixed, *changing, centres, losses)

        # Equal parts, in fours so that no core waits, and the same on every machine.
        count = len(labels)
        shares = 4 * math.ceil(count / (4 * _ROWS_A_SHARE)) if count > _ROWS_A_SHARE else 1
        ends = [count * share // shares for share in range(shares + 1)]
        found = (run.map if shares > 1 else map)(work, map(slice, ends, ends[1:]))
        sums, totals, cost = (np.sum(each, axis=0) for each in zip(*found, strict=True))
        return before._replace(
            labels=labels,
            sums=before.sums + sums,
            totals=before.totals + totals,
            cost=before.cost + float(cost),
        )


def squared_over_known(points: Array | Sparse, gaps: Array, centres: Array) -> Array:
    """Squared distances that leave out missing numbers, which `gaps` marks in the first terms."""
    squared, rows = squared_distances(points, centres), np.flatnonzero(gaps.any(axis=1))
    if len(rows):
        count, partial = gaps.shape[1], points[rows]
        numbers, is_known = as_array(partial[:, :count]), ~gaps[rows]
        of_numbers = [squared_norms((numbers - centre[:count]) * is_known) for centre in centres]
        squared[rows] = np.transpose(of_numbers)
        if count < centres.shape[1]:
            squared[rows] += squared_distances(partial[:, count:], centres[:, count:])
    return squared
