"""ID3 (Mitchell, chapter 3).

`entropy` and `information_gain` are the book's definitions. `TreeGrower` grows the book's tree a
level at a time, and finds the same gains in compiled code, which the tests hold to these.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.run import Run
from plainfit_models.core.schema import NUMBER_TYPES
from plainfit_models.core.table import Table
from plainfit_models.preprocessing.date_parts import fit_with_date_parts
from plainfit_models.trees.decision.candidates import highest_gain
from plainfit_models.trees.decision.growth_trace import grow_and_trace
from plainfit_models.trees.decision.induction import SplitRules
from plainfit_models.trees.decision.tree import DecisionTree


def entropy(counts: Sequence[float]) -> float:
    """Entropy(S) = −Σ pᵢ log₂ pᵢ, from the count of each class. PlayTennis has [9+, 5−]:

    >>> round(entropy([9, 5]), 3)
    0.94
    """
    shares = np.array([count for count in counts if count]) / sum(counts)
    return float(-shares @ np.log2(shares))


def information_gain(branches: Sequence[Sequence[float]]) -> float:
    """The entropy that a test removes, from the count of each class in each of its branches.

    Wind is weak on [6+, 2−] and strong on [3+, 3−]:

    >>> round(information_gain([[6, 2], [3, 3]]), 3)
    0.048
    """
    whole = [sum(counts) for counts in zip(*branches, strict=True)]
    remaining = sum(sum(branch) / sum(whole) * entropy(branch) for branch in branches)
    return entropy(whole) - remaining


@dataclass(frozen=True)
class ID3(Learner):
    """An unpruned decision tree that splits on the highest information gain.

    Gain(S, A) = Entropy(S) − Σ |S_v| / |S| · Entropy(S_v), with one branch for each value of a
    category and a threshold on a number. A missing value follows the commonest branch.
    """

    name = "id3"
    tasks = ("classification",)
    column_types = (*NUMBER_TYPES, "categorical")

    max_depth: int | None = param(
        None, minimum=1, maximum=10_000, help="The most tests on the way to a leaf.", tune=(2, 4, 8)
    )

    def fit(self, table: Table, run: Run) -> Model:
        return fit_with_date_parts(self._grow, table, run, "thresholds")

    def _grow(self, table: Table, run: Run) -> DecisionTree:
        rules = SplitRules(missing="commonest", max_depth=self.max_depth, choose=highest_gain)
        tree = grow_and_trace(table, rules, run, entropy)
        run.trace(node="finished", nodes=len(tree.counts))
        return DecisionTree(table.schema, tree)
