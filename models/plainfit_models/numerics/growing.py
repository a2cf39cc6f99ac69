"""Growing a decision tree from the top down. The algorithms differ only in their `Rules`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from plainfit_models.core.run import Run
from plainfit_models.core.schema import spell
from plainfit_models.core.table import Array, Table
from plainfit_models.numerics.trees import SPREAD, STOP, Node


class Candidates(NamedTuple):
    """Each column's best split of a node. A column with none has `tried` 0."""

    gains: Array
    split_information: Array
    lows: Array
    highs: Array
    tried: Array

    def gain_ratios(self) -> Array:
        return np.asarray(self.gains / np.maximum(self.split_information, 1e-12))


def highest_gain(candidates: Candidates, weight: float) -> int | None:
    """The first column with the highest gain. Even 0 will do: it may open the way, as in XOR."""
    best = int(np.where(candidates.tried > 0, candidates.gains.round(12), -np.inf).argmax())
    return best if candidates.tried[best] else None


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
        self._room = np.empty((self.sizes.max() + 2, len(table.schema.classes)))

    def grow(self, weights: Array, run: Run, traced: bool = False) -> tuple[Node, Array]:
        """A tree, and the class that it gives each training row (that no branch shares)."""
        rules, everyone = self.rules, np.arange(len(self.table))
        root = self._node(everyone, weights)
        answers = np.empty(len(everyone), dtype=np.int64)
        pending = [(root, everyone, np.array(weights), 0, "root")]
        placed, total = 0.0, float(weights.sum())
        while pending:
            node, rows, shares, depth, place = pending.pop()
            weight, column = float(node.counts.sum()), None
            mixed = node.counts.max() < weight * (1 - 1e-12)
            if mixed and depth != rules.max_depth and weight >= 2 * rules.least - 1e-9:
                run.progress(placed / total, "growing the tree")
                candidates = self._candidates(rows, shares)
                column = rules.choose(candidates, weight)
                if traced and (run.full_trace or len(run.traced) < 100):
                    self._trace(run, node, place, candidates, column)
            if column is None:
                answers[rows] = (node.counts / weight).round(12).argmax()
                placed += weight
                continue
            parts = self._split(node, column, candidates, rows, shares)
            node.children = [self._node(*part) for part in parts]
            for route in reversed(range(len(parts))):
                wanted = traced and (run.full_trace or len(run.traced) < 100)
                name = self._place(place, node, route) if wanted else ""
                pending.append((node.children[route], *parts[route], depth + 1, name))
        return root, answers

    def _node(self, rows: Array, weights: Array) -> Node:
        return Node(np.bincount(self.table.y[rows], weights, minlength=self._room.shape[1]))

    def _candidates(self, rows: Array, weights: Array) -> Candidates:
        from plainfit_models.kernels.splits import best_splits

        rules = self.rules
        measure = ("entropy", "gini", "error").index(rules.measure)
        data = self.codes, self.sizes, self.ordered, rows, weights, self.table.y[rows], self._room
        limits = float(rules.least), float(rules.least_share)
        return Candidates(*best_splits(*data, measure, rules.missing == "own", *limits))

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
        """Give the node its test, and return each branch's rows and their weights."""
        size, low, codes = self.sizes[column], candidates.lows[column], self.codes[column][rows]
        node.column, node.gain = column, float(candidates.gains[column])
        node.gain_ratio = node.gain / float(candidates.split_information[column] or 1)
        if self.ordered[column]:
            node.threshold = self._threshold(column, candidates)
            node.routes, branches = [0, 1], (codes > low).astype(np.int64)
        else:
            if self.rules.missing == "own":
                routes = (np.arange(size) != low).astype(np.int64)
            else:
                present = np.bincount(codes, minlength=size + 1)[:size] > 0
                routes = np.where(present, present.cumsum() - 1, STOP)
            node.routes, branches = routes.tolist(), routes.take(codes, mode="clip")
        count, missing = max(node.routes) + 1, codes == size
        branches[missing] = count
        totals = np.bincount(branches, weights, minlength=count + 1)
        if self.rules.missing == "spread":
            node.routes.append(SPREAD)
        elif self.rules.missing == "own" and totals[count] > 0:
            node.routes.append(count)
            count += 1
        else:
            node.routes.append(int(totals[:count].argmax()))
            branches[missing] = node.routes[-1]
        if node.routes[-1] != SPREAD or totals[count] == 0:
            members = [np.flatnonzero(branches == branch) for branch in range(count)]
            return [(rows[member], weights[member]) for member in members]
        parts = []
        for branch, share in enumerate(totals[:count] / totals[:count].sum()):
            member = np.flatnonzero((branches == branch) | missing)
            parts.append((rows[member], weights[member] * np.where(missing[member], share, 1)))
        return parts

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
        shares = node.counts[node.counts > 0] / node.counts.sum()
        gains, ratios = candidates.gains.tolist(), candidates.gain_ratios().tolist()
        working = {
            features[j].name: {"gain": gains[j], "gain_ratio": ratios[j]}
            | (
                {"threshold": features[j].show(self._threshold(j, candidates))}
                if self.ordered[j]
                else {}
            )
            for j in np.flatnonzero(candidates.tried).tolist()
        }
        run.trace(
            node=place,
            rows=float(node.counts.sum()),
            entropy=float(-shares @ np.log2(shares)),
            attribute=None if chosen is None else features[chosen].name,
            gain=None if chosen is None else gains[chosen],
            **({"candidates": working} if run.full_trace else {}),
        )
