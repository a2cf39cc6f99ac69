"""Locally weighted linear regression (Mitchell, section 8.3)."""

from dataclasses import dataclass

import numpy as np

from plainfit_models.core.descriptions import Description, facts
from plainfit_models.core.explanations import Explanation
from plainfit_models.core.integrity import FieldChecks
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Model
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema
from plainfit_models.core.table import Array, Table
from plainfit_models.geometry.distances import Metric
from plainfit_models.geometry.neighbours import NeighbourIndex, NeighbourPairs, check_remembered
from plainfit_models.preprocessing.design_matrix import Scale, dot_products

_MOST_TIED = 2000


@dataclass(frozen=True)
class LocallyWeightedRegression(Learner):
    """For each row, a line fitted to its neighbours, the nearer counting for more.

    It lowers Σ K(d)·(y − w·x − b)² + l2·‖w‖² over the k nearest rows, with the Gaussian kernel
    K(d) = exp(−d² / 2h²).
    """

    name = "locally_weighted_regression"
    tasks = ("regression",)

    k: int = param(60, minimum=1, maximum=2000, help="Neighbours in each fit.", tune=(30, 60, 200))
    bandwidth: float | None = param(
        None,
        minimum=1e-9,
        help="h, in scaled units. By default half the k-th neighbour's distance.",
    )
    l2: float = param(0.3, minimum=1e-9, help="The penalty on each slope.", tune=(0.03, 0.3, 3))
    scale: Scale = param("standard", help="How numbers are scaled.")

    def takes_weights(self) -> bool:
        """k counts rows, whatever they weigh."""
        return False

    def seconds(self, schema: Schema, rows: int) -> float:
        return 1e-4 * rows + 2e-9 * rows**2

    def fit(self, table: Table, run: Run) -> "LocalRegressionModel":
        run.trace(rows_stored=len(table))
        memory = NeighbourIndex(Metric.fit(table, self.scale), table)
        return LocalRegressionModel(table.schema, memory, self.k, self.bandwidth, self.l2)


@dataclass(frozen=True, eq=False)
class LocalRegressionModel(Model, kind="local_lines"):
    memory: NeighbourIndex
    k: int
    bandwidth: float | None
    l2: float

    def _weights(self, found: NeighbourPairs) -> Array:
        """The kernel, as a share of the nearest neighbour's, so that far rows do not underflow."""
        distances, askers = found.distances, found.askers
        least = distances[askers.searchsorted(askers)]
        furthest = distances[askers.searchsorted(askers, side="right") - 1]
        width = self.bandwidth or furthest / 2 + 1e-12
        kernel = np.exp(-0.5 * (distances - least) / width * (distances + least) / width)
        return np.asarray(kernel * self.memory.table.row_weights[found.rows])

    def predict(self, table: Table) -> Predictions:
        asking, values = self.memory.metric.points(table), list[float]()
        for found in self.memory.nearest(table, self.k):
            for rows, weights in found.each(self._weights(found)):
                row = asking[len(values) : len(values) + 1]
                values.append(self._line(rows[:_MOST_TIED], weights[:_MOST_TIED], row))
        return Predictions(np.array(values))

    def _line(self, rows: Array, weights: Array, asking: Array) -> float:
        points, y = self.memory.points[rows], self.memory.table.y[rows]
        if not isinstance(points, np.ndarray):
            used = np.unique(points.indices)
            points, asking = points[:, used].toarray(), asking[:, used].toarray()  # type: ignore[attr-defined]
        centre, mean = weights @ points / weights.sum(), np.average(y, weights=weights)
        roots = np.sqrt(weights)
        scaled, goal = (points - centre) * roots[:, None], (y - mean) * roots
        # Of the two forms of ridge regression, solve the smaller.
        narrow = scaled.shape[1] <= len(rows)
        gram = dot_products(scaled.T, scaled.T) if narrow else dot_products(scaled, scaled)
        gram += (self.l2 + 1e-13 * gram.trace()) * np.eye(len(gram))
        slopes = (
            np.linalg.solve(gram, goal @ scaled) if narrow else np.linalg.solve(gram, goal) @ scaled
        )
        return float(mean + (asking[0] - centre) @ slopes)

    def explain(self, table: Table) -> list[Explanation]:
        return self.memory.explain(table, self.k, self._weights)

    def describe(self) -> Description:
        summary = {"rows": len(self.memory.table), "k": self.k, "bandwidth": self.bandwidth}
        return {"summary": facts("It keeps its training rows, and fits a line when asked", summary)}

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        check_remembered(self, self.memory.table, self.k, checks)
        checks.require(self.l2 >= 0, "l2")
