"""k nearest neighbours (Mitchell, section 8.2)."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from plainfit_models.core.descriptions import Description, facts
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Column, Schema
from plainfit_models.core.splits import Splits, leaves_each_row_out
from plainfit_models.core.table import Array, Table
from plainfit_models.geometry import neighbours
from plainfit_models.geometry.distances import Distance, Metric, takes
from plainfit_models.geometry.neighbours import NeighbourIndex, NeighbourPairs, check_remembered
from plainfit_models.preprocessing.design_matrix import Scale


@dataclass(frozen=True)
class KNN(Learner):
    """The vote, or the mean, of the k nearest training rows.

    Every row tied with the k-th counts too. Weighted by distance, a neighbour counts 1/d².
    """

    name = "knn"
    tasks = ("classification", "regression")
    shows_training_rows = True

    k: int = param(
        5, minimum=1, maximum=10_000, help="How many neighbours vote.", tune=(1, 5, 15, 31)
    )
    distance: Distance = param("euclidean", help="How rows are compared.")
    weighting: Literal["uniform", "distance"] = param(
        "uniform", help="Whether nearer neighbours count for more.", tune=("uniform", "distance")
    )
    scale: Scale = param("range", help="How numbers are scaled.")

    def takes_weights(self) -> bool:
        """k counts rows, whatever they weigh."""
        return False

    def can_use(self, column: Column) -> bool:
        return super().can_use(column) and takes(self.distance, column)

    def seconds(self, schema: Schema, rows: int) -> float:
        return 2e-3 + 2e-9 * rows**2

    def fit(self, table: Table, run: Run) -> "KNNModel":
        run.trace(rows_stored=len(table))
        memory = NeighbourIndex(Metric.fit(table, self.scale, self.distance), table)
        return KNNModel(table.schema, memory, self.k, self.weighting == "distance")

    def leaves_one_out_quickly(self, schema: Schema) -> bool:
        return not schema.texts and (self.scale != "standard" or not schema.numbers)

    def held_out(self, table: Table, splits: Splits, run: Run) -> Predictions:
        """Leave one out by one search for k + 1. A row that alone sets a range is refitted.

        Which cycles of a date count, and how much, is settled once, on all the rows.
        """
        numbers = table.numbers(table.schema.numbers)
        quick = self.leaves_one_out_quickly(table.schema) and not np.isnan(numbers).any()
        if not leaves_each_row_out(splits, table) or not quick:
            return super().held_out(table, splits, run)
        model, polls, start = self.fit(table, run.child()), [], 0
        for found in model.memory.nearest(table, self.k + 1):
            run.progress(start / len(table), "leaving each row out")
            others = found.where(found.rows != found.askers + start)
            polls.append(model.poll(others.nearest(self.k)))
            start += found.count
        joined = np.concatenate(polls)
        for row in _sole_extremes(numbers):
            without = self.fit(table.take(np.arange(len(table)) != row), run.child())
            [found] = without.memory.nearest(table.take(slice(row, row + 1)), self.k)
            joined[row] = without.poll(found)[0]
        return neighbours.answers([joined])


def _sole_extremes(numbers: Array) -> Array:
    """The rows that alone hold some column's least or greatest value."""
    extremes = np.hstack([numbers == numbers.min(axis=0), numbers == numbers.max(axis=0)])
    held_once = extremes.sum(axis=0) == 1
    return np.flatnonzero(extremes[:, held_once].any(axis=1))


@dataclass(frozen=True, eq=False)
class KNNModel(Model, kind="vicinity"):
    memory: NeighbourIndex
    k: int
    weighted: bool

    def _weights(self, found: NeighbourPairs) -> Array:
        stored = self.memory.table.weights
        weights = neighbours.closeness(found) if self.weighted else np.ones(len(found.rows))
        return weights if stored is None else weights * stored[found.rows]

    def poll(self, found: NeighbourPairs) -> Array:
        stored = self.memory.table
        return neighbours.poll(stored, found, self._weights(found), stored.y[found.rows])

    def predict(self, table: Table) -> Predictions:
        order = neighbours.alike_together(table)
        polls = [self.poll(found) for found in self.memory.nearest(table.take(order), self.k)]
        return neighbours.answers([np.concatenate(polls)[order.argsort()]])

    def explain(self, table: Table) -> list[Explanation]:
        return self.memory.explain(table, self.k, self._weights)

    def describe(self) -> Description:
        memory = self.memory
        summary = {"rows": len(memory.table), "k": self.k, "distance": memory.metric.distance}
        return {"summary": facts("It keeps its training rows", summary)}

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        check_remembered(self, self.memory.table, self.k, checks)
