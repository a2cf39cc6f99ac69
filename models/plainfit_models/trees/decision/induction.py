"""Growing a decision tree from the top down. The algorithms differ only in their `SplitRules`.

The nodes of one depth are split together, so that Python's work does not grow with their number.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from plainfit_models.core.run import Run
from plainfit_models.core.table import Array, Table
from plainfit_models.trees.decision.candidates import Candidates, majorities
from plainfit_models.trees.decision.tree import Level

_LARGEST_BATCH = 2**17
"""In rows and candidate tests. It bounds the memory taken by rows that go down many branches."""


@dataclass(frozen=True)
class SplitRules:
    """How a tree chooses its splits, routes missing values and stops growing.

    `choose` picks each node's column, or -1, given the nodes' weights, and may correct the gains in
    place. Missing values go down the commonest branch, down all by weight, or down their own; the
    last also makes every split binary. A cut lies midway, or else at a value that the data holds.
    """

    missing: Literal["commonest", "spread", "own"]
    max_depth: int | None
    choose: Callable[[Candidates, Array], Array]
    measure: Literal["entropy", "gini", "error"] = "entropy"
    least: float = 0.0
    least_share: float = 0.0
    cut_at_value: bool = False

    def may_split(self, counts: Array, depth: int) -> Array:
        """Which of the nodes with these class weights are mixed, shallow and heavy enough."""
        weights = counts.sum(axis=-1)
        is_mixed = counts.max(axis=-1) < weights * (1 - 1e-12)
        return np.asarray(is_mixed & (depth != self.max_depth) & (weights >= 2 * self.least - 1e-9))


class _Batch(NamedTuple):
    """Neighbouring nodes of one depth. Node i has the rows from `bounds[i]` to `bounds[i + 1]`."""

    depth: int
    counts: Array
    rows: Array
    weights: Array
    bounds: Array

    def halves(self) -> list["_Batch"]:
        depth, counts, rows, weights, bounds = self
        node = len(counts) // 2
        row = bounds[node]
        return [
            _Batch(depth, counts[:node], rows[:row], weights[:row], bounds[: node + 1]),
            _Batch(depth, counts[node:], rows[row:], weights[row:], bounds[node:] - row),
        ]


class TreeGrower:
    """Grows any number of decision trees on a table, whose columns it sorts into ranks once."""

    def __init__(self, table: Table, rules: SplitRules) -> None:
        self.rules, self.classes = rules, len(table.schema.classes)
        features = table.schema.features
        self.codes = np.empty((len(features), len(table)), dtype=np.uint32)
        self.values: dict[int, Array] = {}
        for j, column in enumerate(features):
            if column.is_number:
                values, self.codes[j] = np.unique(table[column.name], return_inverse=True)
                self.values[j] = values[~np.isnan(values)]
            else:
                self.codes[j] = table[column.name]
        self.ordered = np.array([column.is_number for column in features])
        self.sizes = np.array([len(self.values.get(j, c.levels)) for j, c in enumerate(features)])
        self.y = table.y.astype(np.uint32)
        self._room = np.empty((4 * self.sizes.max() + 4, self.classes))

    def grow(self, weights: Array, run: Run, answers: Array | None = None) -> list[Level]:
        """Grow a tree, splitting each node on its best test, and return it from the top down.

        The class that it predicts for each row is written to `answers`.
        """
        rows = np.arange(len(weights), dtype=np.uint32)
        root = np.bincount(self.y, weights, self.classes)[None]
        pending = [_Batch(0, root, rows, np.array(weights), np.array([0, len(rows)]))]
        levels, placed, total = [], 0.0, root.sum()
        while pending:
            batch = pending.pop()
            count = len(batch.counts)
            if count > 1 and len(batch.rows) + count * len(self.codes) > _LARGEST_BATCH:
                pending += reversed(batch.halves())
                continue
            run.progress(placed / total, "growing the tree")
            if (may_split := self.rules.may_split(batch.counts, batch.depth)).any():
                level, children = self._split(batch, self._candidates(batch, may_split))
                pending += [children] if len(children.counts) else []
            else:
                level = Level.of_leaves(batch.depth, batch.counts)
            levels.append(level if run.full_trace else level._replace(candidates=None))
            if len(leaves := batch.counts[level.branches == 0]):
                placed += leaves.sum()
                if answers is not None:
                    answers[batch.rows] = majorities(batch.counts).repeat(np.diff(batch.bounds))
        return sorted(levels, key=lambda level: level.depth)

    def _candidates(self, batch: _Batch, may_split: Array) -> Candidates:
        from plainfit_models.trees.decision.split_kernels import best_splits

        rules, nodes = self.rules, may_split.nonzero()[0]
        table = self.codes, self.sizes, self.ordered, self.y, self._room
        measure = ("entropy", "gini", "error").index(rules.measure)
        limits = measure, rules.missing == "own", float(rules.least), float(rules.least_share)
        sample = batch.rows, batch.weights, batch.bounds
        return Candidates(*best_splits(*table, *limits, nodes, *sample))

    def _split(self, batch: _Batch, candidates: Candidates) -> tuple[Level, _Batch]:
        """The batch's nodes with their tests, and their children."""
        from plainfit_models.trees.decision.partition_kernels import find_routes, send_down

        columns = self.rules.choose(candidates, batch.counts.sum(axis=1))
        is_split, every_node = columns >= 0, np.arange(len(columns))
        chosen = Candidates(*np.array(candidates)[:, every_node, columns] * is_split)
        slots = np.where(self.ordered[columns], 3, self.sizes[columns] + 1) * is_split
        missing = ("commonest", "spread", "own").index(self.rules.missing)
        table = self.codes, self.sizes, self.ordered, missing
        tests = columns, chosen.lows.astype(np.int64), slots
        sample = batch.rows, batch.weights, batch.bounds
        routes, branches, shares, taken = find_routes(*table, *tests, *sample)
        children = send_down(self.y, self.classes, branches, shares, taken, *sample)
        cuts = map(self.threshold, columns.tolist(), chosen.lows.tolist(), chosen.highs.tolist())
        level = Level(
            depth=batch.depth,
            counts=batch.counts,
            columns=columns,
            thresholds=np.fromiter(cuts, float),
            gains=np.column_stack([chosen.gains, chosen.gain_ratios()]),
            branches=branches,
            slots=slots,
            routes=routes,
            candidates=candidates,
        )
        return level, _Batch(batch.depth + 1, *children)

    def threshold(self, column: int, low_code: float, high_code: float) -> float:
        """The cut between two of a column's codes, or NaN if it does not hold numbers."""
        if (values := self.values.get(column)) is None:
            return np.nan
        low, high = values.item(int(low_code)), values.item(int(high_code))
        middle = float(f"{(low + high) / 2:.15g}")
        if not low <= middle < high:
            return float(low)
        if self.rules.cut_at_value:
            return float(values[values.searchsorted(middle, side="right") - 1])
        return middle
