"""Decision trees as flat arrays, and the ways to walk and show them. Depth costs no stack."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.explanations import Explanation, Leaf, Path, Turn
from plainfit_models.core.integrity import ANY_LENGTH, DEEPEST_TREE, FieldChecks, are_dates
from plainfit_models.core.model import Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.schema import Column, Schema, to_text
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table
from plainfit_models.trees.decision.candidates import Candidates
from plainfit_models.trees.decision.routes import SPREAD, STOP

_MOST_LEAVES_SHOWN = 20


class Level(NamedTuple):
    """Some neighbouring nodes of one depth. A leaf has the column -1, and no slots.

    A node has a slot in `routes` for each level of a category, or for "at most" and "above" a
    threshold, and lastly for a missing value. The slot holds the branch that such a value takes.
    Only a full trace keeps the `candidates`.
    """

    depth: int
    counts: Array
    columns: Array
    thresholds: Array
    gains: Array
    branches: Array
    slots: Array
    routes: Array
    candidates: Candidates | None = None

    @classmethod
    def of_leaves(cls, depth: int, counts: Array) -> "Level":
        none, gains = np.zeros(len(counts), np.int64), np.zeros((len(counts), 2))
        return cls(depth, counts, none - 1, none * np.nan, gains, none, none, np.zeros(0, np.int32))


def branch_text(column: Column, threshold: float, routes: Sequence[int], route: int) -> str:
    """The test that a row passes to take one branch of a node."""
    slots = [slot for slot, taken in enumerate(routes[:-1]) if taken == route]
    if not slots:
        return f"{column.name} is missing"
    if column.is_number:
        return f"{column.name} {('<=', '>')[slots[0]]} {column.show(threshold)}"
    if len(slots) == 1:
        return f"{column.name} = {to_text(column.levels[slots[0]])}"
    other = next(slot for slot, taken in enumerate(routes) if taken != route)
    return f"{column.name} != {to_text(column.levels[other])}"


@dataclass(frozen=True, eq=False)
class FlatTrees(Stored, kind="forest"):
    """Node i has `branches[i]` children from node `firsts[i]`, and `routes` from `starts[i]`."""

    schema: Schema
    roots: Array
    counts: Array
    columns: Array
    thresholds: Array
    gains: Array
    firsts: Array
    branches: Array
    starts: Array
    routes: Array

    @classmethod
    def of(cls, schema: Schema, levels: Sequence[Level]) -> Self:
        """From the levels of one tree, or of several trees in turn."""
        in_order = sorted(levels, key=lambda level: level.depth)
        roots = np.arange(sum(level.depth == 0 for level in levels))
        fields = zip(*(level[1:-1] for level in in_order), strict=True)
        return cls._linked(schema, roots, *map(np.concatenate, fields))

    @classmethod
    def _linked(
        cls,
        schema: Schema,
        roots: Array,
        counts: Array,
        columns: Array,
        thresholds: Array,
        gains: Array,
        branches: Array,
        slots: Array,
        routes: Array,
    ) -> Self:
        """From nodes in breadth-first order, which tells where each one's children are."""
        firsts, starts = len(roots) + branches.cumsum() - branches, np.append(0, slots.cumsum())
        return cls(
            schema, roots, counts, columns, thresholds, gains, firsts, branches, starts, routes
        )

    def pruned(self, is_leaf: Array) -> Self:
        """These trees with some nodes made into leaves, and all below those dropped."""
        kept, is_split = np.ones(len(is_leaf), dtype=bool), ~is_leaf
        start, end = 0, len(self.roots)
        while start < end:
            is_split[start:end] &= kept[start:end]
            below = is_split[start:end].repeat(self.branches[start:end])
            start, end = end, end + len(below)
            kept[start:end] = below
        slots = np.diff(self.starts)
        return self._linked(
            self.schema,
            self.roots,
            self.counts[kept],
            np.where(is_split, self.columns, -1)[kept],
            self.thresholds[kept],
            self.gains[kept],
            (self.branches * is_split)[kept],
            (slots * is_split)[kept],
            self.routes[is_split.repeat(slots)],
        )

    @cached_property
    def totals(self) -> Array:
        return np.asarray(self.counts.sum(axis=1))

    @cached_property
    def winners(self) -> Array:
        return np.asarray((self.counts / self.totals[:, None]).round(12).argmax(axis=1))

    @cached_property
    def trees(self) -> Array:
        """The tree that each node is in."""
        trees = [self.roots]
        start = 0
        while len(level := trees[-1]):
            trees.append(np.repeat(level, self.branches[start : start + len(level)]))
            start += len(level)
        return np.concatenate(trees)

    def ends(self, cells: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Walk rows down every tree at once: the rows, where they end, and their shares."""
        rows = np.repeat(np.arange(len(cells)), len(self.roots))
        nodes = np.tile(self.roots, len(cells))
        shares = np.ones(len(rows))
        while len(rows):
            routes = np.full(len(rows), STOP)
            inner = np.flatnonzero(self.branches[nodes])
            if not len(inner):
                yield rows, nodes, shares
                return
            at = nodes[inner]
            routes[inner] = self.routes_for(at, cells[rows[inner], self.columns[at]])
            if (lowest := routes.min()) < 0:
                ended, on = np.flatnonzero(routes == STOP), np.flatnonzero(routes != STOP)
                yield rows[ended], nodes[ended], shares[ended]
                rows, nodes, shares, routes = rows[on], nodes[on], shares[on], routes[on]
            if lowest != SPREAD:
                nodes = self.firsts[nodes] + routes
                continue
            copies = np.where(routes == SPREAD, self.branches[nodes], 1)
            source = np.repeat(np.arange(len(rows)), copies)
            nth = np.arange(len(source)) - (np.cumsum(copies) - copies)[source]
            parents, spread = nodes[source], routes[source] == SPREAD
            rows, nodes = rows[source], self.firsts[parents] + np.where(spread, nth, routes[source])
            shares = shares[source] * np.where(spread, self.totals[nodes] / self.totals[parents], 1)

    def routes_for(self, nodes: Array, cells: Array) -> Array:
        cuts = self.thresholds[nodes]
        slots = np.where(np.isnan(cuts), cells, np.where(np.isnan(cells), 2, cells > cuts))
        return np.asarray(self.routes[self.starts[nodes] + slots.astype(np.int64)])

    def path(self, root: int, cells: Array) -> tuple[list[Turn], int]:
        """The tests that one row passes, until a leaf or a value that names no branch."""
        turns, node = [], root
        while self.branches[node]:
            column = self.schema.features[self.columns[node]]
            cell = cells[self.columns[node]]
            route = int(self.routes_for(np.array([node]), np.array([cell]))[0])
            value = column.show(cell if column.is_number else int(cell))
            if route < 0:
                why = "every branch, by weight" if route == SPREAD else "no training row came here"
                turns.append(Turn(column=column.name, value=value, branch=why))
                break
            branch = self.branch(node, route)
            if value is None and not branch.endswith(" is missing"):
                branch += " (the commonest branch)"
            turns.append(Turn(column=column.name, value=value, branch=branch))
            node = int(self.firsts[node]) + route
        return turns, node

    def branch(self, node: int, route: int) -> str:
        routes = self.routes[self.starts[node] : self.starts[node + 1]].tolist()
        column = self.schema.features[self.columns[node]]
        return branch_text(column, self.thresholds[node], routes, route)

    def branches_between(self, top: int, node: int) -> list[str]:
        """The tests on the way from `top` down to a node beneath it."""
        tests = []
        while node != top:
            parent = int(self.firsts.searchsorted(node, side="right")) - 1
            tests.append(self.branch(parent, node - self.firsts[parent]))
            node = parent
        return tests[::-1]

    def named_counts(self, counts: Array) -> dict[str, float]:
        return dict(zip(map(to_text, self.schema.classes), counts.tolist(), strict=True))

    def describe(self, root: int, title: str) -> descriptions.Tree:
        shown: list[descriptions.Node] = []
        pending: list[tuple[int, int | None, str | None]] = [(root, None, None)]
        while pending:
            node, parent, branch = pending.pop()
            entry = descriptions.Node(
                parent=parent,
                branch=branch,
                prediction=self.schema.classes[self.winners[node]],
                counts=self.named_counts(self.counts[node]),
            )
            if self.branches[node]:
                column = self.schema.features[self.columns[node]]
                entry["attribute"] = column.name
                entry["gain"], entry["gain_ratio"] = self.gains[node].tolist()
                if column.is_number and (cut := column.show(self.thresholds[node])) is not None:
                    entry["threshold"] = cut
            for route in reversed(range(self.branches[node])):
                pending.append((self.firsts[node] + route, len(shown), self.branch(node, route)))
            shown.append(entry)
        return {"kind": "tree", "title": title, "nodes": shown}

    def check_fields(self, checks: FieldChecks) -> None:
        """The nodes must be in breadth-first order, with the roots first."""
        super().check_fields(checks)
        features = self.schema.features
        counts = checks.non_negative("counts", ANY_LENGTH, len(self.schema.classes))
        count, roots = len(counts), checks.of_type("roots", np.signedinteger, ANY_LENGTH)
        checks.require(len(roots) and np.array_equal(roots, np.arange(len(roots))), "roots")
        checks.require((self.totals > 0).all(), "counts")
        checks.of_type("gains", np.float64, count, 2)
        branches = checks.indices("branches", count, count)
        firsts, is_split = checks.of_type("firsts", np.signedinteger, count), branches > 0
        checks.require(len(roots) + branches.sum() == count, "branches")
        checks.require(
            np.array_equal(firsts, len(roots) + np.cumsum(branches) - branches), "firsts"
        )
        checks.require((firsts > np.arange(count))[is_split].all(), "firsts")
        level_start = 0
        for _ in range(DEEPEST_TREE):
            if (level_start := firsts[level_start]) == count:
                break
        checks.require(level_start == count, "firsts")

        columns = checks.of_type("columns", np.signedinteger, count)
        tested = columns[is_split]
        checks.require(((tested >= 0) & (tested < len(features))).all(), "columns")
        checks.require((columns[~is_split] == -1).all(), "columns")
        is_number = np.array([column.is_number for column in features])
        thresholds = checks.of_type("thresholds", np.float64, count)
        checks.require(
            np.array_equal(np.isfinite(thresholds[is_split]), is_number[tested]), "thresholds"
        )
        is_date = np.array([column.type == "date" for column in features])
        checks.require(not np.isinf(thresholds).any(), "thresholds")
        checks.require(are_dates(thresholds[is_split][is_date[tested]]), "thresholds")

        routes = checks.of_type("routes", np.signedinteger, ANY_LENGTH)
        starts = checks.indices("starts", len(routes) + 1, count + 1)
        slots = np.array([3 if column.is_number else len(column.levels) + 1 for column in features])
        sizes = np.where(is_split, slots[columns], 0)
        checks.require(np.array_equal(starts, np.cumsum(np.append(0, sizes))), "starts")
        checks.require(starts[-1] == len(routes), "routes")
        checks.require(((routes >= SPREAD) & (routes < np.repeat(branches, sizes))).all(), "routes")
        for node in np.flatnonzero(is_split & np.isnan(thresholds) & (sizes > 2)):
            of_levels = routes[starts[node] : starts[node + 1] - 1]
            checks.require(of_levels.min() < max(of_levels.max(), 0), "routes")


@dataclass(frozen=True, eq=False)
class DecisionTree(Model, kind="decision_tree"):
    """A row's probabilities are the class shares of the leaves that it reaches."""

    forest: FlatTrees

    def predict(self, table: Table) -> Predictions:
        counts, totals = self.forest.counts, self.forest.totals
        probabilities = np.zeros((len(table), counts.shape[1]))
        for start in range(0, len(table), 8192):
            cells = table.numbers(self.schema.features, slice(start, start + 8192))
            rows, nodes, shares = map(np.concatenate, zip(*self.forest.ends(cells), strict=True))
            parts = counts[nodes] * (shares / totals[nodes])[:, None]
            np.add.at(probabilities, rows + start, parts)
        return Predictions.most_probable(probabilities)

    def explain(self, table: Table) -> list[Explanation]:
        return [self._path(cells) for cells in table.numbers(self.schema.features)]

    def _path(self, cells: Array) -> Path:
        forest = self.forest
        turns, last = forest.path(0, cells)
        path = Path(kind="path", steps=turns, counts=forest.named_counts(forest.counts[last]))
        if not forest.branches[last]:
            return path
        _, nodes, shares = map(np.concatenate, zip(*forest.ends(cells[None]), strict=True))
        if len(nodes) > 1:
            probabilities = shares / forest.totals[nodes] @ forest.counts[nodes]
            path["counts"] = forest.named_counts(forest.totals[last] * probabilities)
            path["leaves"] = [
                Leaf(
                    branches=forest.branches_between(last, nodes[index]),
                    share=float(shares[index]),
                    counts=forest.named_counts(forest.counts[nodes[index]]),
                )
                for index in np.argsort(-shares, kind="stable")[:_MOST_LEAVES_SHOWN]
            ]
        return path

    def describe(self) -> descriptions.Description:
        branches = self.forest.branches
        facts = {"leaves": int((branches == 0).sum()), "nodes": len(branches)}
        return {
            "tree": self.forest.describe(0, "Decision tree"),
            "size": descriptions.facts("Size", facts),
        }

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        forest = self.forest
        checks.require(forest.schema.features == self.schema.features, "forest")
        checks.require(len(forest.roots) == 1, "forest")
