"""Growing a decision tree from the top down. The algorithms differ only in their `Rules`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import compress, pairwise
from typing import Literal, NamedTuple

import numpy as np

from plainfit_models.core.run import Run
from plainfit_models.core.schema import spell
from plainfit_models.core.table import Array, Table
from plainfit_models.numerics.trees import Node


class Candidates(NamedTuple):
    """Each column's best split of a node. A column with none has `tried` 0."""

    gains: list[float]
    split_information: list[float]
    lows: list[float]
    highs: list[float]
    tried: list[float]

    def gain_ratio(self, column: int) -> float:
        return self.gains[column] / max(self.split_information[column], 1e-12)


def first_highest(scores: Iterable[tuple[int, float]], floor: float = -np.inf) -> int | None:
    """The first place with the highest score above `floor`. Rounding error breaks no tie."""
    best = None
    for place, score in scores:
        if score > floor + 1e-12:
            best, floor = place, score
    return best


def highest_gain(candidates: Candidates, weight: float) -> int | None:
    """Even a gain of 0 will do: it may open the way, as in XOR."""
    return first_highest(compress(enumerate(candidates.gains), candidates.tried))


@dataclass(frozen=True)
class Rules:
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


class Grower:
    """Holds each column as ranks, sorted once for any number of trees."""

    def __init__(self, table: Table, rules: Rules) -> None:
        self.table, self.rules = table, rules
        features = table.schema.features
        self.codes = np.empty((len(features), len(table)), dtype=np.int32)
        self.values: dict[int, Array] = {}
        for j, column in enumerate(features):
            if column.is_number:
                values, self.codes[j] = np.unique(table[column.name], return_inverse=True)
                self.values[j] = values[~np.isnan(values)]
            else:
                self.codes[j] = table[column.name]
        self.ordered = np.array([column.is_number for column in features])
        self.sizes = np.array([len(self.values.get(j, c.levels)) for j, c in enumerate(features)])
        self.y = table.y.astype(np.int32)
        self._room = np.empty((self.sizes.max() + 2, len(table.schema.classes)))

    def grow(self, weights: Array, run: Run, traced: bool = False) -> tuple[Node, Array]:
        """A tree, and the class that it gives each training row (that no branch shares)."""
        from plainfit_models.kernels.splits import best_splits

        rules, everyone = self.rules, np.arange(len(self.table))
        measure = ("entropy", "gini", "error").index(rules.measure)
        data = self.codes, self.sizes, self.ordered, self.y, self._room
        limits = measure, rules.missing == "own", float(rules.least), float(rules.least_share)
        root = Node(np.bincount(self.y, weights, self._room.shape[1]).tolist())
        answers = np.empty(len(everyone), dtype=np.int64)
        pending = [(root, everyone, np.array(weights), 0, "root")]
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
                answers[rows] = next(
                    c for c, n in enumerate(node.counts) if n > most - weight * 1e-12
                )
                placed += weight
                continue
            parts = self._split(node, column, candidates, rows, shares)
            for route in reversed(range(len(parts))):
                name = self._place(place, node, route) if traced else ""
                pending.append((node.children[route], *parts[route], depth + 1, name))
        return root, answers

    def _threshold(self, column: int, candidates: Candidates) -> float:
        values = self.values[column]
        low, high = values[int(candidates.lows[column])], values[int(candidates.highs[column])]
        middle = float(f"{(low + high) / 2:.15g}")
        if not low <= middle < high:
            return float(low)
        if self.rules.cut_at_value:
            return float(values[values.searchsorted(middle, side="right") - 1])
        return middle

    def _split(
        self, node: Node, column: int, candidates: Candidates, rows: Array, weights: Array
    ) -> list[tuple[Array, Array]]:
        """Give the node its test and children, and return each one's rows and their weights."""
        from plainfit_models.kernels.branches import partition

        node.column, node.gain = column, candidates.gains[column]
        node.gain_ratio = candidates.gain_ratio(column)
        if ordered := column in self.values:
            node.threshold = self._threshold(column, candidates)
        test = self.codes[column], int(self.sizes[column]), int(candidates.lows[column]), ordered
        missing = ("commonest", "spread", "own").index(self.rules.missing)
        routes, rows, weights, ends, counts = partition(
            *test, missing, self.y, len(node.counts), rows, weights
        )
        node.routes, node.children = routes.tolist(), [Node(each) for each in counts.tolist()]
        return [(rows[a:b], weights[a:b]) for a, b in pairwise([0, *ends.tolist()])]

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
