"""C4.5 (Quinlan, 1993), with release 8's treatment of numbers."""

from dataclasses import dataclass
from functools import partial
from math import log2, sqrt
from statistics import NormalDist

from plainfit_models.algorithms.id3 import entropy
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.run import Run
from plainfit_models.core.schema import NUMBER_TYPES
from plainfit_models.core.table import Table
from plainfit_models.preprocessing.date_parts import fit_with_date_parts
from plainfit_models.trees.decision.candidates import Candidates, first_highest
from plainfit_models.trees.decision.growth_trace import GrowthTrace
from plainfit_models.trees.decision.induction import SplitRules, TreeGrower
from plainfit_models.trees.decision.tree import DecisionTree, FlatTrees, Node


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
        few_levels = [len(column.levels) < 0.3 * len(table) for column in table.schema.features]
        averaged = few_levels if any(few_levels) else [True] * len(few_levels)
        rules = SplitRules(
            missing="spread",
            max_depth=self.max_depth,
            choose=partial(_best_ratio, averaged=averaged),
            least=self.min_rows,
            least_share=0.1 / len(table.schema.classes),
            cut_at_value=True,
        )
        trace = GrowthTrace(table.schema, run, entropy)
        root = TreeGrower(table, rules).grow(table.row_weights, run, trace)
        grown = len(root.breadth_first())
        if self.confidence is not None:
            _prune(root, self.confidence)
        run.trace(node="pruned", nodes_grown=grown, nodes=len(root.breadth_first()))
        return DecisionTree(table.schema, FlatTrees.of(table.schema, [root]))


def _best_ratio(candidates: Candidates, weight: float, averaged: list[bool]) -> int | None:
    """The column with the best gain ratio among those of at least average gain, or None.

    A numeric column's gain is penalised for its choice of threshold. Categories of many levels stay
    out of the average.
    """
    gains, valid = candidates.gains, []
    for column, tried in enumerate(candidates.tried):
        if tried > 1:
            gains[column] -= log2(tried) / weight
        if tried == 1 or (tried and gains[column] > 1e-12):
            valid.append(column)
    counted = [gains[column] for column in valid if averaged[column]]
    if not counted:
        return None
    average_gain = sum(counted) / len(counted)
    ratios = ((j, candidates.gain_ratio(j)) for j in valid if gains[j] >= average_gain - 1e-3)
    return first_highest(ratios, floor=0)


def _prune(root: Node, confidence: float) -> None:
    """Prune bottom-up, comparing a node's actual and pessimistic errors with its subtree's."""
    z = NormalDist().inv_cdf(1 - confidence)
    errors: dict[Node, tuple[float, float]] = {}
    for node in reversed(root.breadth_first()):
        rows = sum(node.counts)
        made = rows - max(node.counts)
        feared = upper_errors(rows, made, confidence, z)
        if node.children:
            below = [errors.pop(child) for child in node.children]
            made_below, feared_below = map(sum, zip(*below, strict=True))
            if made_below >= made - 1e-3 or feared <= feared_below + 0.1:
                node.make_leaf()
            else:
                made, feared = made_below, feared_below
        errors[node] = made, feared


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
