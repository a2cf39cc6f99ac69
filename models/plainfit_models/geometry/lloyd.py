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

_BLOCK, _CHUNK = 256, 128


class LloydRun(NamedTuple):
    """J after each assignment, and under a full trace the centres and labels that gave it."""

    centres: Array
    labels: Array
    history: list[float]
    working: list[tuple[Array, Array]]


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
    """Holds the points as each step needs them, for any number of starts."""

    def __init__(self, points: Array | Sparse, weights: Array) -> None:
        self.points, self.weights = points, np.array(weights)
        self._blocks, (count, terms) = None, points.shape
        if isinstance(points, np.ndarray) and terms:
            self.points, self._norms = np.ascontiguousarray(points), squared_norms(points)
            whole, rest = divmod(count, _BLOCK)
            self._blocks = np.zeros((whole + (rest > 0), terms, _BLOCK), np.float32)
            with np.errstate(over="ignore"):
                self._blocks[:whole] = points[: count - rest].reshape(whole, _BLOCK, terms).mT
                self._blocks[whole:, :, :rest] = points[count - rest :].T

    def descend(self, centres: Array, iterations: int, tolerance: float, run: Run) -> LloydRun:
        """Assign and move in turn, until J falls by no more than `tolerance` of itself."""
        history, working = list[float](), []
        for step in range(iterations + 1):
            run.progress(step / (iterations + 1), f"iteration {step + 1}")
            labels, sums, totals, cost = self._assign(centres, run)
            settled = bool(history) and history[-1] - cost <= tolerance * cost
            # J cannot rise, except by rounding error.
            history.append(min(cost, history[-1]) if history else cost)
            if run.full_trace:
                working.append((centres, labels))
            if settled or step == iterations:
                break
            means = sums / np.maximum(totals, 1e-300)[:, None]
            centres = np.where(totals[:, None] > 0, means, centres)
        return LloydRun(centres, labels, history, working)

    def _assign(self, centres: Array, run: Run) -> tuple[Array, Array, Array, float]:
        blocks, weights = self._blocks, self.weights
        if blocks is None:
            squared = squared_distances(self.points, centres)
            labels = squared.argmin(axis=1)
            held = np.eye(len(centres))[labels].T * weights
            return labels, held @ self.points, held.sum(axis=1), weights @ squared.min(axis=1)
        from plainfit_models.geometry.lloyd_kernels import assign

        labels, means = np.empty(len(weights), np.int32), np.ascontiguousarray(centres)

        def work(part: slice) -> tuple[Array, Array, float]:
            rows = slice(part.start * _BLOCK, part.stop * _BLOCK)
            exact = self.points[rows], self._norms[rows], weights[rows]
            return assign(blocks[part], *exact, means, labels[rows])

        # Equal parts, in fours so that no core waits, and the same on every machine.
        shares = 4 * math.ceil(len(blocks) / (4 * _CHUNK)) if len(blocks) > _CHUNK else 1
        ends = [len(blocks) * share // shares for share in range(shares + 1)]
        found = (run.map if shares > 1 else map)(work, map(slice, ends, ends[1:]))
        sums, totals, cost = (np.sum(each, axis=0) for each in zip(*found, strict=True))
        return labels, sums, totals, float(cost)
