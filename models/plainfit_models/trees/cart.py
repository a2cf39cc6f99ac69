"""Classification and regression trees (Breiman et al., 1984), whose leaves hold means."""

from dataclasses import dataclass

import numpy as np

from plainfit_models.core.attribution import Attribution
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.binning import Bins
from plainfit_models.trees.binary_trees import SPLIT_FIELDS, GrownTree
from plainfit_models.trees.inputs import TreeInputs
from plainfit_models.trees.tree_model import TreeModel, numbered_classes


class CartGrower:
    """Bins a table once, and grows any number of trees on it, from any number of threads."""

    def __init__(self, table: Table, most_bins: int, run: Run) -> None:
        from plainfit_models.trees.cart_kernels import CartRows

        self.present, y = numbered_classes(table)
        self.inputs, values = TreeInputs.fit(table, run.seed)
        self.bins = [
            Bins.fit(cells, each.levels, most_bins)
            for cells, each in zip(values, self.inputs.inputs, strict=True)
        ]
        by_input = np.empty((len(values), len(table)), np.uint16)
        for bins, cells, out in zip(self.bins, values, by_input, strict=True):
            bins.assign(cells, out)
        # Squares of sums lose small differences between large numbers, so numbers are centred.
        self.centre = 0.0 if len(self.present) else float(np.median(y))
        if len(self.present) > 2:
            self.width, outputs, amounts = len(self.present), y, np.ones(len(y))
        else:
            self.width, outputs, amounts = 1, np.zeros(len(y), np.int64), y - self.centre
        sizes = np.array([bins.size for bins in self.bins])
        categorical = np.array([bins.categorical for bins in self.bins])
        self.data = CartRows(by_input, sizes, categorical, outputs, amounts)

    def grow(
        self, weights: Array, max_depth: int | None, min_leaf: int, tries: int, seed: int
    ) -> GrownTree:
        """Grow a tree on the rows with weight. Each node chooses among `tries` random inputs."""
        from plainfit_models.trees.cart_kernels import CartRules, grow_cart

        rows = np.flatnonzero(weights).astype(np.uint32)
        most_nodes = 2 * max(len(rows) // min_leaf, 1) - 1
        nodes, values = np.zeros(most_nodes, SPLIT_FIELDS), np.empty((most_nodes, self.width))
        rules = CartRules(max_depth or len(rows), min_leaf, tries)
        size = grow_cart(self.data, weights, rows, rules, seed, nodes, values)
        return GrownTree(nodes[:size].copy(), values[:size] + self.centre)


@dataclass(frozen=True, eq=False)
class AveragedTrees(TreeModel):
    """A model that averages its trees' leaves, which hold mean targets or the classes' shares."""

    def answers(self, sums: Array) -> Predictions:
        means = sums / len(self.trees)
        if not self.labels:
            return Predictions(means[:, 0])
        probabilities = np.zeros((len(means), len(self.labels)))
        probabilities[:, self.present] = (
            means if len(means.T) > 1 else np.hstack([1 - means, means])
        )
        return Predictions.most_probable(probabilities)

    def attribute(self, table: Table, toward: Array) -> Attribution:
        mixes = np.ones((len(table), 1))
        if self.labels:
            mixes = (self.present == toward[:, None]) * 1.0
            mixes = np.diff(mixes) if len(self.present) == 2 else mixes
        return self.shapley(table, mixes / len(self.trees))
