"""Growing a decision tree from the top down. The algorithms differ only in their `SplitRules`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from plainfit_models.core.run import Run
from plainfit_models.core.schema import spell
from plainfit_models.core.table import Array, Table
from plainfit_models.trees.candidates import Candidates, first_highest, highest_gain
from plainfit_models.trees.decision_tree import Node


@dataclass(frozen=True)
class SplitRules:
    """`choose` picks a column, given the node's weight, and may correct the gains in place.

    Missing values go down the commonest branch, down all by weight, or down their own; the last
    also makes every split binary. A cut lies midway, or else at a value that the data holds.
    """

    missing: Literal["commonest", "spread", "own"]
    max_depth: int | None
    choose: Callable[[Candidates, float], int | None] = highest_gain
    measure: Literal["entropy", "gini", "error"] = "entropy"
    least: float = 0.0
    least_share: float = 0.0
    cut_at_value: bool = False


class TreeGrower:
    """Holds each column as ranks, sorted once for any number of trees."""

    def __init__(self, table: Table, rules: SplitRules) -> None:
        self.table, self.rules = table, rules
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
        self._room = np.empty((4 * self.sizes.max() + 4, len(table.schema.classes)))

    def grow(self, weights: Array, run: Run, answers: Array | None = None) -> Node:
        """A tree and its trace; or else, in `answers`, the class that it gives each row."""
        from plainfit_models.trees.partition_kernels import partition
        from plainfit_models.trees.split_kernels import best_splits

        rules, classes, traced = self.rules, self._room.shape[1], answers is None
        measure = ("entropy", "gini", "error").index(rules.measure)
        missing = ("commonest", "spread", "own").index(rules.missing)
        data = self.codes, self.sizes, self.ordered, self.y, self._room
        limits = measure, rules.missing == "own", float(rules.least), float(rules.least_share)
        root = Node(np.bincount(self.y, weights, classes).tolist())
        pending = [(root, np.arange(len(weights)), np.array(weights), 0, "root")]
        placed, total = 0.0, sum(root.counts)
        while pending:
            node, rows, shares, depth, place = pending.pop()
            weight, most, column = sum(node.counts), max(node.counts), None
            mixed = most < weight * (1 - 1e-12)
            if mixed and depth != rules.max_depth and weight >= 2 * rules.least - 1e-9:
                run.progress(placed / total, "growing the tree")
                candidates = Candidates(*best_splits(*data, *limits, rows, shares).tolist())
                column = rules.choose(candidates, weight)
                if traced := traced and (run.full_trace or len(run.traced) < 100):
                    self._trace(run, node, place, candidates, column)
            if column is None:
                if answers is not None:
                    answers[rows] = first_highest(enumerate(n / weight for n in node.counts))
                placed += weight
                continue
            test = self._set_test(node, column, candidates)
            routes, rows, shares, ends, counts = partition(
                *test, missing, self.y, classes, rows, shares
            )
            node.routes, node.children = routes.tolist(), [*map(Node, counts.tolist())]
            bounds = [0, *ends.tolist()]
            for route in reversed(range(len(counts))):
                name = self._place(place, node, route) if traced else ""
                part = slice(bounds[route], bounds[route + 1])
                pending.append((node.children[route], rows[part], shares[part], depth + 1, name))
        return root

    def _threshold(self, column: int, candidates: Candidates) -> float:
        values = self.values[column]
        low, high = (
            values.item(int(candidates.lows[column])),
            values.item(int(candidates.highs[column])),
        )
        middle = float(f"{(low + high) / 2:.15g}")
        if not low <= middle < high:
            return float(low)
        if self.rules.cut_at_value:
            return float(values[values.searchsorted(middle, side="right") - 1])
        return middle

    def _set_test(
        self, node: Node, column: int, candidates: Candidates
    ) -> tuple[Array, int, int, bool]:
        """Returns the test as `partition` takes it."""
        node.column, node.gain = column, candidates.gains[column]
        node.gain_ratio = candidates.gain_ratio(column)
        if ordered := column in self.values:
            node.threshold = self._threshold(column, candidates)
        return self.codes[column], self.sizes.item(column), int(candidates.lows[column]), ordered

    def _place(self, above: str, node: Node, route: int) -> str:
        column = self.table.schema.features[node.column]
        if column.is_number:
            test = f"{column.name} {('<=', '>')[route]} {column.show(node.threshold)}"
        else:
            test = f"{column.name} = {spell(column.levels[node.routes.index(route)])}"
        return test if above == "root" else f"{above[-300:]}, {test}"

    def _trace(
        self, run: Run, node: Node, place: str, candidates: Candidates, chosen: int | None
    ) -> None:
        features = self.table.schema.features
        shares = np.array([count for count in node.counts if count]) / sum(node.counts)
        gains = candidates.gains
        working = {
            features[j].name: {"gain": gains[j], "gain_ratio": candidates.gain_ratio(j)}
            | (
                {"threshold": features[j].show(self._threshold(j, candidates))}
                if self.ordered[j]
                else {}
            )
            for j in np.flatnonzero(candidates.tried).tolist()
        }
        run.trace(
            node=place,
            rows=sum(node.counts),
            entropy=float(-shares @ np.log2(shares)),
            attribute=None if chosen is None else features[chosen].name,
            gain=None if chosen is None else gains[chosen],
            **({"candidates": working} if run.full_trace else {}),
        )
