"""Growing a decision tree from the top down. The algorithms differ only in their `SplitRules`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Literal

import numpy as np

from plainfit_models.core.run import Run
from plainfit_models.core.table import Array, Table
from plainfit_models.trees.decision.candidates import Candidates, first_highest
from plainfit_models.trees.decision.growth_trace import GrowthTrace
from plainfit_models.trees.decision.tree import Node


@dataclass(frozen=True)
class SplitRules:
    """How a tree chooses its splits, routes missing values and stops growing.

    `choose` picks a column, given the node's weight, and may correct the gains in place. Missing
    values go down the commonest branch, down all by weight, or down their own; the last also makes
    every split binary. A cut lies midway, or else at a value that the data holds.
    """

    missing: Literal["commonest", "spread", "own"]
    max_depth: int | None
    choose: Callable[[Candidates, float], int | None]
    measure: Literal["entropy", "gini", "error"] = "entropy"
    least: float = 0.0
    least_share: float = 0.0
    cut_at_value: bool = False


_Sample = tuple[Array, Array]
"""The rows that reach a node, and their weights there."""


class TreeGrower:
    """Grows any number of decision trees on a table, whose columns it sorts into ranks once."""

    def __init__(self, table: Table, rules: SplitRules) -> None:
        from plainfit_models.trees.decision import partition_kernels, split_kernels

        self.rules, self.classes = rules, len(table.schema.classes)
        features = table.schema.features
        self.codes = np.empty((len(features), len(table)), dtype=np.int32)
        self.values: dict[int, Array] = {}
        for j, column in enumerate(features):
            if column.is_number:
                values = np.unique(table[column.name])
                self.codes[j] = values.searchsorted(table[column.name])
                self.values[j] = values[~np.isnan(values)]
            else:
                self.codes[j] = table[column.name]
        self.ordered = np.array([column.is_number for column in features])
        self.sizes = np.array([len(self.values.get(j, c.levels)) for j, c in enumerate(features)])
        self.y = table.y.astype(np.int32)
        room = np.empty((4 * self.sizes.max() + 4, self.classes))
        measure = ("entropy", "gini", "error").index(rules.measure)
        self._missing = ("commonest", "spread", "own").index(rules.missing)
        self._partition = partition_kernels.partition
        self._best_splits = partial(
            split_kernels.best_splits,
            *(self.codes, self.sizes, self.ordered, self.y, room),
            *(measure, rules.missing == "own", float(rules.least), float(rules.least_share)),
        )

    def grow(
        self,
        weights: Array,
        run: Run,
        trace: GrowthTrace | None = None,
        answers: Array | None = None,
    ) -> Node:
        """Grow a tree, splitting each node on its best test, depth first.

        The class that it predicts for each row is written to `answers`.
        """
        root = Node(np.bincount(self.y, weights, self.classes).tolist())
        pending = [(root, (np.arange(len(weights)), np.array(weights)), 0)]
        placed, total = 0.0, sum(root.counts)
        while pending:
            node, sample, depth = pending.pop()
            weight, column = sum(node.counts), None
            if trace and trace.is_finished:
                trace = None
            if self._may_split(node, weight, depth):
                run.progress(placed / total, "growing the tree")
                candidates = Candidates(*self._best_splits(*sample).tolist())
                column = self.rules.choose(candidates, weight)
                if trace:
                    trace.record_choice(node, candidates, column, self._threshold)
            if column is None:
                placed += weight
                if answers is not None:
                    rows, _ = sample
                    answers[rows] = first_highest(enumerate(n / weight for n in node.counts))
                continue
            samples = self._split(node, column, candidates, sample)
            if trace:
                trace.name_children(node)
            for route in reversed(range(len(samples))):
                pending.append((node.children[route], samples[route], depth + 1))
        return root

    def _may_split(self, node: Node, weight: float, depth: int) -> bool:
        mixed = max(node.counts) < weight * (1 - 1e-12)
        return mixed and depth != self.rules.max_depth and weight >= 2 * self.rules.least - 1e-9

    def _split(
        self, node: Node, column: int, candidates: Candidates, sample: _Sample
    ) -> list[_Sample]:
        """Give a node its test and its children, and return the rows that reach each child."""
        node.column, node.gain = column, candidates.gains[column]
        node.gain_ratio = candidates.gain_ratio(column)
        ordered = column in self.values
        if ordered:
            node.threshold = self._threshold(column, candidates)
        test = self.codes[column], self.sizes.item(column), int(candidates.lows[column]), ordered
        routes, rows, weights, ends, counts = self._partition(
            *test, self._missing, self.y, self.classes, *sample
        )
        node.routes, node.children = routes.tolist(), [Node(each) for each in counts.tolist()]
        bounds = pairwise([0, *ends.tolist()])
        return [(rows[start:end], weights[start:end]) for start, end in bounds]

    def _threshold(self, column: int, candidates: Candidates) -> float:
        values = self.values[column]
        low = values.item(int(candidates.lows[column]))
        high = values.item(int(candidates.highs[column]))
        middle = float(f"{(low + high) / 2:.15g}")
        if not low <= middle < high:
            return float(low)
        if self.rules.cut_at_value:
            return float(values[values.searchsorted(middle, side="right") - 1])
        return middle
