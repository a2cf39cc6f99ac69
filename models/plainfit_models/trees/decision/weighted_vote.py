"""Counting a weighted vote of decision trees, in training and in prediction."""

import numpy as np

from plainfit_models.core.schema import Column
from plainfit_models.core.table import Array, Table
from plainfit_models.linear.solvers import over_classes
from plainfit_models.trees.decision.tree import FlatTrees


class RunningVote:
    """Each training row's votes so far, updated as each tree is added instead of recounted."""

    def __init__(self, table: Table, present: Array) -> None:
        self._y, self._present = table.y, present
        self._votes = np.zeros((len(table), len(present)))
        self._row_starts = np.arange(len(table)) * len(present)
        self._leading_votes = np.zeros(len(table))
        self._beliefs: Array | None = None
        self.mistaken = np.ones(len(table), dtype=bool)

    def add(self, answers: Array, alpha: float) -> None:
        indices, votes = self._row_starts + answers, self._votes.ravel()
        raised = votes[indices] + alpha
        votes[indices] = raised
        takes_lead = raised > self._leading_votes
        self.mistaken = (takes_lead & (answers != self._y)) | (~takes_lead & self.mistaken)
        self._leading_votes = np.maximum(self._leading_votes, raised)
        self._beliefs = None

    def belief_in(self, classes: Array) -> Array:
        """The softmax of each row's votes, at one class for each row."""
        if self._beliefs is None:
            present = self._present
            scores = self._votes[:, present]
            self._beliefs = over_classes(scores, np.flatnonzero(present), len(present))
        return np.asarray(self._beliefs[np.arange(len(classes)), classes])


class VoteCounter:
    """Counts the weighted vote: Σ α over the trees that answer each class, as (rows, classes)."""

    def __init__(self, trees: FlatTrees, alphas: Array) -> None:
        self.trees, self.alphas, self.classes = trees, alphas, len(trees.schema.classes)
        only_stumps = np.array_equal(np.flatnonzero(trees.branches), trees.roots)
        tested = np.unique(trees.columns[trees.roots]).tolist() if only_stumps else []
        self._lookups = [self._lookup(j) for j in tested]

    def count(self, table: Table) -> Array:
        if not self._lookups:
            return self._walk(table)
        first, *rest = (
            votes.take(cuts.searchsorted(table[c.name]) if c.is_number else table[c.name], axis=0)
            for c, cuts, votes in self._lookups
        )
        return sum(rest, first)

    def _lookup(self, j: int) -> tuple[Column, Array, Array]:
        """Sum the stumps on column `j` into a lookup table of votes, by level or between cuts."""
        trees = self.trees
        column, roots = trees.schema.features[j], np.flatnonzero(trees.columns == j)
        cuts = np.append(np.unique(trees.thresholds[roots]), [np.inf, np.nan])
        cells = cuts if column.is_number else np.arange(len(column.levels) + 1)
        votes = np.zeros((len(cells), self.classes))
        for root in roots:
            leaves = trees.firsts[root] + trees.routes_for(np.full(len(cells), root), cells)
            votes[np.arange(len(cells)), trees.winners[leaves]] += self.alphas[root]
        return column, cuts, votes

    def _walk(self, table: Table) -> Array:
        trees, cells = self.trees, table.numbers(self.trees.schema.features)
        votes, step = np.zeros((len(table), self.classes)), max(2**16 // len(self.alphas), 1)
        for start in range(0, len(table), step):
            part = votes[start : start + step]
            for rows, nodes, _ in trees.ends(cells[start : start + step]):
                indices = rows * self.classes + trees.winners[nodes]
                alphas = self.alphas[trees.trees[nodes]]
                part += np.bincount(indices, alphas, part.size).reshape(part.shape)
        return votes
