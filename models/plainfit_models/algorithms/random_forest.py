"""Random forests (Breiman, 2001)."""

from dataclasses import dataclass

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.constant import Constant
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Array, Table
from plainfit_models.trees.binary_trees import BinaryTrees, GrownTree
from plainfit_models.trees.cart import AveragedTrees, CartGrower

_MOST_BINS = 511
_FEW_ROWS = 10
_BOOTSTRAP_SHARE = 0.632


@dataclass(frozen=True)
class RandomForest(Learner):
    """The mean of many deep trees, each grown on a bootstrap sample of the rows.

    Each node splits on the best of a few random columns, by Gini impurity or squared error.
    """

    name = "random_forest"
    tasks = ("classification", "regression")

    trees: int = param(100, minimum=1, maximum=10_000, help="How many trees are averaged.")
    min_leaf: int | None = param(
        None,
        minimum=1,
        maximum=10**9,
        help="The fewest rows in a leaf. By default 1, or one for every 20,000 rows.",
        tune=(1, 3, 10),
    )
    column_share: float | None = param(
        None,
        above=0,
        maximum=1,
        help="The share of columns tried at a node. By default √columns, or half for numbers.",
        tune=(0.2, 0.5, 1),
    )

    def _min_leaf(self, rows: int) -> int:
        return self.min_leaf or max(rows // 20_000, 1)

    def _tries(self, inputs: int, schema: Schema) -> int:
        usual = 0.5 if schema.traits.answers_numbers else inputs**-0.5
        return max(round((self.column_share or usual) * inputs), 1)

    def seconds(self, schema: Schema, rows: int) -> float:
        tries = self._tries(len(schema.features), schema)
        return 0.01 + 4e-8 * self.trees * rows * (tries + 4) * max(len(schema.classes) / 8, 1)

    def memory(self, schema: Schema, rows: int) -> float:
        nodes = self.trees * rows / self._min_leaf(rows) / 5
        return super().memory(schema, rows) + nodes * (100 + 16 * len(schema.classes))

    def fit(self, table: Table, run: Run) -> Model:
        if table.schema.classes and np.ptp(table.y) == 0:
            return Constant.fit(table, run)
        grower, rows = CartGrower(table, _MOST_BINS, run), len(table)
        min_leaf, tries = self._min_leaf(rows), self._tries(len(grower.bins), table.schema)

        chances = _inclusion_chances(table.row_weights) if np.ptp(table.row_weights) else None

        def grow(seed: int, child: Run) -> GrownTree:
            child.progress(0, "growing")
            rng = np.random.default_rng(seed)
            if chances is None:
                weights = np.bincount(rng.integers(rows, size=rows), None, rows) * 1.0
            else:
                is_drawn = rng.random(rows) < chances
                is_drawn[chances.argmax()] |= not is_drawn.any()
                weights = is_drawn * table.row_weights / chances
            return grower.grow(weights, None, min_leaf, tries, seed)

        trees = run.each(grow, run.rng.integers(2**62, size=self.trees).tolist(), "tree")
        for tree in trees:
            run.trace(leaves=(len(tree.nodes) + 1) // 2, min_leaf=min_leaf, columns_tried=tries)
        grown = BinaryTrees.of(trees, grower.bins)
        return RandomForestModel(table.schema, grower.inputs, grown, grower.present)


def _inclusion_chances(weights: Array) -> Array:
    """The chance that a tree's sample has each row, which is proportional to the row's weight.

    A deep tree ends in leaves of one row, where a weight changes nothing, so weights must decide
    which rows it sees. A row of the usual weight is seen as often as under a bootstrap. A few
    very heavy rows do not set what is usual, or the trees would see little else.
    """
    of_many_rows = np.sort(weights)[-min(_FEW_ROWS, len(weights))]
    usual = min(np.average(weights, weights=weights), max(of_many_rows, weights.mean()))
    return np.asarray(np.minimum(_BOOTSTRAP_SHARE * weights / usual, 1))


@dataclass(frozen=True, eq=False)
class RandomForestModel(AveragedTrees, kind="random_forest"):
    def describe(self) -> descriptions.Description:
        shape = {
            "trees": len(self.trees),
            "leaves in a tree": round(self.trees.is_leaf.sum() / len(self.trees)),
            "greatest depth": int(self.trees.depths.max()),
        }
        return {"shape": descriptions.facts("The forest", shape), "importance": self.importance()}
