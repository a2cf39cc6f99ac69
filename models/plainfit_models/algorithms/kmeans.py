"""k-means clustering."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from plainfit_models.clustering import clusters
from plainfit_models.clustering.numbering import cluster_order
from plainfit_models.core import descriptions
from plainfit_models.core.explanations import Explanation, Neighbour
from plainfit_models.core.integrity import ANY_LENGTH, FieldChecks
from plainfit_models.core.learner import Learner
from plainfit_models.core.model import Clustering
from plainfit_models.core.params import param
from plainfit_models.core.predictions import Predictions
from plainfit_models.core.run import Run
from plainfit_models.core.schema import Schema, Value
from plainfit_models.core.table import Array, Table
from plainfit_models.geometry.distances import Metric, squared_distances
from plainfit_models.geometry.lloyd import Lloyd, LloydRun, kmeans_plus_plus, squared_over_known
from plainfit_models.preprocessing.design_matrix import Scale, as_array
from plainfit_models.probability import initial_values


@dataclass(frozen=True)
class KMeans(Learner):
    """Clusters around k centres, each the mean of the rows nearest to it.

    Lloyd's algorithm lowers J = Σ‖x − μ(x)‖² by assigning rows and moving centres in turn. An
    empty cluster keeps its centre. A missing number adds to neither a distance nor a mean.
    """

    name = "kmeans"
    tasks = ("clustering",)

    k: clusters.Count = param(
        3,
        minimum=1,
        maximum=clusters.MOST_CLUSTERS,
        help='The number of clusters. "auto" chooses it by silhouette.',
    )
    restarts: int = param(
        10,
        minimum=1,
        maximum=1000,
        help="Runs from different starts. The one with the lowest J is kept.",
    )
    max_iterations: int = param(
        300, minimum=0, maximum=100_000, help="The most times that the centres move."
    )
    tolerance: float = param(1e-6, minimum=0, help="Stop when J falls by no more than this share.")
    init: tuple[tuple[float, ...] | dict[str, Any], ...] | None = param(
        None,
        max_items=clusters.MOST_CLUSTERS,
        help="Starting centres, each a list of the numbers or a row. They set k, with no restarts.",
    )
    scale: Scale = param("standard", help="How numbers are scaled.")

    def check(self, schema: Schema, rows: int) -> None:
        super().check(schema, rows)
        if self.init:
            initial_values.centres(self.init, schema)
        else:
            clusters.check_count(self.k, rows)

    def fit(self, table: Table, run: Run) -> "KMeansModel":
        metric = Metric.fit(table, self.scale)
        points, weights, gaps = metric.points(table), table.row_weights, _gaps(metric, table)
        lloyd, choice = Lloyd(points, weights, gaps), None
        if self.init:
            start = as_array(metric.points(initial_values.centres(self.init, table.schema)))
            best = lloyd.descend(start, self.max_iterations, self.tolerance, run)
        elif self.k == "auto":
            k, choice = self._choose_k(lloyd, metric, table, run.part(0, 0.9))
            best = self._best(lloyd, k, run.part(0.9, 1))
        else:
            best = self._best(lloyd, self.k, run)
        count = len(best.centres)
        order = np.arange(count) if self.init else cluster_order(best.labels, count, table, run)
        labels = order.argsort()[best.labels]
        if gaps.any():  # A row that knows nothing ties, and a tie goes to the first cluster.
            labels = squared_over_known(points, gaps, best.centres[order]).argmin(axis=1)
        _trace(best, order, metric, run)
        if empty := count - np.count_nonzero(np.bincount(labels)):
            detail = f"{empty} of the {count} clusters are empty. Lower k."
            run.warn({"code": "empty_cluster", "detail": detail, "count": int(empty)})
        summary = clusters.summarise(table, labels, count, run.map)
        return KMeansModel(
            table.schema,
            metric,
            best.centres[order],
            labels.astype(np.int32),
            summary,
            best.history,
            choice,
            skips_missing=True,
        )

    def _choose_k(
        self, lloyd: Lloyd, metric: Metric, table: Table, run: Run
    ) -> tuple[int, descriptions.Curve]:
        def scored(k: int, child: Run) -> tuple[int, float | None]:
            labels, rng = self._best(lloyd, k, child).labels, np.random.default_rng(run.seed)
            return k, clusters.silhouette(metric, table, labels, rng)

        counts = range(2, min(clusters.MOST_TRIED, len(table) - 1) + 1)
        return clusters.choose_count(scored, counts, "silhouette", run)

    def _best(self, lloyd: Lloyd, k: int, run: Run) -> LloydRun:
        def descend(restart: int) -> LloydRun:
            start = kmeans_plus_plus(lloyd.points, lloyd.weights, k, run.rng)
            part = run.part(restart / self.restarts, (restart + 1) / self.restarts)
            return lloyd.descend(start, self.max_iterations, self.tolerance, part)

        return min(map(descend, range(self.restarts)), key=lambda result: result.history[-1])


def _gaps(metric: Metric, table: Table) -> Array:
    """Which of the numeric terms are missing."""
    missing = [np.isnan(table[column.name]) for column in metric.design.number_columns]
    return np.array(missing, dtype=bool).reshape(len(missing), len(table)).T


def _trace(best: LloydRun, order: Array, metric: Metric, run: Run) -> None:
    """Each step of the winning run, with the clusters in their final `order`."""
    for step, cost in enumerate(best.history):
        details = {}
        if run.full_trace:
            centres, labels = best.working[step]
            details = {
                "centres": [metric.design.in_own_units(centre) for centre in centres[order]],
                "assignments": order.argsort()[labels].tolist(),
            }
        run.trace(sse=cost, **details)


@dataclass(frozen=True, eq=False)
class KMeansModel(Clustering, kind="centres"):
    """Without `skips_missing`, as releases up to 1.1 stored it, a missing number is the mean."""

    metric: Metric
    centres: Array
    assignments: Array
    summary: list[descriptions.Cluster]
    history: list[float]
    choice: descriptions.Curve | None
    skips_missing: bool = False

    @property
    def labels(self) -> tuple[Value, ...]:
        return tuple(range(len(self.centres)))

    def _squared(self, table: Table) -> Array:
        points = self.metric.points(table)
        if self.skips_missing:
            return squared_over_known(points, _gaps(self.metric, table), self.centres)
        return squared_distances(points, self.centres)

    def predict(self, table: Table) -> Predictions:
        return Predictions(self._squared(table).argmin(axis=1))

    def explain(self, table: Table) -> list[Explanation]:
        return [
            {
                "kind": "neighbours",
                "count": len(distances),
                "neighbours": [
                    Neighbour(cluster=int(cluster), distance=float(distances[cluster]))
                    for cluster in distances.argsort(kind="stable")[:20]
                ],
            }
            for distances in np.sqrt(self._squared(table))
        ]

    def clusters(self, k: int | None = None) -> descriptions.Clusters:
        clusters.refuse_recutting(k, len(self.centres))
        summary = self.summary
        # Centres that counted missing numbers as the mean are shown as their rows' known means.
        has_settled = len(self.history) > 1 and self.history[-1] >= 0.999 * self.history[-2]
        if self.skips_missing or not has_settled:
            centres = map(self.metric.design.in_own_units, self.centres)
            summary = clusters.recentred(summary, self.schema, centres)
        return {"clusters": summary, "assignments": self.assignments.tolist()}

    def scores(self, table: Table, rng: np.random.Generator) -> dict[str, float | None]:
        squared = self._squared(table)
        return {
            "silhouette": clusters.silhouette(self.metric, table, squared.argmin(axis=1), rng),
            "sse": float(table.row_weights @ squared.min(axis=1)),
        }

    def describe(self) -> descriptions.Description:
        summary, cost = self.clusters()["clusters"], "sum of squared distances"
        return {
            "centres": clusters.centres_part(summary),
            "distinctions": clusters.distinctions_part(summary),
            "sse": descriptions.curve(
                "J, the sum of squares", "iteration", cost, {"J": self.history}
            ),
            **({"choice": self.choice} if self.choice else {}),
        }

    def check_fields(self, checks: FieldChecks) -> None:
        super().check_fields(checks)
        centres = checks.numbers("centres", len(self.summary), self.metric.design.width)
        checks.indices("assignments", len(centres), ANY_LENGTH, dtype=np.integer)
