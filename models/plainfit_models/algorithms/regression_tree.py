"""A regression tree (Breiman et al., 1984)."""

from dataclasses import dataclass

from plainfit_models.core import descriptions
from plainfit_models.core.learner import Learner
from plainfit_models.core.params import param
from plainfit_models.core.run import Run
from plainfit_models.core.table import Table
from plainfit_models.trees.binary_trees import BinaryTrees
from plainfit_models.trees.branch_wording import branches
from plainfit_models.trees.cart import AveragedTrees, CartGrower

# So many that, on all but the largest tables, every distinct value is a candidate threshold.
_MOST_BINS = 65_000


@dataclass(frozen=True)
class RegressionTree(Learner):
    """One tree of yes-or-no questions, whose leaves answer with their rows' mean.

    Each node takes the split that most lowers Σ (y − ȳ)² over its two sides.
    """

    name = "regression_tree"
    tasks = ("regression",)

    max_depth: int | None = param(
        4,
        minimum=1,
        maximum=1000,
        help="The most questions on a path, or null for no limit.",
        tune=(2, 4, 6, 9),
    )
    min_leaf: int = param(
        5, minimum=1, maximum=10**9, help="The fewest rows in a leaf.", tune=(1, 5, 20)
    )

    def fit(self, table: Table, run: Run) -> "RegressionTreeModel":
        grower = CartGrower(table, _MOST_BINS, run)
        tree = grower.grow(table.row_weights, self.max_depth, self.min_leaf, len(grower.bins), 0)
        grown = BinaryTrees.of([tree], grower.bins)
        model = RegressionTreeModel(table.schema, grower.inputs, grown, grower.present)
        for node in model.nodes()[: None if run.full_trace else descriptions.LONGEST]:
            run.trace(
                branch=node["branch"],
                rows=node["counts"]["rows"],
                mean=node["prediction"],
                split_on=node.get("attribute"),
                fall_in_squared_error=node.get("gain"),
            )
        return model


@dataclass(frozen=True, eq=False)
class RegressionTreeModel(AveragedTrees, kind="regression_tree"):
    def nodes(self) -> list[descriptions.Node]:
        """The tree's nodes in preorder, for its description. Means have six significant digits."""
        trees, shown = self.trees, list[descriptions.Node]()
        pending: list[tuple[int, int | None, str | None]] = [(0, None, None)]
        while pending:
            index, parent, branch = pending.pop()
            mean, rows = float(f"{trees.values[index, 0]:.6g}"), float(trees.covers[index])
            node = descriptions.Node(
                parent=parent, branch=branch, prediction=mean, counts={"rows": rows}
            )
            if not trees.is_leaf[index]:
                input, child = self.inputs.inputs[trees.inputs[index]], int(trees.children[index])
                node["attribute"], node["gain"] = input.column.name, float(trees.gains[index])
                left, right = branches(input, trees.thresholds[index], int(trees.masks[index]))
                pending += [(child + 1, len(shown), right), (child, len(shown), left)]
            shown.append(node)
        return shown

    def describe(self) -> descriptions.Description:
        tree = descriptions.Tree(kind="tree", title="The tree", nodes=self.nodes())
        return {"tree": tree, "importance": self.importance()}
