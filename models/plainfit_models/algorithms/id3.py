"""ID3 (Mitchell, chapter 3)."""

from dataclasses import dataclass

from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.run import Run
from plainfit_models.core.schema import NUMBER_TYPES
from plainfit_models.core.table import Table
from plainfit_models.preprocessing.date_parts import fit_with_date_parts
from plainfit_models.trees.decision_tree import DecisionTree, FlatTrees
from plainfit_models.trees.induction import SplitRules, TreeGrower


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
        None, minimum=1, maximum=10_000, help="Tests on the way to a leaf.", tune=(2, 4, 8)
    )

    def fit(self, table: Table, run: Run) -> Model:
        return fit_with_date_parts(self._grow, table, run, "thresholds")

    def _grow(self, table: Table, run: Run) -> DecisionTree:
        grower = TreeGrower(table, SplitRules("commonest", self.max_depth))
        root = grower.grow(table.row_weights, run)
        run.trace(node="finished", nodes=len(root.breadth_first()))
        return DecisionTree(table.schema, FlatTrees.of(table.schema, [root]))
