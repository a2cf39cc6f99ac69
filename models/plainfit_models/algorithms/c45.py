"""C4.5 (Quinlan, 1993), with release 8's treatment of numbers."""

from dataclasses import dataclass
from functools import partial
from math import sqrt
from statistics import NormalDist

import numpy as np

from plainfit_models.algorithms.id3 import entropy
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.run import Run
from plainfit_models.core.schema import NUMBER_TYPES
from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.date_parts import fit_with_date_parts
from plainfit_models.trees.decision.candidates import Candidates, first_highest
from plainfit_models.trees.decision.growth_trace import grow_and_trace
from plainfit_models.trees.decision.induction import SplitRules
from plainfit_models.trees.decision.tree import DecisionTree, FlatTrees


@dataclass(frozen=True)
class C45(Learner):
    """A pruned decision tree that splits on gain ratio and copes with missing values.

    GainRatio(S, A) = Gain(S, A) / SplitInformation(S, A), among tests of at least average gain. A
    missing value goes down every branch by weight. A subtree becomes a leaf unless it lowers the
    upper confidence limit of the errors.
    """

    name = "c45"
    tasks = ("classification",)
    column_types = (*NUMBER_TYPES, "categorical")

    max_depth: int | None = param(
        None, minimum=1, maximum=10_000, help="The most tests on the way to a leaf."
    )
    min_rows: int = param(
        2,
        minimum=1,
        maximum=10**9,
        help="A test needs two branches with this many rows.",
        tune=(2, 10),
    )
    confidence: float | None = param(
        0.25,
        above=0,
        maximum=0.5,
        help="The confidence for pruning. Lower prunes more, and null does not prune.",
        tune=(0.05, 0.25),
    )

    def fit(self, table: Table, run: Run) -> Model:
        return fit_with_date_parts(self._grow, table, run, "thresholds")

    def _grow(self, table: Table, run: Run) -> DecisionTree:
        few_levels = np.array([len(c.levels) < 0.3 * len(table) for c in table.schema.features])
        averaged = few_levels if few_levels.any() else ~few_levels
        rules = SplitRules(
            missing="spread",
            max_depth=self.max_depth,
            choose=partial(_best_ratio, averaged=averaged),
            least=self.min_rows,
            least_share=0.1 / len(table.schema.classes),
            cut_at_value=True,
        )
        grown = grow_and_trace(table, rules, run, entropy)
        tree = grown if self.confidence is None else _prune(grown, self.confidence)
        run.trace(node="pruned", nodes_grown=len(grown.counts), nodes=len(tree.counts))
        return DecisionTree(table.schema, tree)


def _best_ratio(candidates: Candidates, weights: Array, averaged: Array) -> Array:
    """Each node's column with the best gain ratio among those of at least average gain, or -1.

    A numeric column's gain is penalised for its choice of threshold. Categories of many levels stay
    out of the average.
    """
    gains, tried = candidates.gains, candidates.tried
    gains -= np.log2(np.maximum(tried, 1)) / weights[:, None]
    is_valid = (tried == 1) | (gains > 1e-12)
    counted = (is_valid & averaged).sum(axis=1, keepdims=True)
    average_gain = (gains * (is_valid & averaged)).sum(axis=1, keepdims=True) / counted.clip(1)
    is_eligible = is_valid & (counted > 0) & (gains >= average_gain - 1e-3)
    return first_highest(candidates.gain_ratios() * is_eligible, floor=0)


def _prune(tree: FlatTrees, confidence: float) -> FlatTrees:
    """Prune bottom-up, comparing a node's actual and pessimistic errors with its subtree's."""
    z = NormalDist().inv_cdf(1 - confidence)
    rows, made = tree.totals.tolist(), (tree.totals - tree.counts.max(axis=1)).tolist()
    feared = [upper_errors(n, errors, confidence, z) for n, errors in zip(rows, made, strict=True)]
    is_leaf, firsts = tree.branches == 0, [*tree.firsts.tolist(), len(rows)]
    for node in reversed(np.flatnonzero(tree.branches).tolist()):
        children = slice(firsts[node], firsts[node + 1])
        made_below, feared_below = sum(made[children]), sum(feared[children])
        if made_below >= made[node] - 1e-3 or feared[node] <= feared_below + 0.1:
            is_leaf[node] = True
        else:
            made[node], feared[node] = made_below, feared_below
    return tree.pruned(is_leaf)


def upper_errors(rows: float, errors: float, confidence: float, z: float) -> float:
    """The upper confidence limit of a leaf's errors. Quinlan has U(0, 6) = 0.206:

    >>> round(upper_errors(6, 0, 0.25, 0.6745) / 6, 3)
    0.206
    """
    if errors < 1:
        none: float = rows * (1 - confidence ** (1 / rows))
        return none + errors * (upper_errors(rows, 1, confidence, z) - none)
    if errors + 0.5 >= rows:
        return max(rows, errors)
    rate = (errors + 0.5) / rows
    spread = z * sqrt(rate * (1 - rate) / rows + z * z / (4 * rows * rows))
    return rows * (rate + z * z / (2 * rows) + spread) / (1 + z * z / rows)
