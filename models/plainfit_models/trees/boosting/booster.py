"""One run of gradient boosting, a round at a time."""

from collections.abc import Mapping

import numpy as np

from plainfit_models.core.run import Run
from plainfit_models.core.table import Array, Table
from plainfit_models.preprocessing.binning import Bins
from plainfit_models.trees.binary_trees import GrownTree
from plainfit_models.trees.boosting.histogram_grower import HistogramGrower, TreeSettings
from plainfit_models.trees.boosting.histogram_kernels import Objective
from plainfit_models.trees.boosting.loss_kernels import LOSS_CODES
from plainfit_models.trees.boosting.losses import AbsoluteLoss, Loss
from plainfit_models.trees.inputs import TreeInputs
from plainfit_models.trees.tree_model import numbered_classes

_MOST_BINS = 255


class Booster:
    """Runs gradient boosting on `table`. Its `scores` are that table's rows', then `held_out`'s."""

    def __init__(
        self,
        table: Table,
        held_out: Table | None,
        loss: Loss,
        settings: TreeSettings,
        learning_rate: float,
        monotone: Mapping[str, int],
        most_levels: int,
        run: Run,
    ) -> None:
        self.table, self.loss, self.learning_rate = table, loss, learning_rate
        self.rounds_done = 0
        self.rng = np.random.default_rng(run.seed)
        self.present, self.y = numbered_classes(table)
        self.inputs, values = TreeInputs.fit(table, run.seed, most_levels, whole=monotone)
        self.bins, by_input = self._binned(values, held_out, run)
        signs = np.array([monotone.get(each.column.name, 0) for each in self.inputs.inputs], int)
        self.start = loss.best_constant(self.y, table.row_weights)
        self.scores = np.repeat(self.start[:, None], by_input.shape[1], axis=1)
        self.derivatives = np.empty((2, len(self.start), len(table)))
        # Arrays of any other type would have the kernel compiled again.
        y = np.array(self.y, float)
        weights = np.array(() if table.weights is None else table.weights, float)
        objective = Objective(LOSS_CODES[loss.name], y, weights, self.scores, self.derivatives)
        self.grower = HistogramGrower(by_input, self.bins, signs, objective, settings, run.cores)

    def _binned(
        self, values: list[Array], held_out: Table | None, run: Run
    ) -> tuple[list[Bins], Array]:
        trained = len(self.table)
        others = [] if held_out is None else self.inputs.values(held_out)
        by_input = np.empty((len(values), trained + len(held_out or ())), np.uint8)

        def bin_input(index: int) -> Bins:
            bins = Bins.fit(values[index], self.inputs.inputs[index].levels, _MOST_BINS)
            bins.assign(values[index], by_input[index, :trained])
            if others:
                bins.assign(others[index], by_input[index, trained:])
            return bins

        return list(run.map(bin_input, range(len(values)))), by_input

    @property
    def training_scores(self) -> Array:
        return self.scores[:, : len(self.table)]

    @property
    def held_out_scores(self) -> Array:
        return self.scores[:, len(self.table) :]

    def boost(self) -> list[GrownTree]:
        """Run one round: fit a tree to each output's gradients, and add it to the scores.

        Afterwards, `derivatives` are the gradients and hessians that the round started from.
        """
        trees, self.rounds_done = [], self.rounds_done + 1
        for output, scores in enumerate(self.scores):
            nodes = self.grower.grow(output, self.rng)
            values = self.learning_rate * self._steps(nodes)
            self.grower.add_tree(values, scores)
            trees.append(GrownTree(self.grower.kept(nodes), values[:, None], output))
        return trees

    def _steps(self, nodes: Array) -> Array:
        longest = self.loss.longest_step
        steps: Array = np.minimum(np.maximum(nodes["value"], -longest), longest)
        if isinstance(self.loss, AbsoluteLoss):
            residuals, weights = self.y - self.training_scores[0], self.table.row_weights
            for leaf in np.flatnonzero(nodes["child"] == 0).tolist():
                rows = self.grower.rows_of(leaf)
                [steps[leaf]] = self.loss.best_constant(residuals[rows], weights[rows])
        return steps
