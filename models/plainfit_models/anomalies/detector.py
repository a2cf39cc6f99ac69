"""An outlier score for each cell: how rare its value is, and how badly it fits its row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from plainfit_models.anomalies.marginals import CLASSES, Marginal, Numbers, fit_marginals
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.stored import Stored
from plainfit_models.core.table import Array, Table
from plainfit_models.trees.binary_trees import BinaryTrees, GrownTree
from plainfit_models.trees.cart import CartGrower
from plainfit_models.trees.inputs import TreeInputs

TREES = 10
MOST_ROWS = 10_000
"""The trees are grown on a sample of this many rows."""

_MOST_BINS = 63
_ROWS_FOR_EACH_IN_A_LEAF = 300
_CHANCE_OF_A_WRONG_CELL = 0.02
# A forest's shares are too rough to tell apart below this.
_LEAST_SHARE = 0.003
_CLASS = Column("class", "categorical", tuple(range(CLASSES)))


@dataclass(frozen=True, eq=False)
class Detector(Stored, kind="outlier_detector"):
    """An outlier detector that predicts each marginal's class from the other columns.

    It has `TREES` trees for each of the `marginals`. `shares` is (marginals, classes): how common
    each class is when nothing else is known.
    """

    marginals: list[Marginal]
    shares: Array
    trees: BinaryTrees

    @classmethod
    def fit(cls, table: Table, run: Run) -> Self:
        marginals = fit_marginals(table)
        if len(table) > MOST_ROWS:
            table = table.take(run.rng.choice(len(table), MOST_ROWS, replace=False))
        inputs = replace(_inputs(marginals, _schema(marginals), table), weights=table.weights)
        classes = [each.classes(table[each.column.name]) for each in marginals]
        shares = np.array([np.bincount(each, table.row_weights, CLASSES) for each in classes])
        grow = partial(_forest, marginals, inputs, classes)
        forests = run.each(grow, range(len(marginals)), "column")
        bins = CartGrower(replace(inputs, target=classes[0]), _MOST_BINS, run).bins
        trees = BinaryTrees.of([tree for forest in forests for tree in forest], bins)
        return cls(marginals, shares / table.row_weights.sum(), trees)

    @cached_property
    def _tree_inputs(self) -> TreeInputs:
        return TreeInputs(_schema(self.marginals), {}, {})

    def _predicted_shares(self, table: Table) -> Array:
        """The class probabilities given the other columns, as (rows, marginals, classes)."""
        rules, trees = self._tree_inputs, self.trees
        numbers, bits = rules.matrices(_inputs(self.marginals, rules.schema, table))
        return trees.sums(numbers, bits).reshape(len(table), -1, CLASSES) / TREES

    def strangeness(self, table: Table) -> dict[str, Array]:
        """Each column's outlier score in each row: ln(1 + ε · misfit · (1 + rarity))."""
        predicted, rows = self._predicted_shares(table), np.arange(len(table))
        odds = {each.column.name: np.zeros(len(table)) for each in self.marginals}
        for index, marginal in enumerate(self.marginals):
            cells = table[marginal.column.name]
            classes = marginal.classes(cells)
            alone, given_the_rest = self.shares[index, classes], predicted[rows, index, classes]
            misfit = (alone + _LEAST_SHARE) / (given_the_rest + _LEAST_SHARE)
            if isinstance(marginal, Numbers):
                misfit[cells > marginal.latest] = 1
            odds[marginal.column.name] += misfit * (1 + marginal.rarity(cells))
        return {name: np.log1p(_CHANCE_OF_A_WRONG_CELL * each) for name, each in odds.items()}

    def gains(self) -> Array:
        """The total split gain, as (marginal predicted, marginal split on)."""
        count = len(self.marginals)
        predicted = np.repeat(self.trees.outputs // CLASSES, np.diff(self.trees.starts))
        pairs = predicted * count + self.trees.inputs
        return np.bincount(pairs, self.trees.gains, count * count).reshape(count, count)

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        count, trees = len(self.marginals), self.trees
        checks.non_negative("shares", count, CLASSES)
        checks.require(trees.inputs.max() < count and trees.values.shape[1] == CLASSES, "trees")
        outputs = np.repeat(np.arange(count), TREES) * CLASSES
        checks.require(np.array_equal(trees.outputs, outputs), "trees")


def _schema(marginals: Sequence[Marginal]) -> Schema:
    features = tuple(each.as_input(str(index)) for index, each in enumerate(marginals))
    return Schema(features, "classification", _CLASS)


def _inputs(marginals: Sequence[Marginal], schema: Schema, table: Table) -> Table:
    """The rows as the trees see them, with one column for each marginal."""
    pairs = zip(schema.features, marginals, strict=True)
    columns = {column.name: each.inputs(table[each.column.name]) for column, each in pairs}
    return Table(schema, columns, table.rows)


def _forest(
    marginals: Sequence[Marginal], inputs: Table, classes: Sequence[Array], index: int, run: Run
) -> list[GrownTree]:
    """Grow the forest that predicts one marginal's class. It sees nothing of that column."""
    run.progress(0, "growing")
    predicted, rows = marginals[index], len(inputs)
    for column, marginal in zip(inputs.schema.features, marginals, strict=True):
        if marginal.column == predicted.column:
            inputs = inputs.blank(column)
    grower = CartGrower(replace(inputs, target=classes[index]), _MOST_BINS, run)
    min_leaf, tries = max(rows // _ROWS_FOR_EACH_IN_A_LEAF, 4), (len(marginals) + 1) // 2
    rng, forest = np.random.default_rng([run.seed, index]), []
    for seed in rng.integers(2**62, size=TREES).tolist():
        draws = np.bincount(rng.integers(rows, size=rows), minlength=rows)
        nodes, values, _ = grower.grow(draws * inputs.row_weights, None, min_leaf, tries, seed)
        if grower.width == 1:
            values = np.hstack([1 - values, values])[:, : len(grower.present)]
        shares = np.zeros((len(nodes), CLASSES))
        shares[:, grower.present] = values
        shares = predicted.blurred(shares).astype(np.float32)
        forest.append(GrownTree(nodes, shares, index * CLASSES))
    return forest
