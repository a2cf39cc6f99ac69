"""What boosted trees, forests and the regression tree share: prediction and explanation."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from plainfit_models.core import descriptions
from plainfit_models.core.attribution import Attribution
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.model import Model
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.table import Array, Table
from plainfit_models.trees.binary_trees import BinaryTrees
from plainfit_models.trees.inputs import TreeInputs
from plainfit_models.trees.text_score import TextScore


def numbered_classes(table: Table) -> tuple[Array, Array]:
    """The classes that have rows, and each row's index among them.

    For regression there are no classes, and the targets are returned as they are. Of two classes,
    the positive one is the second.
    """
    if table.schema.traits.answers_numbers:
        return np.arange(0), table.y
    present = np.flatnonzero(np.bincount(table.y))
    if len(present) == 2 and table.schema.positive == present[0]:
        present = present[::-1].copy()
    indices = np.zeros(len(table.schema.classes), dtype=np.int64)
    indices[present] = np.arange(len(present))
    return present, indices[table.y]


@dataclass(frozen=True, eq=False)
class TreeModel(Model):
    """A sum of trees. It has an output for each class in `present`; of two, only the second."""

    inputs: TreeInputs
    trees: BinaryTrees
    present: Array

    @abstractmethod
    def answers(self, sums: Array) -> Predictions:
        """The predictions that these sums of the trees stand for."""

    def predict(self, table: Table) -> Predictions:
        return self.answers(self.trees.sums(*self.inputs.matrices(table)))

    def explain(self, table: Table) -> list[Explanation]:
        return self.explain_answers(table)

    def shapley(self, table: Table, mixes: Array) -> Attribution:
        """TreeSHAP for each row's mix of the outputs, gathered by the user's columns."""
        values = self.trees.shapley_values(*self.inputs.matrices(table), mixes)
        found, inputs = Attribution({}), self.inputs.inputs
        indices: dict[str, list[int]] = {}
        for index, each in enumerate(inputs):
            indices.setdefault(each.column.name, []).append(index)
        for name, own in indices.items():
            found.amounts[name] = values[:, own].sum(axis=1)
            if self.inputs.calendar.get(name):
                found.parts[name] = {inputs[p].part or "trend": values[:, p] for p in own}
            if isinstance(scorer := self.inputs.encoders.get(name), TextScore):
                rows = zip(table[name], values[:, own], strict=True)
                found.words[name] = [scorer.share_among_words(*row) for row in rows]
        return found

    def importance(self) -> descriptions.Bars:
        """Each column's share of what all the splits gained."""
        by_column = dict.fromkeys((column.name for column in self.schema.features), 0.0)
        gains = np.bincount(self.trees.inputs, self.trees.gains, len(self.inputs.inputs))
        for each, share in zip(self.inputs.inputs, gains / (gains.sum() or 1), strict=True):
            by_column[each.column.name] += float(share)
        return descriptions.bars("Importance", "share of the splits' gain", by_column)

    def check_fields(self, checks: FieldChecks) -> None:
        """Check that the trees fit the inputs and the outputs.

        TreeSHAP's kernel reads one mix for each output.
        """
        super().check_fields(checks)
        trees = self.trees
        outputs = trees.output_count
        checks.require(self.inputs.schema.features == self.schema.features, "inputs")
        checks.require(trees.inputs.max() < len(self.inputs.inputs), "trees")
        checks.require(trees.values.dtype == np.float64, "trees")
        checks.require(trees.values.shape[1] == 1 or not trees.outputs.any(), "trees")
        checks.require(len(np.unique(trees.outputs)) == trees.outputs.max() + 1, "trees")
        self.check_outputs(outputs, checks)
        checks.require(not self.labels or (outputs == 1) == (len(self.present) <= 2), "present")
