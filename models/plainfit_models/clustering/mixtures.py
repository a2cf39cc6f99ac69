"""What mixtures share, whatever their components are."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from plainfit_models.clustering import clusters
from plainfit_models.core import descriptions
from plainfit_models.core.model import Clustering
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Value
from plainfit_models.core.table import Array, Table
from plainfit_models.geometry.distances import Metric
from plainfit_models.probability.em import EMRun, EMSteps, likelihood_curve

Parameters = TypeVar("Parameters")


def normalised(logs: Array, axis: int = 1) -> tuple[Array, Array]:
    """Responsibilities from log joint probabilities, and each row's log-likelihood."""
    top = logs.max(axis=axis, keepdims=True)
    # Numbers much smaller than this slow the processor down, and change nothing.
    odds = np.exp(np.maximum(logs - top, -200))
    total = odds.sum(axis=axis, keepdims=True)
    return odds / total, (top + np.log(total)).squeeze(axis)


def bic(likelihood: float, parameters: int, rows: float) -> float:
    return parameters * math.log(rows) - 2 * likelihood


def choose_by_bic(
    run_em: Callable[[int, Run], tuple[EMSteps[Parameters], EMRun[Parameters], int]],
    rows: int,
    run: Run,
) -> tuple[int, descriptions.Curve]:
    """`run_em(k, run)` gives the steps of EM, its best run and its count of free parameters."""

    def scored(k: int, child: Run) -> tuple[int, float]:
        method, best, parameters = run_em(k, child)
        return k, bic(best.history[-1], parameters, method.weight)

    counts = range(1, min(clusters.MOST_TRIED, max(rows // 5, 2)) + 1)
    return clusters.choose_count(scored, counts, "BIC", run)


@dataclass(frozen=True, eq=False)
class Mixture(Clustering):
    """A row's cluster is the component most responsible for it."""

    assignments: Array
    summary: list[descriptions.Cluster]
    history: list[float]
    choice: descriptions.Curve | None
    parameters: int

    @abstractmethod
    def log_joint(self, table: Table) -> Array:
        """ln P(row, component), in the data's own units."""

    @abstractmethod
    def component_means(self) -> list[dict[str, Value | None]]:
        """Of the columns that each component models as Gaussian."""

    @property
    def labels(self) -> tuple[Value, ...]:
        return tuple(range(len(self.summary)))

    def predict(self, table: Table) -> Predictions:
        return Predictions.from_log_scores(self.log_joint(table))

    def clusters(self, k: int | None = None) -> descriptions.Clusters:
        clusters.refuse_recutting(k, len(self.summary))
        summary = clusters.recentred(self.summary, self.schema, self.component_means())
        return {"clusters": summary, "assignments": self.assignments.tolist()}

    def scores(self, table: Table, rng: np.random.Generator) -> dict[str, float | None]:
        shares, likelihoods = normalised(self.log_joint(table))
        total, metric = float(table.row_weights @ likelihoods), Metric.fit(table, "standard")
        return {
            "silhouette": clusters.silhouette(metric, table, shares.argmax(axis=1), rng),
            "log_likelihood": total,
            "bic": bic(total, self.parameters, table.row_weights.sum()),
        }

    def shared_parts(self) -> dict[str, Any]:
        choice = {"choice": self.choice} if self.choice else {}
        apart = clusters.distinctions_part(self.clusters()["clusters"])
        return {"distinctions": apart, "log_likelihood": likelihood_curve(self.history), **choice}
